from concurrent.futures import ThreadPoolExecutor
from zoneinfo import ZoneInfo

import pytest

from app.core.errors import BadInput, Conflict
from app.database.comparison import Count, Counts, IncomingTransactions
from app.database.queries import read_totals, read_transaction
from app.database.transactions import delete_transaction, store_transactions
from tests.support.receipts import frame, put, receipt

MONDAY = {"shopper": "c1", "time": "2026-03-02T10:00", "store": "north"}


def items_of(database, transaction_id):
    return [line["item"] for line in read_transaction(database, transaction_id)["items"]]


def test_a_transaction_comes_back_as_it_was_given(database):
    put(database, receipt("007", ("flour", 0.25, 1.2), ("mug", -1, None), **MONDAY))
    assert read_transaction(database, "007") == {
        "transaction_id": "007",
        "shopper_id": "c1",
        "time": "2026-03-02T10:00:00Z",
        "store": "north",
        "cancelled": False,
        "status": "sale",
        "updated_at": None,
        "items": [
            {"item": "flour", "quantity": 0.25, "price": 1.2},
            {"item": "mug", "quantity": -1, "price": None},
        ],
    }
    assert read_transaction(database, "7") is None


@pytest.mark.parametrize(
    "text", ["'; DROP TABLE items; --", 'a"b,c\\N', "\\.", "牛乳 🥛", "a\r\nb", "NULL", "%s :x ?"]
)
def test_ids_stay_text(database, text):
    put(database, receipt(text, text, shopper=text, store=text))
    stored = read_transaction(database, text)
    assert (stored["shopper_id"], stored["store"], stored["items"][0]["item"]) == (text, text, text)


def test_the_same_id_counts_once_and_the_newer_lines_win(database):
    put(database, receipt("1", "a", "b"), receipt("2", "c"))
    stored = put(database, receipt("1", "b", "a"), receipt("2", "d", "e", "f"), receipt("3", "a"))
    assert stored == Counts(new=Count(1, 1), unchanged=Count(1, 2), replaced=Count(1, 3), lost=Count(1, 1))
    assert items_of(database, "2") == ["d", "e", "f"]
    assert read_totals(database).transactions == 3


def test_an_order_that_comes_back_cancelled_is_no_purchase(database):
    put(database, receipt("1", "a", **MONDAY))
    put(database, receipt("1", "a", status="cancelled", **MONDAY))
    assert read_totals(database)[:2] == (1, 0)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"time": "2026-03-03T10:00"}, "day"),
        ({"time": None}, "day"),
        ({"store": "south"}, "store"),
        ({"shopper": "c2"}, "shopper"),
    ],
)
def test_a_reused_id_is_refused_whole_unless_replacing(database, change, named):
    put(database, receipt("1", "a", **MONDAY))
    again = receipt("0", "z"), receipt("1", "b", **MONDAY | change)
    with pytest.raises(Conflict, match=f"'1'.*another {named}.*--column transaction_id.*--replace"):
        put(database, *again)
    assert (items_of(database, "1"), read_transaction(database, "0")) == (["a"], None)
    put(database, *again, replace=True)
    assert items_of(database, "1") == ["b"]


def test_the_day_is_the_shops_own(database):
    put(database, receipt("1", "a", time="2026-03-02T23:30"))
    after_midnight_in_utc = receipt("1", "a", time="2026-03-03T00:30")
    with pytest.raises(Conflict):
        put(database, after_midnight_in_utc)
    assert put(database, after_midnight_in_utc, timezone="America/New_York").replaced.transactions == 1


def test_a_failure_in_a_later_batch_stores_nothing(database):
    def batches():
        yield frame(receipt("1", "a"))
        raise BadInput("cut off")

    with pytest.raises(BadInput):
        store_transactions(database, IncomingTransactions(batches, ZoneInfo("UTC")))
    assert read_totals(database)[:4] == (0, 0, 0, 0)
    assert put(database, receipt("1", "a")).new.transactions == 1


def test_generated_baskets_join_real_ones_only_on_request(database):
    put(database, receipt("synthetic-1-1", "a"))
    put(database, receipt("real", "a"))
    with pytest.raises(Conflict, match="--allow-synthetic"):
        put(database, receipt("synthetic-1-2", "a"))
    assert read_totals(database).transactions == 2
    assert put(database, receipt("synthetic-1-2", "a"), allow_synthetic=True).new.transactions == 1


def test_deleting(database):
    put(database, receipt("1", "a"), receipt("2", "a"))
    assert [delete_transaction(database, "1") for _ in range(2)] == [True, False]
    assert read_totals(database).transactions == 1


def test_of_two_tills_racing_for_an_id_one_is_refused(database):
    def attempt(transaction_id, shopper):
        try:
            return put(database, receipt(transaction_id, shopper, shopper=shopper)).new.transactions
        except Conflict:
            return 0

    with ThreadPoolExecutor(2) as threads:
        for number in range(15):
            assert sum(threads.map(attempt, [str(number)] * 2, ["c1", "c2"])) == 1


def test_a_large_write_is_committed_and_leaves_the_store_ready_for_the_next(database):
    receipts = [receipt(str(number), "tea") for number in range(10_001)]
    assert put(database, *receipts).new == Count(10_001, 10_001)
    assert put(database, *receipts).unchanged == Count(10_001, 10_001)
    assert put(database, receipt("last", "tea")).new == Count(1, 1)
    assert read_totals(database).transactions == 10_002
