"""Any spelling of the same transactions gives the same lines, and no text crashes the reader."""

import csv
import gzip
import io
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from app.core.errors import BadInput
from app.core.lines import LINES
from app.importer.options import FileOptions
from app.importer.output import write_frames
from app.importer.tables import read_table

TIMES = st.integers(0, 400_000).map(
    lambda minutes: datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=minutes)
)
ITEMS = st.sampled_from(["007", "7", "Käse", "salt, fine", '12" pizza', "a;b", "A/B", "NA", "Total", "x|y"])
LINE = st.tuples(
    ITEMS, st.sampled_from([1, 2, -1, 0.25, 1500]), st.integers(1, 500_000).map(lambda cents: cents / 100)
)
ORDERS = st.lists(
    st.tuples(st.sampled_from([None, "17", "42"]), TIMES, st.lists(LINE, min_size=1, max_size=3)),
    min_size=1,
    max_size=4,
)
HEADERS = [
    ["transaction_id", "shopper_id", "time", "item", "quantity", "unit_price"],
    [" ORDER NO. ", "Customer-ID", "Order Date", "SKU", "QTY", "Unit Price (EUR)"],
    ["InvoiceNo", "CustomerID", "InvoiceDate", "StockCode", "Quantity", "UnitPrice"],
]
SPELLINGS = st.fixed_dictionaries(
    {
        "header": st.sampled_from(HEADERS),
        "separator": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "newline": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "date": st.sampled_from(
            ["%Y-%m-%dT%H:%M:%S%z", "%d.%m.%Y %H:%M", "%b %d, %Y %I:%M %p", "%Y/%m/%d %H:%M"]
        ),
        "marks": st.sampled_from([",.", ".,", " ,"]),
        "guest": st.sampled_from(["", "Guest", "0", "NULL"]),
        "order": st.permutations(range(6)),
        **dict.fromkeys(["title", "gaps", "total", "once", "floats", "gzip"], st.booleans()),
    }
)


def spell(orders, how):
    marks = str.maketrans(",.", how["marks"])
    rows = [how["header"]]
    for number, (shopper, time, lines) in enumerate(orders, 1):
        local = time.astimezone(timezone(timedelta(hours=-5))) if "%z" in how["date"] else time
        shared = [shopper + ".0" * how["floats"] if shopper else how["guest"], local.strftime(how["date"])]
        for item, *amounts in lines:
            rows.append([number, *shared, item, *(f"{amount:,.2f}".translate(marks) for amount in amounts)])
            shared = ["", ""] if how["once"] else shared
        rows += [[""] * 6] * how["gaps"]
    rows += [["Total", "", "", "", "9", ""]] * how["total"]
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=how["separator"], quoting=how["quoting"], lineterminator=how["newline"]
    )
    writer.writerows(
        [["Sales, by order"], []] * how["title"] + [[row[at] for at in how["order"]] for row in rows]
    )
    data = text.getvalue().encode(how["encoding"])
    return gzip.compress(data) if how["gzip"] else data


@settings(max_examples=80)
@given(ORDERS, SPELLINGS)
def test_any_spelling_gives_the_same_lines(files, orders, how):
    expected = [
        (str(number), shopper, time, None, None, None, *line)
        for number, (shopper, time, lines) in enumerate(orders, 1)
        for line in lines
    ]
    assert pl.concat(files.orders(spell(orders, how)).batches()).rows() == expected


AWKWARD = [
    "=",
    "-",
    "@",
    "'",
    '"',
    ",",
    "\n",
    "0",
    "17",
    ".0",
    "E+12",
    ",850",
    "-Mar",
    "guest",
    "NULL",
    "None",
    "Total",
    "é",
]
IDS = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=3).map("".join).map(str.strip).filter(bool)
AMOUNTS = st.floats(-1e6, 1e6) | st.just(1.234)
MOMENTS = st.none() | st.datetimes(datetime(1971, 1, 1), datetime(2025, 1, 1), timezones=st.just(UTC))


@settings(max_examples=80)
@given(
    st.lists(
        st.tuples(
            IDS,
            st.none() | IDS,
            MOMENTS,
            st.none() | IDS,
            st.sampled_from(["unpaid", "sale", "cancelled"]),
            MOMENTS,
            IDS,
            AMOUNTS,
            st.none() | AMOUNTS,
        ),
        min_size=1,
        max_size=6,
        unique_by=lambda row: row[0],
    ),
    st.sampled_from([".csv", ".parquet"]),
)
def test_what_is_written_reads_back_exactly(files, rows, suffix):
    lines = pl.DataFrame(rows, LINES, orient="row")
    path = files.folder / f"written{suffix}"
    write_frames(path, [lines])
    assert pl.concat(files.orders(path.read_bytes(), timezone="Asia/Tokyo").batches()).rows() == rows


PIECES = [
    *',,,,;\n\n\n" {}[]\0',
    "1",
    "2.5",
    "a",
    "Total",
    "2026-01-13",
    "13/1/26",
    "10:00",
    "void",
    "item",
    "order",
    "-1",
]
STARTS = [
    "",
    "order,item\n",
    "order,date,time,item,qty,status\n",
    "customer,date,items\n",
    '{"order":1,"items":["a"]}\n',
]


@settings(max_examples=150)
@given(
    st.sampled_from(STARTS),
    st.lists(st.sampled_from(PIECES), max_size=25),
    st.sampled_from([None, "baskets"]),
)
def test_any_text_is_accounted_for_or_refused(files, start, pieces, layout):
    content = start + "".join(pieces)
    with suppress(BadInput):
        lines = files.orders(content, layout=layout, rejects=files.folder / "rejects.csv").lines
        assert lines.select("transaction_id", "item", "quantity").null_count().row(0) == (0, 0, 0)
    with suppress(BadInput):
        assert len({len(column) for column in read_table(files.save(content), FileOptions()).values()}) == 1
