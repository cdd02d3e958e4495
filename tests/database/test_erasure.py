"""An erasure leaves nothing of the person."""

import sqlite3
from contextlib import closing

import polars as pl
import pytest
from sqlalchemy import select

from app.core.errors import Unavailable
from app.database.checkpoint import checkpoint_erasures
from app.database.connection import Database
from app.database.erasure import erase
from app.database.items import read_catalogue, set_items
from app.database.migrate import prepare
from app.database.schema import metadata
from app.database.undo import undo_import
from tests.support.receipts import put, receipt

ANN, ENGRAVING = "ann@example.com", "To Ann, 12 High Street"


def everything(database):
    """Every row as text, and the bytes of SQLite's files or what Postgres has sampled."""
    with database.read() as connection:
        rows = [connection.execute(select(table)).all() for table in metadata.sorted_tables]
        found = repr([[tuple(row) for row in table] for table in rows])
        if database.file:
            return found + "".join(
                path.read_text("latin-1") for path in database.file.parent.glob(f"{database.file.name}*")
            )
        return found + str(connection.exec_driver_sql("SELECT array_agg(s::text) FROM pg_stats s").scalar())


def test_nothing_is_left_of_them_or_of_the_unlisted_items_that_only_they_bought(database):
    theirs = [f"Note {n} for Ann" for n in range(15)]
    shared = [f"item {n}" for n in range(15)]
    names = pl.DataFrame({"item": ["CARD-1"], "name": ["A card for Ann"]})
    put(database, receipt("0", "An earlier line of Ann", shopper=ANN), file="first")
    put(database, receipt("1", "A line that Ann corrected", shopper=ANN))
    put(database, receipt("1", "vase", shopper=ANN))
    put(
        database,
        *(receipt(str(n), ENGRAVING, "CARD-1", "vase", *theirs, *shared, shopper=ANN) for n in range(20)),
        *(receipt(f"b{n}", item, shopper="bo") for n, item in enumerate(shared)),
        items=names,
        aliases={"Ann's product id": "CARD-1"},
        file="second",
    )
    set_items(database, [{"item": "vase", "name": "Vase"}, {"item": ENGRAVING, "recommendable": False}])
    with database.read() as connection:
        if not database.file:
            connection.exec_driver_sql("ANALYZE")
    assert ANN in everything(database)

    assert erase(database, [ANN]) == {ANN: 20}
    assert [text for text in (ANN, "Ann") if text in everything(database)] == []
    assert read_catalogue(database).keys() == {"vase", *shared}
    undo_import(database, None)
    assert read_catalogue(database).keys() == {"vase"}


def test_a_long_read_delays_the_answer_until_the_bytes_are_gone(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path}/store.db", lock_timeout=0.3)) as database:
        prepare(database, create=True)
        put(database, receipt("1", "tea", shopper=ANN))
        with closing(sqlite3.connect(database.file)) as reader:
            reader.executescript("BEGIN; SELECT * FROM transactions")
            with pytest.raises(Unavailable, match="1 transactions are deleted, but a long read"):
                erase(database, [ANN])
            assert not checkpoint_erasures(database)
        assert checkpoint_erasures(database)
        assert ANN not in everything(database)
        assert erase(database, [ANN]) == {ANN: 0}
