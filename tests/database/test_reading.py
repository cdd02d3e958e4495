import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core import limits
from app.core.times import FOREVER, UNDATED, iso
from app.database import frames
from app.database.bulk import exported_lines, read_training_data, training_data_from_lines
from app.database.histories import known_shoppers, read_histories
from app.database.receipts import pack
from tests.support.receipts import frame, put, receipt

MIXED = (
    receipt(
        "late", ("tea", 2, 3), ("tea", 1, 6), ("tea", 1, -2), ("gift", 1, 0), shopper="c1", time="2026-01-09"
    ),
    receipt("z-undated", "jam", shopper="c2"),
    receipt("a-undated", "tea"),
    receipt("void", ("jam", 0.1, 1), ("jam", 0.2, 1), ("jam", -0.3, 1), ("tea", 1, 3), time="2026-01-02"),
    receipt("return", ("tea", -2, 3), shopper="c1", time="2026-01-05"),
    receipt("cancelled", ("mug", 1, 9), shopper="c3", time="2026-01-06", status="cancelled"),
)


def baskets(baskets, names):
    return [
        [names[code] for code in baskets.items[a:b]]
        for a, b in zip(baskets.starts, baskets.starts[1:], strict=False)
    ]


@pytest.mark.parametrize("batch", [2, 20_000])
def test_training_reads_purchases_oldest_first_and_undated_in_the_order_they_came(
    database, batch, monkeypatch
):
    monkeypatch.setattr(frames, "_BATCH", batch)
    put(database, *MIXED)
    sales = read_training_data(database)
    assert baskets(sales.baskets, sales.items) == [["jam"], ["tea"], ["tea"], [], ["gift", "tea"]]
    assert sales.baskets.spend.tolist() == [0, 0, 3, -6, 10]
    assert sales.baskets.returned.tolist() == [0, 0, 0, 2, 0]
    assert sales.baskets.shopper.tolist() == [1, -1, -1, 0, 0]


def test_an_empty_store_reads_as_empty(database):
    assert len(read_training_data(database).baskets) == 0
    assert [len(batch) for batch in exported_lines(database, returns=True)] == [0]


def test_export_has_purchases_and_on_request_the_rest(database):
    put(database, *MIXED)
    purchases, everything = (pl.concat(exported_lines(database, returns)) for returns in (False, True))
    assert purchases.select("transaction_id", "item", "quantity", "price").rows()[2:] == [
        ("void", "tea", 1, 3),
        ("late", "gift", 1, 0),
        ("late", "tea", 3, 4),
    ]
    rest = everything.join(purchases, ["transaction_id", "item", "quantity"], "anti")
    assert sorted(rest.select("transaction_id", "quantity", "price", "status").rows()) == [
        ("cancelled", 1, 9, "cancelled"),
        ("late", 1, -2, "completed"),
        ("return", -2, 3, "completed"),
        ("void", 0, 1, "completed"),
    ]


def test_requests_read_the_history_that_training_reads(database):
    put(database, *MIXED)
    sales = read_training_data(database)
    code = {item: at for at, item in enumerate(sales.items)}
    served, newest_us, *_ = read_histories(database, ["c1", "c2"], [FOREVER] * 2, code)
    trained = sales.baskets.by_shopper()
    assert iso(newest_us) == "2026-01-09T00:00:00Z"
    assert served.bounds.tolist() == trained.bounds.tolist() == [0, 2, 3]
    for name, column in vars(trained.baskets).items():
        np.testing.assert_array_equal(getattr(served.baskets, name), column, name, strict=True)


def test_history_is_bounded_and_ends_at_each_shoppers_own_moment(database):
    count = limits.HISTORY + 50
    put(
        database,
        *(
            receipt(str(n), "a", shopper="c1", time=f"2026-01-01T00:{n // 60:02}:{n % 60:02}")
            for n in range(count)
        ),
    )
    newest_us = read_histories(database, [], [], {}).newest_us
    histories, *_ = read_histories(
        database, ["c1", "nobody", "c1", "c1"], [FOREVER, FOREVER, newest_us - 500 * 10**6, UNDATED], {}
    )
    assert np.diff(histories.bounds).tolist() == [limits.HISTORY, 0, 50, 0]
    assert histories.baskets.day[limits.HISTORY - 1] * 86_400e6 == pytest.approx(newest_us, abs=10)
    assert set(histories.baskets.items) == {-1}


@pytest.mark.parametrize(
    ("orders", "returned"),
    [
        ([[("a", 2, 1)], [("a", 3, 1)], [("a", -5, 1)]], True),
        ([[("a", 2, 1)], [("a", 3, 1)], [("a", -3, 1)]], False),
        ([[("a", 0.1, 1), ("a", 0.2, 1), ("a", -0.3, 1), "b"]], True),
        ([[("a", -9, 1)], [], [("a", 1, 1)]], False),
        ([[("a", -9, 1)], [], [("a", 2, 1)], [("a", -1, 1)]], False),
        ([[("a", -1, 1)], [("a", 1, 1)]], True),
        ([[("a", 1, 1), ("a", 1, -1)], [("a", -1, -1)]], True),
        ([[("a", 0, 1), "b"]], True),
    ],
    ids=[
        "in full",
        "in part",
        "in its order",
        "bought since",
        "unrecorded",
        "listed first",
        "signs",
        "netted",
    ],
)
def test_an_item_is_returned_once_nothing_of_it_is_kept(database, orders, returned):
    own = (
        receipt(str(n), *lines, shopper="c1", time=f"2026-01-0{1 + n // 2}") for n, lines in enumerate(orders)
    )
    put(database, receipt("other", ("a", 9, 1), shopper="c0", time="2026-01-01"), *own)
    found = read_histories(database, ["c0", "c1"], [FOREVER] * 2, {"a": 0, "b": 1}, returns=True).returned
    assert {shopper: items.tolist() for shopper, items in found.items()} == ({1: [0]} if returned else {})


def test_a_shopper_with_only_a_cancelled_order_is_known(database):
    put(database, *MIXED)
    assert known_shoppers(database) == ["c1", "c2", "c3"]
    assert known_shoppers(database, ["c3", "C1"]) == ["c3"]


LINE = st.tuples(st.sampled_from("abc"), st.integers(-30, 30), st.none() | st.integers(-2, 5))


@given(st.lists(LINE, min_size=1, max_size=8), st.randoms())
def test_a_purchase_is_exact_in_tenths_and_ignores_the_order_of_lines(lines, random):
    def packed(order):
        return frame(receipt("1", *((item, tenths / 10, price) for item, tenths, price in order)))

    expected = [
        i
        for i in "abc"
        if sum(tenths for item, tenths, price in lines if item == i and (price or 0) >= 0) > 0
    ]
    assert training_data_from_lines(packed(lines)).items == expected
    assert pack(packed(lines)).equals(pack(packed(random.sample(lines, len(lines)))))
