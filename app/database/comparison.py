"""A source of transactions held against the database: what would change, and whether that is allowed."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from zoneinfo import ZoneInfo

import polars as pl
from sqlalchemy import func, select

from app.core.errors import Conflict
from app.core.lines import SYNTHETIC_PREFIX, Status, normalise_shoppers
from app.database import counters
from app.database.connection import Database, is_in
from app.database.erasure import erased_ids
from app.database.frames import read_frame
from app.database.item_search import holding
from app.database.merging import STORED, merge
from app.database.platform_orders import PlatformIds, barred
from app.database.receipts import line_start, pack, repack
from app.database.schema import transactions

_FEW_EDITED_ORDERS, _FEW_EDITED_SHARE = 10, 0.2
_ID = pl.col("transaction_id")
_RECEIPTS = select(*transactions.c["transaction_id", "written_by", *STORED])
_OPTIONAL = {"reinstate": pl.lit(False), "position": pl.lit(None, pl.Float64)}


@dataclass(frozen=True)
class IncomingTransactions:
    batches: Callable[[], Iterable[pl.DataFrame]]
    """Gives `LINES` of whole transactions, with no id in two batches. It may be called twice.

    They may also have a `position`, and `reinstate` where a request says outright that one is not cancelled.
    """
    timezone: ZoneInfo
    file: str | None = None
    """Its name, if it is a file. Only a file's import can be undone."""
    items: pl.DataFrame | None = None
    """Fields that fill gaps in the catalogue. They never overwrite what the shop listed."""
    renames: Mapping[str, str] = field(default_factory=dict)
    """From the id under which an item is stored to the one that it has now."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    statuses: Mapping[str, Status] = field(default_factory=dict)
    """Items' other ids, and status words, to remember."""
    platform: PlatformIds | None = None
    """For the orders of a platform that sends webhooks, whether they come in those or in its export."""
    signed: bool = False
    """Whether it is a webhook, which knows best what its own order is and so never conflicts."""
    replace: bool = False
    allow_synthetic: bool = False


class Count(NamedTuple):
    transactions: int = 0
    lines: int = 0


class Counts(NamedTuple):
    new: Count = Count()
    unchanged: Count = Count()
    replaced: Count = Count()
    outdated: Count = Count()
    """Older than what is stored, which stays."""
    erased: Count = Count()
    """Not stored, since their shopper was erased after them or their platform has deleted them."""
    lost: Count = Count()
    """The purchased lines that stored transactions lose by being replaced."""

    def document(self) -> dict[str, dict[str, int]]:
        return {result: count._asdict() for result, count in self._asdict().items()}

    def transactions(self) -> dict[str, int]:
        return {result: count.transactions for result, count in self._asdict().items() if result != "lost"}


class ReusedId(Conflict):
    def __init__(self, cause: str) -> None:
        self.cause = cause
        super().__init__(
            f"{cause} Nothing was stored. If tills reuse receipt numbers, make the id unique, as in "
            "`--column transaction_id=Store+Date+Receipt`. If these are corrections, add `--replace`."
        )


class Comparison:
    """Its counts are complete once `changes` has been read to the end.

    It reads a batch at a time, since a long snapshot would hold up an erasure on SQLite. Only the
    search for renamed items takes one.
    """

    def __init__(
        self, database: Database, source: IncomingTransactions, pending: Sequence[pl.DataFrame] = ()
    ) -> None:
        """`pending` has the changes of a dry run's earlier files, which count as stored."""
        self._database, self._source, self._pending = database, source, pending
        with database.read() as connection:
            self._arrival = counters.current(connection, "arrivals")
            self.erasures = counters.current(connection, "erasures")
        for rows in pending:
            self._arrival = max([self._arrival, *(rows["arrival"].tail(1) + 1)])
        self._transactions = Counter[str]()
        self._lines = Counter[str]()
        self._conflicts, self._first_conflict = 0, ""
        self._synthetic = 0
        self.sold = set[str]()

    @property
    def counts(self) -> Counts:
        return Counts(*(Count(self._transactions[name], self._lines[name]) for name in Counts._fields))

    def changes(self) -> Iterator[pl.DataFrame]:
        """The rows to write, as `merge` gives them."""
        changed_ids = [pl.Series(dtype=pl.String)]
        for lines in self._source.batches():
            if not lines.is_empty():
                changed = self._merged(lines).filter("changed")
                changed_ids += [changed["transaction_id"]] if self._source.renames else []
                yield changed
        if self._source.renames:
            written = pl.concat(changed_ids).implode()
            with self._database.snapshot() as connection:
                for stored in holding(connection, _RECEIPTS, self._source.renames):
                    renamed = repack(self._renamed(stored.filter(~_ID.is_in(written))))
                    yield renamed.with_columns(result=pl.lit("renamed"), arrival=0, **_OPTIONAL)

    def refusal(self) -> Conflict | None:
        source, counts = self._source, self.counts
        if self._conflicts and not (source.replace or source.signed):
            others = f", and {self._conflicts - 1:,} more ids conflict too" if self._conflicts > 1 else ""
            return ReusedId(f"{self._first_conflict}{others}.")
        repeated = sum(count.transactions for count in (counts.unchanged, counts.replaced, counts.outdated))
        few = max(_FEW_EDITED_ORDERS, _FEW_EDITED_SHARE * repeated)
        if counts.lost.transactions > few and source.file is not None and not source.replace:
            return Conflict(
                f"It would take {counts.lost.lines:,} purchased lines from {counts.lost.transactions:,} of "
                f"the {repeated:,} stored orders that it repeats, as an export filtered by product does. "
                "Nothing was stored. Export whole orders, or add `--replace` if the file is right."
            )
        if self._synthetic and not source.allow_synthetic and self._has_real_transactions():
            return Conflict(
                f"Ids that begin with {SYNTHETIC_PREFIX!r} mark generated baskets, which would be mixed with "
                "real transactions and trained on. Nothing was stored. Use another PANNIER_HOME for them, or "
                "import them with `--allow-synthetic`."
            )
        return None

    def _merged(self, lines: pl.DataFrame) -> pl.DataFrame:
        receipts = pack(lines).with_columns(
            arrival=pl.int_range(pl.len(), dtype=pl.Int64) + self._arrival,
            **{name: default for name, default in _OPTIONAL.items() if name not in lines.columns},
        )
        self._arrival += len(receipts)
        if erased := self._erased(receipts):
            self._count("erased", receipts.filter(_ID.is_in(erased))["line_count"])
            receipts, lines = (frame.filter(~_ID.is_in(erased)) for frame in (receipts, lines))
        self.sold.update(lines["item"].unique())
        self._synthetic += int(receipts["transaction_id"].str.starts_with(SYNTHETIC_PREFIX).sum())
        receipts = receipts.with_columns(normalise_shoppers(receipts["shopper_id"]), given_lines="line_count")
        stored = self._renamed(self._stored(receipts["transaction_id"]))
        merged = merge(
            self._with_stored_shoppers(receipts, stored),
            stored,
            self._source.timezone,
            replace=self._source.replace,
            from_file=self._source.file is not None,
        )
        for (result,), group in merged.select("result", "given_lines").group_by("result"):
            self._count(result, group["given_lines"])
        self._count("lost", merged["lost_lines"].filter(merged["lost_lines"] > 0))
        conflicts = merged.select("transaction_id", "conflict").drop_nulls()
        if len(conflicts) and not self._conflicts:
            transaction_id, what = conflicts.row(0)
            self._first_conflict = f"Transaction {transaction_id!r} is already stored with another {what}"
        self._conflicts += len(conflicts)
        return merged

    def _erased(self, receipts: pl.DataFrame) -> list[str]:
        with self._database.read() as connection:
            erased = erased_ids(connection, receipts)
            if platform := self._source.platform:
                erased += barred(connection, platform, receipts["transaction_id"])
                for shopper in filter(None, (platform.customer_id, platform.email)):
                    erased += erased_ids(connection, receipts.with_columns(shopper_id=pl.lit(shopper)))
        return erased

    def _with_stored_shoppers(self, receipts: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
        """An order that a webhook has brought is the same under another of its shopper's ids."""
        platform = self._source.platform
        if not platform or self._source.replace:
            return receipts
        signed = platform.orders.filter("signed")["transaction_id"].implode()
        kept = stored.filter(_ID.is_in(signed)).select("transaction_id", "shopper_id")
        return receipts.update(kept, on="transaction_id", maintain_order="left")

    def _count(self, name: str, lines: pl.Series) -> None:
        self._transactions[name] += len(lines)
        self._lines[name] += int(lines.sum())

    def _stored(self, ids: pl.Series) -> pl.DataFrame:
        with self._database.read() as connection:
            wanted = is_in(connection, transactions.c.transaction_id, ids.to_list())
            stored = read_frame(connection, _RECEIPTS.where(wanted))
        if not self._pending:
            return stored
        later = (rows.filter(_ID.is_in(ids.implode())).select(stored.columns) for rows in self._pending)
        return pl.concat([stored, *(rows.cast(stored.schema) for rows in later)]).unique(_ID, keep="last")

    def _renamed(self, receipts: pl.DataFrame) -> pl.DataFrame:
        starts = {line_start(old): line_start(new) for old, new in self._source.renames.items()}
        renamed = pl.col("lines", "returns").str.replace_many(starts)
        return receipts.with_columns(renamed) if starts else receipts

    def _has_real_transactions(self) -> bool:
        counts = self.counts
        if self._synthetic < sum(counts.transactions().values()) - counts.erased.transactions:
            return True
        real = func.substr(transactions.c.transaction_id, 1, len(SYNTHETIC_PREFIX)) != SYNTHETIC_PREFIX
        return bool(self._database.fetch(select(transactions.c.transaction_id).where(real).limit(1)))
