import json

import pytest

HEAD = "order,date,sku,product name,qty,price,status\n"


def test_a_status_that_could_go_either_way_is_asked_for_once(importer):
    first, later = (f"{HEAD}{number},2026-03-02,T-1,Tea,1,2,Delivery failed\n" for number in (1, 2))
    assert "'Delivery failed' (line 2)" in importer.run(first).stderr
    assert "--status takes" in importer.run(first, "--status", "Delivery failed=maybe").stderr
    importer.report(first, "--status", "delivery_FAILED=cancelled", "--dry-run")
    assert "--status 'Delivery failed=sale'" in importer.run(first).stderr
    importer.report(first, "--status", "delivery_FAILED=cancelled")
    assert importer.report(later)["cancelled"] == 1


def test_a_dry_run_tells_the_lines_that_would_be_lost_and_the_refusal(importer):
    rows = [f"{n},2026-03-02,{item},{item.title()},1,2,paid\n" for n in range(12) for item in ("tea", "jam")]
    importer.report(HEAD + "".join(rows))
    filtered = HEAD + "".join(rows[::2])
    told = importer.run(filtered, "--dry-run").stdout
    assert "would lose 12 purchased lines (transactions: 12)" in told
    assert "The import would be refused" in told
    assert "1 x tea at 2: Tea" in told
    assert (importer.run(filtered).exit_code, len(importer.exported())) == (1, 24)


def test_list_and_undo(importer):
    assert importer.shop.run("imports", "undo").exit_code == 1
    assert "pannier imports undo 1" in importer.run(f"{HEAD}1,2026-03-02,T-1,Tea,1,2,paid\n").stdout
    importer.report("sku,price\nT-1,9\n", command="import-items")
    listed = json.loads(importer.shop.run("imports", "list", "--json").stdout)["imports"]
    assert [(entry["id"], entry["kind"], entry["counts"]["new"]) for entry in listed] == [
        (2, "items", 0),
        (1, "orders", 1),
    ]
    assert "1 changed" in importer.shop.run("imports", "list").stdout
    assert "Transactions: 1 removed" in importer.shop.run("imports", "undo", 1).stdout
    assert "Undid import 2" in importer.shop.run("imports", "undo").stdout
    assert importer.catalogue() == {}
    assert "no import to undo" in importer.shop.run("imports", "undo").stderr


@pytest.mark.parametrize("options", [[], ["--returns"]])
def test_an_export_imports_back_as_unchanged(importer, options):
    rows = ["1,2026-03-02,tea,,2,2,paid", "1,2026-03-02,tea,,1,3,paid", "1,2026-03-02,voucher,,1,-1,paid"]
    rows += ["2,2026-03-02,jam,,3,2,paid", "2,2026-03-09,jam,,-1,2,paid", "3,2026-03-02,jam,,1,2,failed"]
    importer.report(HEAD + "\n".join(rows) + "\n")
    before = importer.exported("--returns")
    importer.shop.run("export", "out.csv", *options)
    assert importer.results((importer.shop.folder / "out.csv").read_text()) == {"unchanged": 2 + len(options)}
    assert importer.results(f"{HEAD}2,2026-03-09,jam,,1,2,Return\n") == {"unchanged": 1}
    assert importer.exported("--returns").equals(before)
