"""What a user can say about a file that does not speak for itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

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
