import pytest


def orders(header, *values):
    return f"order;item;price;{header}\n" + "".join(f"{n};a;5;{value}\n" for n, value in enumerate(values))


@pytest.mark.parametrize(
    ("meaning", "statuses"),
    [
        ("sale", "Completed,wc-processing,partially_refunded,on-hold,Not cancelled,Fraud check passed"),
        ("sale", "Paid by bank draft,Pending shipment,Refund denied,Versendet,Partially cancelled"),
        ("unpaid", "wc-failed,checkout-draft,Pending payment,Payment request failed,DECLINED,Quotation Sent"),
        ("unpaid", "Awaiting bank wire payment,Payment not received,Unbezahlt"),
        ("cancelled", "CANCELED,Voided,refunded,Cancelled - no stock,Cancelled at customer request"),
        ("cancelled", "Chargeback,charged_back,Order cancelled,Storniert,Annulée"),
    ],
)
def test_whole_statuses(files, meaning, statuses):
    assert set(files.lines(orders("status", *statuses.split(",")), "status")) == {meaning}


@pytest.mark.parametrize(
    "status",
    [
        "Cancellation requested",
        "Pending",
        "Delivery failed",
        "Cancelled in error",
        "Chargeback won",
        "Fraud review",
        "Never paid",
        "Partial payment failed",
        "Cancelled item replaced",
    ],
)
def test_a_status_that_may_or_may_not_cancel_is_never_guessed(files, status):
    content = orders("status", "paid", status)
    assert f"{status!r} (line 3)" in files.refusal(content, rejects=files.folder / "rejects.csv")
    assert files.lines(content, "status", statuses={status.lower(): "unpaid"}) == ["sale", "unpaid"]


def test_an_empty_status_says_nothing(files):
    assert files.lines(orders("status", "paid", "", "N/A"), "status") == ["sale", None, None]
    assert files.lines(orders("Cancelled at", "0001-01-01T00:00:00", "0000-00-00"), "status") == [None, None]


@pytest.mark.parametrize(
    ("header", "no", "yes"),
    [
        ("Void", "FALSO", "VERDADERO"),
        ("Void", "FAŁSZ", "VOID"),
        ("Refunded", "0", "1"),
        ("Refunded", "$ -", "$ 5"),
        ("Refunded", "0,00 €", "5,00 €"),
        ("Refunded", "$2.50", "-$5.00"),
        ("Cancelled at", "No", "2026-03-02 10:00"),
    ],
)
def test_a_column_of_flags_or_amounts(files, header, no, yes):
    assert files.lines(orders(header, no, yes), "status") == ["sale", "cancelled"]


def test_a_refunded_amount_cancels_only_if_it_is_the_whole_orders(files):
    rows = ["1,a,5,10", "1,b,5,10", "2,a,5,5", "2,b,8,8", "3,a,5,5", "3,b,8,5", "4,a,5,5", "4,b,8,0"]
    content = "order,item,unit price,refunded\n" + "\n".join(rows) + "\n"
    assert files.lines(content, "status") == ["cancelled"] * 4 + ["sale"] * 4
    assert "--column status=" in files.refusal(content, columns={"price": ""})


def test_a_word_that_is_neither_yes_nor_no_is_asked_for(files):
    assert "--status Perhaps=sale" in files.refusal(orders("Void", "Perhaps"))


def test_a_return_may_come_on_a_later_day_than_its_order(files):
    content = "order,date,item,qty\n1,2026-03-09,a,-1\n1,2026-03-02,a,2\n"
    assert files.lines(content, "time") == ["2026-03-09 00:00", "2026-03-02 00:00"]


def test_updated_at_is_the_orders_latest_and_follows_the_other_dates(files):
    content = "order,date,modified,item\n1,13/02/2026,01/03/2026,a\n1,13/02/2026,02/03/2026,b\n"
    assert [f"{time:%F}" for time in files.lines(content, "updated_at")] == ["2026-03-02"] * 2


def test_remembered_words_leave_a_column_of_flags_alone(files):
    told = {"1": "sale", "0": "cancelled"}
    assert files.lines(orders("status", 0, 1), "status", statuses=told) == ["cancelled", "sale"]
    assert files.lines(orders("Void", 0, 1), "status", statuses=told) == ["sale", "cancelled"]


def test_a_lines_status_is_never_its_orders(files):
    assert files.lines("order,item,Line status\n1,a,Cancelled\n1,b,\n", "item", "status") == [("b", "sale")]


def test_versions_of_an_order_in_one_file_are_never_added_up(files):
    head, new, old = "order,item,status,updated at\n", "1,a,cancelled,2026-03-05\n", "1,a,paid,2026-03-02\n"
    assert files.lines(head + new + head + old, "status") == ["cancelled"]
    assert "--column updated_at=" in files.refusal(head + old + new)
