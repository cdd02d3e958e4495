"""The rule for a transaction that comes again."""

from zoneinfo import ZoneInfo

import pytest

from app.core.errors import Conflict
from app.database.comparison import Count, IncomingTransactions
from app.database.erasure import erase
from app.database.queries import read_totals, read_transaction
from app.database.transactions import delete_transaction, preview_transactions, store_transactions
from tests.support.receipts import frame, put, receipt

MONDAY, TUESDAY, FRIDAY = (f"2026-03-0{day}T10:00" for day in (2, 3, 6))


def order(*lines, time=MONDAY, **fields):
    return receipt("1", *(lines or ["tea"]), time=time, **fields)


def result(counts):
    [name] = (name for name, count in counts.transactions().items() if count)
    return name


def stored(database, field="items"):
    found = read_transaction(database, "1")[field]
    if field != "items":
        return found
    return {
        item: sum(line["quantity"] for line in found if line["item"] == item)
        for item in {line["item"] for line in found}
    }


@pytest.mark.parametrize(
    ("first", "second", "replace", "expected"),
    [
        # Both sides have an updated_at: the newer wins, whatever its status, and even over --replace.
        (("cancelled", MONDAY), ("sale", FRIDAY), False, ("replaced", "sale", "jam")),
        (("sale", FRIDAY), ("cancelled", MONDAY), False, ("outdated", "sale", "tea")),
        (("sale", FRIDAY), ("sale", MONDAY), True, ("outdated", "sale", "tea")),
        ((None, FRIDAY), ("unpaid", MONDAY), False, ("outdated", "sale", "tea")),
        # Only the stored order has one.
        (("sale", MONDAY), ("sale", None), False, ("outdated", "sale", "tea")),
        (("sale", MONDAY), ("cancelled", None), False, ("replaced", "cancelled", "tea")),
        (("sale", MONDAY), ("sale", None), True, ("replaced", "sale", "jam")),
        # Otherwise it only moves forward.
        (("unpaid", None), ("sale", None), False, ("replaced", "sale", "jam")),
        (("sale", None), ("unpaid", None), False, ("outdated", "sale", "tea")),
        (("cancelled", None), ("sale", FRIDAY), False, ("outdated", "cancelled", "tea")),
        (("cancelled", MONDAY), ("sale", MONDAY), False, ("outdated", "cancelled", "tea")),
        (("cancelled", None), ("sale", None), True, ("replaced", "sale", "jam")),
        # Silence on either side.
        (("cancelled", None), (None, None), False, ("replaced", "cancelled", "jam")),
        ((None, None), ("unpaid", None), False, ("replaced", "unpaid", "jam")),
    ],
)
def test_which_version_wins(database, first, second, replace, expected):
    put(database, order("tea", status=first[0], updated=first[1]))
    counts = put(database, order("jam", status=second[0], updated=second[1]), replace=replace)
    assert (result(counts), stored(database, "status"), *stored(database)) == expected
    assert read_totals(database).purchases == (expected[1] == "sale")


def test_a_newer_version_that_changes_nothing_still_outdates_those_before_it(database):
    put(database, order(updated=MONDAY))
    assert result(put(database, order(updated=FRIDAY))) == "unchanged"
    assert result(put(database, order("jam", updated=TUESDAY))) == "outdated"


def test_silence_keeps_what_exists_and_is_no_conflict(database):
    put(database, order(shopper="c1"))
    assert result(put(database, order())) == "unchanged"
    assert result(put(database, order(store="north"))) == "replaced"
    assert (stored(database, "shopper_id"), stored(database, "store")) == ("c1", "north")


def test_a_newer_version_may_not_be_another_shoppers(database):
    put(database, order(shopper="c1", updated=MONDAY))
    with pytest.raises(Conflict, match="another shopper"):
        put(database, order(shopper="c2", updated=FRIDAY))


@pytest.mark.parametrize("saved_again", ["2026-03-02T10:00", "2026-03-02T00:00"])
def test_a_time_that_lost_its_end_changes_nothing(database, saved_again):
    put(database, order(time="2026-03-02T10:00:42"))
    assert result(put(database, order(time=saved_again))) == "unchanged"
    assert stored(database, "time") == "2026-03-02T10:00:42Z"


def test_an_address_is_one_shopper_in_any_case_and_another_id_is_not(database):
    spellings = ["Ünal@Example.com", "ünal@example.COM", "Kim", "kim"]
    put(database, *(receipt(str(n), "tea", shopper=one, time=MONDAY) for n, one in enumerate(spellings)))
    assert read_totals(database).shoppers == 3
    assert erase(database, ["ÜNAL@example.com"]) == {"ünal@example.com": 2}
    assert result(put(database, receipt("9", "mug", shopper="üNAL@example.com", time=MONDAY))) == "erased"
    assert read_totals(database).items == 1


def test_a_return_joins_its_order_once_and_outlasts_the_next_export(database):
    whole, back = order(("tea", 3, 2), "jam", status="sale", updated=MONDAY), ("tea", -1, 2)
    put(database, whole)
    assert [result(put(database, order(back, time=FRIDAY))) for _ in range(2)] == ["replaced", "unchanged"]
    assert result(put(database, whole)) == "unchanged"
    assert (stored(database), stored(database, "time")) == ({"tea": 2, "jam": 1}, f"{MONDAY}:00Z")
    put(database, order(back, time=TUESDAY))
    assert stored(database) == {"tea": 1, "jam": 1}


@pytest.mark.parametrize(
    "lines", [[("tea", 3, 2), ("tea", -1, 2)], [("tea", 2, 2)]], ids=["listed", "netted"]
)
def test_a_later_version_that_has_the_return_does_not_get_it_twice(database, lines):
    put(database, order(("tea", 3, 2)))
    for version in (
        order(("tea", -1, 2), time=FRIDAY),
        order(*lines, "jam"),
        order(("tea", -1, 2), time=FRIDAY),
    ):
        put(database, version)
    assert stored(database) == {"tea": 2, "jam": 1}


def test_a_return_may_come_before_its_order(database):
    put(database, order(("tea", -1, 2), time=FRIDAY))
    put(database, order(("tea", 3, 2)))
    assert result(put(database, order(("tea", -1, 2), time=FRIDAY))) == "unchanged"
    assert (stored(database), stored(database, "time")) == ({"tea": 2}, f"{MONDAY}:00Z")


def test_a_credit_note_of_its_own_is_corrected_like_any_order(database):
    put(database, order(("tea", -1, 2)))
    put(database, order(("tea", -2, 2)))
    assert stored(database) == {"tea": -2}
    with pytest.raises(Conflict, match="another day"):
        put(database, order("jam", time=FRIDAY))


def test_a_post_may_drop_a_discount_that_a_file_leaves_alone(database):
    put(database, order(("tea", 1, 2), ("voucher", 1, -1)))
    assert result(put(database, order(("tea", 1, 2)), file="export.csv")) == "unchanged"
    assert result(put(database, order(("tea", 1, 2)))) == "replaced"


@pytest.mark.parametrize(("cut", "repeated", "refused"), [(10, 10, False), (11, 55, False), (11, 54, True)])
def test_a_file_may_take_lines_from_only_a_few_orders(database, cut, repeated, refused):
    put(database, *(receipt(str(n), "tea", "jam", "mug") for n in range(100)))
    again = [receipt(str(n), "tea", *["jam", "mug"] * (n >= cut)) for n in range(repeated)]
    preview = preview_transactions(
        database, IncomingTransactions(lambda: [frame(*again)], ZoneInfo("UTC"), file="f"), None
    )
    assert (preview.counts.lost, preview.refusal is not None) == (Count(cut, 2 * cut), refused)
    if refused:
        with pytest.raises(Conflict, match=r"22 purchased lines from 11 of the 54.*--replace"):
            put(database, *again, file="f")
    assert len(stored(database)) == 3
    assert put(database, *again, file="f", replace=refused) == preview.counts


@pytest.mark.parametrize(
    ("meanwhile", "expected"),
    [
        (lambda database: put(database, order(shopper="c1", status="cancelled")), "outdated"),
        (lambda database: erase(database, ["c1"]), "erased"),
        (lambda database: delete_transaction(database, "1"), "new"),
    ],
    ids=["cancelled", "erased", "deleted"],
)
def test_a_write_that_comes_between_the_merge_and_the_lock_is_seen(database, meanwhile, expected):
    put(database, order(shopper="c1"))
    interruptions = [meanwhile]

    def batches():
        yield frame(order("jam", shopper="c1", status="sale"))
        while interruptions:
            interruptions.pop()(database)

    assert (
        result(store_transactions(database, IncomingTransactions(batches, ZoneInfo("UTC"))).counts)
        == expected
    )
    assert read_totals(database).purchases == (expected == "new")


@pytest.mark.parametrize("back", [("tea", -5, 2), ("tea", -1, -2), ("postage", -1, 2)])
def test_an_odd_return_counts_once_too(database, back):
    for version in [order(("tea", 3, 2)), order(back), order(back), order(("tea", 3, 2))]:
        put(database, version)
    assert sum(stored(database).values()) == 3 + back[1]


def test_a_file_of_voided_lines_cancels_no_order(database):
    put(database, order("tea", "jam", status="sale"))
    assert result(put(database, order("mug", status="cancelled"), file="voids.csv")) == "outdated"
    assert put(database, order("tea", status="cancelled"), file="filtered.csv").lost == Count(1, 1)


def test_a_file_with_no_prices_keeps_the_stored_ones(database):
    put(database, order(("tea", 2, 5)))
    assert result(put(database, order(("tea", 2, None)), file="f")) == "unchanged"


def test_a_return_counts_once_without_its_clock_and_never_wipes_its_order(database):
    put(database, order(("tea", 3, 2), store="north"))
    put(database, order(("tea", -1, 2), ("postage", 0, 0), time=FRIDAY))
    assert result(put(database, order(("tea", -1, 2), time="2026-03-06"))) == "unchanged"
    put(database, order(("tea", -1, 2), time=TUESDAY, store="south"), replace=True)
    assert (stored(database), stored(database, "store")) == ({"tea": 1}, "north")


def test_an_exchange_on_the_orders_day_is_added_to_it_once(database):
    put(database, order(("mug", 1, 5), ("tea", 2, 3)))
    exchange = ("mug", -1, 5), ("cup", 1, 6)
    with pytest.raises(Conflict, match="another day"):
        put(database, order(*exchange, time=FRIDAY))
    assert [result(put(database, order(*exchange))) for _ in range(2)] == ["replaced", "unchanged"]
    assert stored(database) == {"cup": 1, "mug": 0, "tea": 2}


def test_a_version_that_says_when_it_changed_is_no_exchange(database):
    put(database, order(("mug", 1, 5), ("tea", 2, 3), updated=MONDAY))
    put(database, order(("mug", -1, 5), ("cup", 1, 6), updated=FRIDAY))
    assert stored(database) == {"cup": 1, "mug": -1}


def test_a_total_that_differs_only_by_an_unpriced_line_is_no_change(database):
    put(database, order(("tea", 1, None), ("tea", 1, 3)))
    assert result(put(database, order(("tea", 2, 3)), file="export")) == "unchanged"


def test_an_order_joins_its_unpaid_return_the_first_time_that_it_comes(database):
    put(database, order(("mug", -1, 5), status="unpaid", updated=FRIDAY))
    put(database, order(("mug", 2, 5), status="sale"))
    assert stored(database) == {"mug": 1}
