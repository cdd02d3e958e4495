import pytest


def column(header, *values):
    rows = "".join(f"{number}\ta\t{value}\n" for number, value in enumerate(values, 1))
    return f"order\tdescription\t{header}\n{rows}"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["007", "7", "1E5", "NA", "1.10", "1.0", "1", "A/B", "'Nduja", "Total"], None),
        (["17850.0", "12.0", "13"], ["17850", "12", "13"]),
        (["17,850", "999"], ["17850", "999"]),
        (['="007"', "'008", "'=x", "\u00a0a\u200b"], ["007", "008", "=x", "a"]),
        (["1234567890123456789", "1234567890123456788", "1234567890123456000"], None),
    ],
)
def test_ids_are_as_they_were_typed(files, typed, meant):
    assert files.lines(column("sku", *typed), "item") == (meant or typed)


@pytest.mark.parametrize(
    "damaged",
    [["4.71E+12"], ["4,71e+12"], ["2-Mar"], ["17.0", "17"], [f"12345678901234{n}000" for n in (1, 2, 3)]],
)
def test_ids_that_cannot_be_restored_are_refused(files, damaged):
    assert f"'{damaged[0]}'" in files.refusal(column("sku", *damaged))
    assert files.lines(column("sku", *damaged), "item", verbatim_ids=True) == damaged


def test_a_long_id_is_refused(files):
    assert "256 characters" in files.refusal(column("sku", "x" * 257))


def test_guests_are_no_shopper(files):
    markers = ["0", "0.0", "Guest", "WALK-IN", "N/A", "NULL", "nan", "-", "", "Anonymous customer"]
    assert files.lines(column("customer", *markers, "Guestrin"), "shopper_id") == [None] * 10 + ["Guestrin"]


def test_a_guest_goes_by_their_address_and_a_member_by_their_id(files):
    content = (
        "order,customer id,email,item\n1,0,A@x.org,a\n1,0,a@x.org,b\n2,7,b@x.org,a\n2,,b@x.org,b\n3,0,,a\n"
    )
    assert files.lines(content, "shopper_id") == ["A@x.org", "A@x.org", "7", "7", None]
    assert files.lines(content, "shopper_id", columns={"shopper_id": ""}) == [None] * 5


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["1.299,00", "1.000", "12,5 €", "5,-", "EUR 3", "1\u00a0234,5"], [1299, 1000, 12.5, 5, 3, 1234.5]),
        (
            ["$1,299.00", "1,000", "-$4.50", "($2)", "3-", "\u22121", "1'000.5"],
            [1299, 1000, -4.5, -2, -3, -1, 1000.5],
        ),
        (
            ["1,23,456.5", "1.5e2", ".5", "\uff11\uff12", "0.250", "n/a", ""],
            [123456.5, 150, 0.5, 12, 0.25, None, None],
        ),
    ],
)
def test_numbers(files, typed, meant):
    assert files.lines(column("price", *typed), "price") == meant


@pytest.mark.parametrize(
    "typed", ["two", "about 2", "1,2,3", "1 2", "inf", "1e999", "n/a", "#DIV/0!", "4710199010372"]
)
def test_a_bad_quantity_is_named(files, typed):
    assert f"line 3, column 'qty': '{typed}'" in files.refusal(column("qty", "1", typed))


def test_a_doubtful_separator_is_settled_by_other_columns_or_the_user(files):
    assert "--decimal" in files.refusal(column("qty", "1.234"))
    assert "--decimal" in files.refusal(column("qty", "1,234", "1.5", "1,5"))
    assert files.lines(column("qty", "1.234"), "quantity", decimal="comma") == [1234]
    assert files.lines("order;item;qty;price\n1;a;1.234;2,50\n", "quantity") == [1234]
    assert files.lines("order,item,qty\n1,a,1.234\n", "quantity") == [1.234]


@pytest.mark.parametrize(
    "typed",
    [
        "2026-03-14T18:05:00Z",
        "2026-03-14 20:05:00.000+02:00",
        "2026-03-14 13:05:00 -0500",
        "2026-03-14 13:05 EST",
        "2026/3/14 18:05",
        "14/03/26 6:05 PM",
        "3/14/2026 18:05:00",
        "14.03.2026 18.05",
        "14-Mar-26 18:05",
        "March 14th, 2026 at 6:05pm",
        "14. März 2026 um 18:05 Uhr",
        "Sat, 14 Mar 2026 19:05:00 +0100",
        "Sat Mar 14 18:05:00 UTC 2026",
        "2026年3月14日 18:05",
        "20260314T180500Z",
        "202603141805",
        "1773511500",
        "1773511500000",
        "46095.7534722222",
    ],
)
def test_spellings_of_one_moment(files, typed):
    assert files.lines(column("date", typed), "time") == ["2026-03-14 18:05"]


def test_midnight_and_noon(files):
    times = files.lines(column("date", "14/3/2026 12:05 AM", "14/3/2026 12:05 PM", "20260314", ""), "time")
    assert times == ["2026-03-14 00:05", "2026-03-14 12:05", "2026-03-14 00:00", None]


@pytest.mark.parametrize(
    "typed", ["2026-02-30", "2026-03-14 25:00", "2026-03", "2206-01-01", "1900-01-01", "2026-03-14 10:00 IST"]
)
def test_a_bad_time_is_named(files, typed):
    assert f"line 3, column 'date': '{typed}'" in files.refusal(column("date", "2026-01-01", typed))


def test_day_and_month_are_never_guessed(files):
    assert "--day-first or --month-first" in files.refusal(column("date", "03/02/2026"))
    assert files.lines(column("date", "03/02/2026"), "time", date_order="month") == ["2026-03-02 00:00"]
    assert files.lines(column("date", "03/02/2026", "13/02/2026"), "time")[0] == "2026-02-03 00:00"
    assert "has the day first" in files.refusal(column("date", "13/02/2026", "02/13/2026"))
    assert "--year-first" in files.refusal(column("date", "26/03/14", "26/03/15"))
    assert files.lines(column("date", "26-03-14"), "time", date_order="year") == ["2026-03-14 00:00"]


def test_dates_that_a_spreadsheet_half_converted_are_refused(files):
    dates = ["2026-01-03", "2026-02-04", "2026-05-05", "13/03/2026", "14/04/2026", "15/05/2026"]
    assert "swaps their day and month" in files.refusal(column("date", *dates))


def test_the_shops_zone_applies_only_without_an_offset(files):
    skipped, repeated = "2026-03-29 02:30", "2026-10-25 02:30"
    content = column("date", "2026-07-01 12:00", "2026-07-01 12:00Z", skipped, repeated)
    expected = ["2026-07-01 10:00", "2026-07-01 12:00", "2026-03-29 01:30", "2026-10-25 00:30"]
    assert files.lines(content, "time", timezone="Europe/Berlin") == expected
    assert files.lines(column("Date (UTC)", "2026-07-01 12:00"), "time", timezone="Europe/Berlin") == [
        expected[1]
    ]
