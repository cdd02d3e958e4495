"""Pairing a file's baskets with stored ones, by their shoppers, times, contents and neighbours."""

from collections.abc import Iterable, Iterator
from datetime import UTC
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.core.lines import cut_short, normalise_shoppers, wall_clock
from app.core.times import microseconds
from app.importer.grouping import basket_id
from app.importer.values.cells import is_one_of
from app.importer.vocabulary import NO_ITEM
from app.importer.without_ids.alignment import Alignment

Number = TypeVar("Number", int, pl.Expr)

_ID, _TIME, _SHOPPER = pl.col("transaction_id"), pl.col("time"), pl.col("shopper_id")
WHO = ("shopper_id", "store")
_BARE = _TIME.is_null() & _SHOPPER.is_null()
_CLOCKED = _TIME.dt.truncate("1d") != _TIME


def summarise_baskets(batches: Iterable[pl.DataFrame], timezone: ZoneInfo, *more: pl.Expr) -> pl.DataFrame:
    """A row per basket, with the hashes of its `items` and one of its whole `content`."""
    item = pl.col("item")
    code = pl.col("code").drop_nulls().unique()
    baskets = pl.concat(
        lines.with_columns(
            code=pl.when(~is_one_of(item, NO_ITEM)).then(item.hash() + (pl.col("quantity") < 0))
        )
        .group_by("transaction_id", maintain_order=True)
        .agg(
            pl.col(WHO).first(),
            *more,
            time=_TIME.min(),
            items=code.cast(pl.UInt32, wrap_numerical=True),
            content=code.sum(),
            units=pl.col("quantity").sum(),
        )
        for lines in batches
    )
    return baskets.with_columns(normalise_shoppers(baskets["shopper_id"]), wall_clock(_TIME, timezone))


class Matcher:
    """`partners` has, for each of the file's baskets (`at`), the stored one's `index`, or -1."""

    def __init__(self, given: pl.DataFrame, stored: pl.DataFrame, row_per_basket: bool) -> None:
        self._given, self._stored, self._row_per_basket = given, stored, row_per_basket
        self._who = [name for name in WHO if given[name].count()]
        self.partners = np.full(len(given), -1)

    def match_equal(self) -> None:
        """Pair the baskets that hold the same items, and agree in whichever other fields both have."""
        # An id that comes from a basket per row stands for its content, and one from lines for its time.
        self._pair(["transaction_id"] if self._row_per_basket else ["transaction_id", "content"])
        keys = [*self._who, "time", "content"]
        no_ids = pl.col("derived") & pl.col("derived_stored")
        # An order with an id of its own may be from another till or channel, so it takes a closer match.
        same_second = (pl.col("given_time") == pl.col("stored_time")) & (_TIME.dt.second() > 0)
        for mine, theirs in self._times():
            allowed = no_ids | (_SHOPPER.is_not_null() & _TIME.is_not_null()) | same_second
            self._pair(keys, ~_BARE, mine, theirs, allowed)
        for name in self._who:  # the earlier file did not have it
            for mine, theirs in self._times():
                unknown = pl.lit(None, pl.String).alias(name)
                self._pair(keys, _TIME.is_not_null(), [*mine, unknown], theirs, no_ids | same_second)

    def drop_chance_pairs(self) -> None:
        """Strangers buy the same few things, so a date alone counts only if most of its baskets agree."""
        day = [_TIME.dt.truncate("1d"), *(name for name in self._who if name == "store")]
        counts = self._stored.group_by(day).agg(stored=pl.len())
        given = self._given.with_columns(paired=self.partners >= 0)
        given = given.join(counts, counts.columns[:-1], "left", nulls_equal=True, maintain_order="left")
        slot = [*WHO, "time"]
        few = 2 * pl.col("paired").sum().over(slot) <= pl.min_horizontal(pl.len().over(slot), "stored")
        by_chance = given.select((_SHOPPER.is_null() & ~_CLOCKED & few).fill_null(False)).to_series()
        self.partners[by_chance.to_numpy()] = -1

    def match_edited(self) -> None:
        """Pair the baskets whose shopper and time leave no doubt, though their items differ."""
        shared = pl.col("items").list.set_intersection("items_stored").list.len()
        similar = _is_similar(shared, pl.col("items").list.len(), pl.col("items_stored").list.len())
        self._pair(["transaction_id"], allowed=_SHOPPER.is_not_null() | similar)
        specific = _TIME.is_not_null() & (_SHOPPER.is_not_null() | _CLOCKED)
        one_visit = _SHOPPER.is_not_null() & (_CLOCKED | (not self._row_per_basket))
        for mine, theirs in self._times():
            allowed = (one_visit | similar) & pl.col("derived_stored")
            self._pair([*self._who, "time"], specific, mine, theirs, allowed)

    def match_by_order(self) -> NDArray[np.float64]:
        """Pair what only its neighbours can tell, and give each new basket's position."""
        given, stored = self._given, self._stored

        def same_fields(at: int, index: int) -> bool:
            mine = given.row(at, named=True)
            theirs = stored.row(int(index), named=True)
            return all(mine[name] == theirs[name] for name in (*self._who, "time", "derived"))

        def similar(at: int, index: int) -> bool:
            mine = set(given["items"][at])
            theirs = set(stored["items"][int(index)])
            return same_fields(at, index) and _is_similar(len(mine & theirs), len(mine), len(theirs))

        token = pl.struct(*self._who, "time", "content", "derived").hash()
        mine, theirs = (frame.select(token).to_series().to_numpy() for frame in (given, stored))
        alignment = Alignment(mine, theirs, self.partners)
        if (self.partners < 0).any():
            alignment.match_runs()
            alignment.match_edited_runs()
            alignment.extend_runs(same_fields, similar)
            alignment.match_enclosed(same_fields)
        return alignment.positions(stored["position"].to_numpy())

    def _times(self) -> Iterator[tuple[list[pl.Expr], list[pl.Expr]]]:
        """Each side's time as it is, and then with one side's cut to what the other may have."""
        yield [], []
        for cut in cut_short(_TIME):
            if self._given.select((cut == _TIME).all()).item():
                yield [], [cut]
            yield [cut], []

    def _pair(
        self,
        keys: list[str],
        wanted: pl.Expr | bool = True,
        mine: Iterable[pl.Expr] = (),
        theirs: Iterable[pl.Expr] = (),
        allowed: pl.Expr | bool = True,
    ) -> None:
        """Pair the `wanted` baskets that are still free and agree in `keys`: first with first, and so on."""
        taken = np.zeros(len(self._stored), bool)
        taken[self.partners[self.partners >= 0]] = True
        if taken.all() or (self.partners >= 0).all():
            return
        turn = pl.int_range(pl.len()).over(keys).alias("turn")
        given = self._given.filter(self.partners < 0, wanted).with_columns(*mine, given_time=_TIME)
        stored = self._stored.filter(~taken).with_columns(*theirs, stored_id=_ID, stored_time=_TIME)
        pairs = given.with_columns(turn).join(
            stored.with_columns(turn), [*keys, "turn"], nulls_equal=True, suffix="_stored"
        )
        pairs = pairs.filter(allowed)
        if "transaction_id" not in keys and not self._row_per_basket and pairs["till"].count():
            pairs = pairs.filter(
                pl.Series(map(_is_of_one_till, pairs.iter_rows(named=True)), dtype=pl.Boolean)
            )
        self.partners[pairs["at"].to_numpy()] = pairs["place"].to_numpy()


def _is_similar(shared: Number, mine: Number, theirs: Number) -> Any:
    """One basket holds the other, or they share over half of each."""
    return (shared == mine) | (shared == theirs) | ((2 * shared > mine) & (2 * shared > theirs))


def _is_of_one_till(pair: dict[str, Any]) -> bool:
    """A till is not stored, but it went into the stored basket's id."""
    if pair["shopper_id"] is not None or pair["till"] is None or not pair["derived_stored"]:
        return True
    exact = microseconds(pair["stored_time"].replace(tzinfo=UTC))
    times = (exact, exact - exact % 60_000_000)
    ids = (basket_id(None, time, pair["store"], till) for time in times for till in (pair["till"], None))
    return pair["stored_id"] in ids
