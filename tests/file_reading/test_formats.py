import gzip
import io
import zipfile
from datetime import date, datetime, time
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from app.importer import orders
from app.importer.formats import delimited
from app.importer.formats import files as unpacking

CLEAN = "order_id,item,quantity\n1,Crème,2\n1,tea,1\n2,jam,1\n"
BASKETS = [["Crème", "tea"], ["jam"]]


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook(**sheets):
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"default_date_format": "dd/mm/yy hh:mm", "in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
    return packed.getvalue()


def parquet(**columns):
    packed = io.BytesIO()
    pl.DataFrame(columns).write_parquet(packed)
    return packed.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("è", "e\u0300"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "# From the till, on Monday\n\n" + CLEAN + "\n,,\nTotal,,4\n(3 rows)\n",
        Path(__file__).with_name("orders.xls").read_bytes(),
        gzip.compress(CLEAN.encode(), mtime=0),
        zipped({"a/orders.csv": CLEAN, "__MACOSX/a/._orders.csv": "x", "README.txt": "x"}),
        '{"order_id": 1, "items": [{"item": "Crème", "quantity": 2}, "tea"]}\n\n'
        '{"order_id": "2", "items": ["jam"]}',
        '{"orders": [\n{"id": 1, "line_items": [{"id": 8, "sku": "Crème"}, {"id": 9, "sku": "tea"}]},\n'
        '{"id": 2, "line_items": [{"id": 10, "sku": "jam"}]}]}',
        '["Crème", "tea"]\n["jam"]\n',
        parquet(order_id=[1, 2], items=BASKETS, photo=[b"\xff", None]),
        parquet(order_id=[1, 2], lines=[[{"sku": item} for item in basket] for basket in BASKETS]),
        workbook(Notes=[["Exported on Monday"]], TrainingData=[line.split(",") for line in CLEAN.split()]),
    ],
    ids=lambda content: type(content).__name__,
)
def test_every_format_gives_the_same_baskets(files, content):
    assert files.baskets(content) == BASKETS


def test_utf8_with_many_signs_is_not_taken_for_windows_text(files):
    rows = "".join(
        f"1;{item};1;{price}\n" for item, price in [("Käse", "€ 1.299,00"), ("b", "12,50 €"), ("c", "-€3,5")]
    )
    assert files.lines("order;item;qty;price\n" + rows, "item", "price") == [
        ("Käse", 1299),
        ("b", 12.5),
        ("c", -3.5),
    ]


def test_an_accent_far_into_a_file_decides_its_encoding(files, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 100)
    content = "order_id,item\n" + "1,tea\n" * 200 + "2,Käse\n"
    assert files.lines(content.encode("cp1252"), "item")[-1] == "Käse"
    assert files.lines(content.encode("utf-16"), "item")[-1] == "Käse"


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1250", ["Masło śmietankowe", "Mąka żytnia", "Pączek"]),
        ("cp1250", ["Vepřová kýta", "Rohlík tukový", "Čerstvé mléko"]),
        ("cp1251", ["Молоко пастеризованное", "Хлеб ржаной"]),
        ("cp1252", ["Crème brûlée", "Dad\u2019s mug, £5"]),
        ("cp932", ["牛乳", "食パン"]),
    ],
)
def test_windows_code_pages_are_found_and_named(files, encoding, names):
    content = "order_id;item\n" + "1;green tea\n" * 300 + "".join(f"2;{name}\n" for name in names)
    assert files.baskets(content.encode(encoding))[1] == names
    assert encoding.replace("cp", "Windows-") in files.orders(content.encode(encoding)).notes[0]


def test_another_encoding_can_be_named(files):
    content = "order_id,item\n1,Молоко пастеризованное\n2,Хлеб ржаной\n".encode("koi8-r")
    assert files.lines(content, "item", encoding="koi8-r")[1] == "Хлеб ржаной"
    assert "no encoding" in files.refusal(content, encoding="klingon")
    assert "--encoding" in files.refusal(content, encoding="utf-8")


def test_workbook_cells_keep_their_types(files):
    rows = [["Order", "Date", "Time", "SKU", "Qty"], [1, date(2026, 2, 3), time(10, 5), 4710199010372, 1.234]]
    assert files.lines(workbook(A=rows), "time", "item", "quantity") == [
        ("2026-02-03 10:05", "4710199010372", 1.234)
    ]
    assert "row 4, column 'Qty': 'two'" in files.refusal(workbook(A=[*rows, [1, None, None, "a", "two"]]))


def test_two_sheets_of_orders_need_a_choice(files):
    sheets = {name: [["Order", "Item"], [1, name]] for name in ("May", "June")}
    book = workbook(Products=[["SKU", "Price"], ["a", 1]], **sheets)
    assert "--sheet one of ['May', 'June']" in files.refusal(book)
    assert files.baskets(book, sheet="june") == [["June"]]


def test_typed_parquet(files):
    content = parquet(
        order_id=[1, 2],
        customer_id=[17850.0, float("nan")],
        time=[datetime(2026, 7, 1, 12, 0, 0, 250000), None],
        item=pl.Series(["007", "7"], dtype=pl.Categorical),
        price=pl.Series([1.234, 0.1], dtype=pl.Float32),
    )
    assert files.lines(content, "shopper_id", "time", "item", "price", timezone="Europe/Paris") == [
        ("17850", "2026-07-01 10:00:00.250", "007", 1.234),
        (None, None, "7", 0.1),
    ]


def test_shopper_zero_of_a_typed_file_is_real_under_panniers_own_header(files):
    for header, shopper in [("shopper_id", "0"), ("customer_id", None)]:
        assert files.lines(parquet(order=[1], item=["a"], **{header: [0]}), "shopper_id") == [shopper]


def test_stray_quotation_marks_are_text(files):
    content = 'order,item\n1,12" pizza\n2,"Big" mug\n3,7" pie\n4, "a, b" \n5,"two\nlines"\n'
    assert files.lines(content, "item") == ['12" pizza', '"Big" mug', '7" pie', "a, b", "two\nlines"]


@pytest.mark.parametrize("block", [20, 10_000])
def test_a_quotation_mark_that_opens_a_title_swallows_no_rows(files, monkeypatch, block):
    monkeypatch.setattr(delimited, "_BLOCK", block)
    titles = ['"Best mug', "Coaster", 'Ruler 12"', '"Last tray', "Tea"]
    content = "order\titem\tqty\n" + "".join(f"{n}\t{title}\t1\n" for n, title in enumerate(titles))
    assert files.lines(content, "item") == titles
    assert files.lines(content + '5\t"two\nlines"\t1\n', "item")[-1] == "two\nlines"
    assert "line 2, a quotation mark is never closed" in files.refusal(content.replace("\t", ","))


@pytest.mark.parametrize("block", [7, 30, 10_000])
def test_line_numbers_hold_across_blocks_and_quoted_line_ends(files, monkeypatch, block):
    monkeypatch.setattr(delimited, "_BLOCK", block)
    content = "Title\norder,item,qty,note\n" + '1,a,1,"x\ny"\n' * 5 + "2,b,1,\n" * 9 + "3,c,two,\n"
    assert "line 22, column 'qty': 'two'" in files.refusal(content)


def test_batches_hold_whole_transactions_in_file_order(files, monkeypatch):
    monkeypatch.setattr(orders, "BATCH_LINES", 2)
    batches = files.orders("order,item\nb,1\na,2\nb,3\nc,4\nb,5\nd,6\n").batches()
    assert ["".join(batch["transaction_id"]) for batch in batches] == ["bbb", "ac", "d"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("order,item\n", "no data rows"),
        (CLEAN + "3,mu", "line 5, the file is cut off after 'mu', in column 'item'"),
        (CLEAN + '3,"mu', "line 5, a quotation mark is never closed"),
        (CLEAN + '3,"mug,1\n4,pie,1\n5,"pie",1\n', "line 5, a quotation mark is never closed"),
        (CLEAN + "3,mug\n4,pie,1\n", "line 5, fewer cells"),
        (CLEAN + "3,salt, fine,1\n", "line 5, 4 cells under 3 headers"),
        ('{"order": 1, "item": "a"}\n{"order": 2, "ite', "line 2, the JSON is broken or cut off"),
        ('[{"order": 1,\n"item": "a"}, {"ord', "broken or cut off at line 2"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut off"),
        (zipped({"a.csv": CLEAN})[:-12], "cut off"),
        (parquet(order=[1], item=["a"])[:-12], "cut off"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "Unzip"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged"),
        ("%PDF-1.7", "a PDF"),
        ("<html><table>", "web page"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_refused_with_its_cause(files, content, cause):
    assert cause in files.refusal(content)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zipped({"a.csv": data})])
def test_size_is_limited_once_unpacked(files, monkeypatch, pack):
    monkeypatch.setattr(unpacking, "FILE_BYTES", 1_000_000)
    assert "more than 1 MB" in files.refusal(pack(b"order,item\n" + b"1,a\n" * 300_000))
