"""What a webhook asks for, on any platform. An event holds no more of its payload than Pannier stores."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from app.core.products import Cells, Product, StockLevel


class OrderChanged(BaseModel):
    kind: Literal["order"] = "order"
    order_id: str
    number: str
    customer_id: str | None
    email: str | None
    rows: list[Cells]
    products: list[Product]
    """Those of its lines, so that a later deletion of one finds its item."""
    refunded: float = 0
    """The amount of those refunds whose lines the payload lacks."""
    restored: bool = False


class Refunded(BaseModel):
    kind: Literal["refund"] = "refund"
    order_id: str
    refund_id: str
    rows: list[Cells]


class OrderDeleted(BaseModel):
    kind: Literal["order deleted"] = "order deleted"
    order_id: str
    likely_number: str | None = None


class ProductsChanged(BaseModel):
    kind: Literal["products"] = "products"
    products: list[Product] = []
    levels: list[StockLevel] = []
    restored: bool = False


class ErasureRequested(BaseModel):
    kind: Literal["erasure"] = "erasure"
    customer_id: str | None
    email: str | None = None
    order_ids: list[str] = []


class Skipped(BaseModel):
    kind: Literal["ignored", "test", "unreadable"]
    cause: str | None = None


Event = Annotated[
    OrderChanged | Refunded | OrderDeleted | ProductsChanged | ErasureRequested | Skipped,
    Field(discriminator="kind"),
]
