from zoneinfo import ZoneInfo

import polars as pl
import pytest

from app.core.errors import BadInput
from app.importer.options import FileOptions
from app.importer.order_files import read_orders


class Files:
    """Saves a file and reads it as orders."""

    def __init__(self, folder):
        self.folder = folder

    def save(self, content):
        path = self.folder / "file"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def orders(self, content, timezone="UTC", rejects=None, **options):
        orders = read_orders(self.save(content), FileOptions(**options), ZoneInfo(timezone), rejects)
        assert orders.rows == orders.lines.height + orders.rejected + sum(orders.set_aside.values())
        return orders

    def lines(self, content, *columns, **options):
        lines = pl.concat(self.orders(content, **options).batches())
        lines = lines.with_columns(pl.col("time").dt.to_string("%F %T%.f").str.strip_suffix(":00"))
        return lines[columns[0]].to_list() if len(columns) == 1 else lines.select(columns or pl.all()).rows()

    def baskets(self, content, **options):
        lines = pl.concat(self.orders(content, **options).batches())
        return lines.group_by("transaction_id", maintain_order=True).agg("item")["item"].to_list()

    def refusal(self, content, **options):
        with pytest.raises(BadInput) as refused:
            self.orders(content, **options)
        return str(refused.value)


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    return Files(tmp_path_factory.mktemp("intake"))
