"""Small files that once took gigabytes. Each is read in a process with a cap on its memory."""

import gzip
import resource
import zipfile
from contextlib import closing

import pytest
import xlsxwriter

from tests.support.processes import Site
from tests.support.replies import ok, refused

CAP = 1_500_000_000
THREADS = {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))


def run_capped(folder, name, exit_code):
    site = Site(folder, **THREADS)
    return site.run("import", name, exit_code=exit_code, preexec_fn=cap, timeout=120)


def write_with_stray(path, cell):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["order", 1, 2])
        sheet.write_column("B1", ["item", "tea", "jam"])
        sheet.write(cell, "x")


@pytest.mark.parametrize(("cell", "exit_code"), [("XFD20000", 1), ("ZZ1000000", 1), ("AZ3000", 0)])
def test_a_stray_cell_far_from_the_table(tmp_path, cell, exit_code):
    write_with_stray(tmp_path / "orders.xlsx", cell)
    done = run_capped(tmp_path, "orders.xlsx", exit_code)
    assert "stray cell" in done.stderr if exit_code else "2 new (transactions: 2)" in done.stdout


def test_a_server_refuses_such_uploads_and_goes_on(tmp_path):
    write_with_stray(tmp_path / "orders.xlsx", "XFD20000")
    workbook, empty = (tmp_path / "orders.xlsx").read_bytes(), gzip.compress(b"{}\n" * 30_000_000)
    with closing(Site(tmp_path, **THREADS)) as site:
        http = site.serve(preexec_fn=cap).http
        assert "stray cell" in refused(http.post("/imports", content=workbook), 422)
        assert "more than" in refused(http.post("/imports", content=empty), 422)
        assert ok(http.post("/imports", content="order,item\n1,tea\n"))["transactions"] == 1


def test_a_stray_cell_in_an_open_document_spreadsheet(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>x</text:p></table:table-cell>'
    table = (
        f'<table:table table:name="A"><table:table-row>{cell}</table:table-row>'
        '<table:table-row table:number-rows-repeated="5000"><table:table-cell/></table:table-row>'
        f'<table:table-row><table:table-cell table:number-columns-repeated="16000"/>{cell}</table:table-row>'
        "</table:table>"
    )
    with zipfile.ZipFile(tmp_path / "orders.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:document-content>{table}</office:document-content>")
    assert "stray cell" in run_capped(tmp_path, "orders.ods", 1).stderr


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gzip.compress(b"[" + b"{}," * 30_000_000 + b"{}]"), "more than"),
        (lambda: b"[" + b"{}," * 30_000_000 + b"{}]", "JSON Lines"),
        (lambda: b"[" + b"[]," * 30_000_000 + b"[]]", "JSON Lines"),
        (lambda: b"{}\n" * 30_000_000, "nearly all empty"),
        (lambda: b"".join(b'{"k%d": 1}\n' % (n % 4_000) for n in range(200_000)), "share no keys"),
    ],
    ids=["gzip", "objects", "lists", "lines", "keys"],
)
def test_json_that_holds_next_to_nothing(tmp_path, make, cause):
    (tmp_path / "orders").write_bytes(make())
    assert cause in run_capped(tmp_path, "orders", 1).stderr
    (tmp_path / "orders").unlink()
