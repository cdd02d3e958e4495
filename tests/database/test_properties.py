"""Invariants of the merge rule and of undo, over random versions of a few orders."""

from contextlib import suppress

import polars as pl
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import delete, select

from app.core.errors import Conflict
from app.database.bulk import exported_lines
from app.database.imports import read_imports
from app.database.schema import aliases, counters, items, metadata, statuses, transactions
from app.database.undo import undo_import
from tests.support.receipts import put, receipt

QUICK = settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
ITEMS, STATUSES = st.sampled_from(["tea", "jam", 'mu"g']), st.sampled_from(["unpaid", "sale", "cancelled"])
PRICES = st.sampled_from([None, 2.5, 3, -1])
SOLD = st.tuples(ITEMS, st.sampled_from([1, 2, 0.5]), PRICES)
LINE = st.tuples(ITEMS, st.sampled_from([1, 2, 0.5, -1]), PRICES)
TIMES = st.sampled_from(["2026-03-02T10:00", "2026-03-02T10:00:42", "2026-03-02T15:30"])
COMPLETE = st.tuples(st.sampled_from("12"), SOLD, st.lists(LINE, max_size=3), STATUSES, TIMES)
ANY_ORDER = st.builds(
    lambda name, lines, **fields: receipt(name, *lines, **fields),
    st.sampled_from("123"),
    st.lists(LINE, min_size=1, max_size=3),
    shopper=st.sampled_from([None, "c1", "c1", "c2"]),
    time=TIMES | st.just("2026-03-06T10:00"),
    status=st.none() | STATUSES,
    updated=st.none() | TIMES,
)
ANY_FILE = st.lists(ANY_ORDER, min_size=1, max_size=3, unique_by=lambda rows: rows[0][0])


def emptied(database):
    with database.write() as connection:
        for table in metadata.sorted_tables:
            if table is not counters:
                connection.execute(delete(table))


def contents(database, *left_out):
    left_out += ("revision",)  # it only moves forward, so that servers notice an undo too
    with database.read() as connection:
        return [
            connection.execute(
                select(*(c for c in table.c if c.name not in left_out)).order_by(table.c[0])
            ).all()
            for table in (transactions, items, statuses, aliases)
        ]


@QUICK
@given(st.lists(COMPLETE, min_size=2, max_size=4), st.randoms())
def test_complete_versions_end_alike_in_any_order(database, drawn, random):
    versions = [
        receipt(name, sold, *more, shopper="c1", time=time, status=status, updated=f"2026-04-0{day}")
        for day, (name, sold, more, status, time) in enumerate(drawn, 1)
    ]
    ends = []
    for order in (versions, random.sample(versions, len(versions)), versions[::-1]):
        emptied(database)
        for version in order:
            put(database, version, file=random.choice([None, "f"]))
        ends.append(contents(database, "arrival", "created_by", "written_by"))
    assert ends[0] == ends[1] == ends[2]


@QUICK
@given(ANY_FILE, st.lists(st.tuples(ANY_FILE, st.booleans()), min_size=1, max_size=3), st.randoms())
def test_imports_and_their_undos_in_any_order_change_nothing(database, start, files, random):
    emptied(database)
    put(database, *start)
    before = contents(database)
    for number, (orders, replace) in enumerate(files):
        names = pl.DataFrame({"item": ["tea", "jam"], "name": [f"Tea {number}", None], "category": "Food"})
        words = {"held": ["sale", "unpaid"][number % 2]}
        with suppress(Conflict):
            put(
                database,
                *orders,
                file="f",
                replace=replace,
                items=names,
                statuses=words,
                aliases={"7": f"item {number}"},
            )
    done = read_imports(database)
    for entry in random.sample(done, len(done)):
        undo_import(database, entry["id"])
    assert contents(database) == before


@QUICK
@given(st.lists(ANY_FILE, min_size=1, max_size=3))
def test_a_source_that_comes_twice_or_an_export_changes_nothing(database, files):
    emptied(database)
    for orders in files:
        with suppress(Conflict):
            put(database, *orders)
            once = contents(database)
            put(database, *orders)
            assert contents(database) == once
    for returns in (False, True):
        lines = pl.concat(exported_lines(database, returns))
        status = pl.col("status").replace("completed", "sale") if returns else pl.lit(None)
        rows = lines.select(
            pl.nth(range(4)), status, pl.lit(None).alias("updated_at"), pl.nth(range(4, 7))
        ).rows()
        assert put(database, rows, file="export").unchanged.transactions == lines["transaction_id"].n_unique()
