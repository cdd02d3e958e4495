"""What a platform's webhooks say of its products and their stock."""

from typing import NamedTuple

from pydantic import BaseModel

Cells = dict[str, str | None]
"""A row as the platform's export would have it, by header."""


class Version(NamedTuple):
    """Platforms' times are whole seconds, so the time of sending settles a tie."""

    updated_us: int = 0
    sent_us: int = 0


class Product(BaseModel):
    """A product or one of its variants. Of one that only an order has named, the ids alone are known."""

    product_id: str
    parent_id: str | None = None
    inventory_id: str | None = None
    sold_as: str | None = None
    """Its SKU, or else its name. None for a product that is sold only as its variants."""
    cells: Cells | None = None
    status: str | None = None
    stock: float | None = None
    """Over all locations, where the cells leave it out because stock levels may be newer."""
    variants: list[str] | None = None
    """All that it has, where the platform reports a variant's deletion in no other way."""
    deleted: bool = False
    version: Version = Version()

    @property
    def is_inventory_item(self) -> bool:
        """Whether it only adds cells to the variant with its `inventory_id`, which may be reported later."""
        return self.inventory_id is not None and self.parent_id is None


class StockLevel(BaseModel):
    inventory_id: str
    location_id: str = ""
    """Empty for a report that says only whether the stock is tracked."""
    available: float | None
    """None if it is not tracked."""
    version: Version = Version()
