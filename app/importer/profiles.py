"""Known exports. Each is told by its headers and read by a profile in `exports/`; any other file is guessed.

A profile writes a header as the platform does, and it matches in any case, spacing and punctuation. `A|B`
stands for either header, and `A *` for all that begin so.
"""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Literal, NotRequired, TypedDict

from app.core.lines import Status
from app.importer.options import DateOrder
from app.importer.vocabulary import key

Kind = Literal["orders", "items"]
Condition = Mapping[str, str]
"""From headers to patterns that their whole cells must all match, in any letter case. A file without the
first header never meets it, and a later header that a file lacks is passed over."""


class Source(TypedDict):
    header: str
    pattern: NotRequired[str]
    """Its first group is the part of the cell to take. A cell that lacks it gives nothing."""
    text: NotRequired[str]
    """What to make of that part, which stands for the `{}` in it."""
    when: NotRequired[Condition]
    """The rows for which it holds."""


class Sale(TypedDict):
    """The headers of a sale's price, and of the times between which it holds."""

    price: str
    starts: str
    ends: str


@dataclass(frozen=True)
class Profile:
    name: str | None = None
    signature: Sequence[str] = ()
    """The headers that tell this export. Of several profiles that fit, the one with the most wins."""
    refusal: str | None = None
    """For an export that cannot be used: why, and which to download."""
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each role's headers, best first. If the file has none of them it is guessed, unless there are none."""
    ignore: Sequence[str] = ()
    """Headers that a guess would misread."""
    blank: Sequence[str] = ()
    """Texts that stand for an empty cell."""
    skip: Mapping[str, Condition] = field(default_factory=dict)
    """The rows to set aside, by reason."""
    statuses: Mapping[str, Status] = field(default_factory=dict)
    variant: Sequence[str] = ()
    """The header that tells apart a product's variants, where they share its name."""
    date_order: DateOrder | None = None
    """Used where the dates themselves leave it open."""
    platform: str | None = None
    """For the orders of a platform that also sends webhooks: its name in their route."""
    order_id: str | None = None
    """The header of that platform's own id of an order."""

    # The rest concerns product lists.
    unavailable: Sequence[Condition] = ()
    product: str | None = None
    """The header that a product's rows share. Its `product_columns` stand on the first of them only."""
    product_columns: Sequence[str] = ()
    gallery: str | None = None
    """The header under which those rows list the product's pictures, whichever variant a row is of."""
    name_parts: Sequence[str] = ()
    """What an order calls the item, in parts such as " - {Size}". A part whose cell is empty is left out."""
    sold_by_name: bool = False
    """Whether this platform's orders go by that name where an item has no id."""
    item_separator: str | None = None
    """Between the ids in a cell that holds several."""
    category_pattern: str | None = None
    """Its first group is the category."""
    derived: Mapping[str, Sequence[Source]] = field(default_factory=dict)
    """For a group, cost, url or image that is no column as it stands. A row takes the first that it has."""
    parent: str | None = None
    """The header under which a variant names its parent's row, by that row's item or derived group."""
    children: Source | None = None
    """Where a parent lists its variants instead. Each match of the pattern is one's item."""
    sale: Sale | None = None

    def other_headers(self) -> list[str]:
        """Those that it reads apart from its roles."""
        conditions = (
            header for condition in (*self.skip.values(), *self.unavailable) for header in condition
        )
        parts = (split_part(part)[1] for part in self.name_parts)
        sources = (
            header
            for sources in self.derived.values()
            for source in sources
            for header in (source["header"], *source.get("when", ()))
        )
        sale = (self.sale["price"], self.sale["starts"], self.sale["ends"]) if self.sale else ()
        children = self.children["header"] if self.children else None
        single = filter(None, [self.product, self.order_id, self.gallery, self.parent, children])
        return [*conditions, *parts, *sources, *sale, *self.variant, *self.product_columns, *single]


_WITHDRAWN = "draft|archived|inactive|disabled|discontinued|deleted|hidden|unpublished|private|trash"
_GUESSED: dict[Kind, Profile] = {
    "orders": Profile(),
    "items": Profile(
        unavailable=(
            {"Status|Product status": _WITHDRAWN},
            {"Archived|Discontinued": "@yes"},
            {"Published|Active|Is active|Enabled": "@no"},
        )
    ),
}


def recognise(headers: Sequence[str], kind: Kind) -> Profile:
    fitting = (
        profile for profile in _profiles(kind) if all(find(headers, sign) for sign in profile.signature)
    )
    return max(fitting, key=lambda profile: len(profile.signature), default=_GUESSED[kind])


def find(headers: Sequence[str], *wanted: str) -> list[int]:
    """The positions of these headers, in the order in which they are wanted."""
    indices: list[int] = []
    for name in (name for alternatives in wanted for name in alternatives.split("|")):
        if name.endswith("*"):
            indices += (
                at for at, header in enumerate(headers) if header.lower().startswith(name[:-1].lower())
            )
        else:
            indices += [at for at, header in enumerate(headers) if key(header) == key(name)][:1]
    return list(dict.fromkeys(indices))


def split_part(part: str) -> list[str]:
    """A part of a name, as the text before its header, the header, and the text after it."""
    return re.split("[{}]", part)


@cache
def _profiles(kind: Kind) -> list[Profile]:
    paths = sorted(files("app.importer").joinpath("exports").iterdir(), key=lambda path: path.name)
    documents = (tomllib.loads(path.read_text("utf-8")) for path in paths if path.name.endswith(".toml"))
    return [Profile(**fields) for document in documents for fields in document.get(kind, [])]
