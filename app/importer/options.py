"""What a user can say about a file that does not speak for itself."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from app.core.errors import BadInput
from app.importer.vocabulary import status_key

if TYPE_CHECKING:
    from app.core.lines import Status

Layout = Literal["lines", "baskets"]
DateOrder = Literal["day", "month", "year"]
DecimalMark = Literal["point", "comma"]


@dataclass(frozen=True)
class FileOptions:
    """None leaves a matter to the file, which is refused if it does not settle it."""

    encoding: str | None = None
    sheet: str | None = None
    separator: str | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    layout: Layout | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """From a role to `HEADER` or `HEADER+HEADER`. An empty text leaves the role unfilled."""
    verbatim_ids: bool = False
    statuses: Mapping[str, "Status"] = field(default_factory=dict)
    """What the shop's own status words mean."""


def parse_columns(columns: Iterable[str] | None) -> dict[str, str]:
    given: dict[str, str] = {}
    for column in columns or ():
        role, equals, headers = column.partition("=")
        role = role.strip().lower()
        if not equals or role in given:
            raise BadInput(
                f"`--column` takes ROLE=HEADER, once for each role, as in item=SKU. Got {column!r}."
            )
        given[role] = headers.strip()
    return given


def parse_statuses(statuses: Iterable[str] | None) -> dict[str, "Status"]:
    meanings: dict[str, Status] = {
        "sale": "sale",
        "unpaid": "unpaid",
        "cancelled": "cancelled",
        "canceled": "cancelled",
    }
    given = {}
    for status in statuses or ():
        words, _, meaning = map(status_key, status.rpartition("="))
        if not words or meaning not in meanings:
            raise BadInput(f"`--status` takes WORDS=sale, WORDS=unpaid or WORDS=cancelled. Got {status!r}.")
        given[words] = meanings[meaning]
    return given
