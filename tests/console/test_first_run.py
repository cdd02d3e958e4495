"""From an empty database to a recommendation, with nothing but `pannier serve` and a browser."""

from contextlib import closing

from playwright.sync_api import expect

from tests.support.processes import Site
from tests.support.replies import ok

PAIRS = [("tea", "scones"), ("chips", "salsa"), ("pasta", "pesto")]


def test_upload_train_and_try_a_cart(page, tmp_path):
    rows = [f"{n},0{n % 9 + 1}/02/2026,{item}" for n in range(300) for item in PAIRS[n % 3]]
    (tmp_path / "till.csv").write_text("\n".join(["Receipt,Date,Thing", *rows]))
    (tmp_path / "app.py").write_text("raise SystemExit('the user has an app.py of their own')")
    with closing(Site(tmp_path)) as site:
        http = site.serve(trains=True).http
        page.goto(str(http.base_url))
        expect(page.locator("[aria-current=step]")).to_have_text("Upload your orders")

        page.locator("input[type=file]").set_input_files(tmp_path / "till.csv")
        expect(page.get_by_role("alert")).to_contain_text("till.csv")
        expect(page.locator(".cure").filter(has_text="Columns")).to_be_visible()
        page.get_by_label("item", exact=True).fill("Thing")
        page.get_by_label("Dates").select_option("day")
        page.get_by_role("button", name="Read again").click()
        expect(page.get_by_text("From Feb 1, 2026 to Feb 9, 2026")).to_be_visible()
        assert ok(http.get("/status"))["transactions"] == 0
        page.get_by_role("button", name="Import 300 transactions").click()
        expect(page.locator("[aria-current=step]")).to_have_text("Train")

        page.get_by_role("button", name="Train").click()
        expect(page.get_by_role("progressbar")).to_be_visible()
        page.get_by_role("link", name="Try a cart").click(timeout=300_000)
        page.get_by_role("combobox", name="Add an item").fill("chips")
        page.get_by_role("option", name="chips").click()
        expect(page.get_by_role("list", name="In the cart")).to_contain_text("chips")
        expect(page.get_by_text("from the cart alone")).to_be_visible()
        expect(page.get_by_role("list", name="Recommendations").locator("strong").first).to_have_text("salsa")

        page.get_by_role("link", name="Shoppers").click()
        expect(page.get_by_role("heading", name="No propensity yet")).to_be_visible()


def test_the_preview_asks_for_a_status_and_shows_names_and_losses(page, tmp_path):
    rows = [f"{n},{item[0]}-1,{item},Held for fraud\n" for n in range(12) for item in ("Mąka żytnia", "Żur")]
    for name, kept in (("whole.csv", rows), ("filtered.csv", rows[::2])):
        (tmp_path / name).write_text("order,sku,product name,status\n" + "".join(kept))
    with closing(Site(tmp_path)) as site:
        page.goto(str(site.serve().http.base_url))
        page.locator("input[type=file]").set_input_files(tmp_path / "whole.csv")
        expect(page.locator(".cure").filter(has_text="Meanings")).to_be_visible()
        page.get_by_label("Meanings").fill("Held for fraud=sale")
        page.get_by_role("button", name="Read again").click()
        expect(page.get_by_text("Mąka żytnia, Żur").first).to_be_visible()
        page.get_by_role("button", name="Import 12 transactions").click()
        expect(page.get_by_text("Imported whole.csv")).to_be_visible()

        page.locator("input[type=file]").set_input_files(tmp_path / "filtered.csv")
        expect(page.get_by_text("12 stored orders would lose 12 purchased lines")).to_be_visible()
        expect(page.get_by_role("button", name="Import 12 transactions")).to_have_count(0)
        page.get_by_label("overrule stored orders").check()
        page.get_by_role("button", name="Read again").click()
        page.get_by_role("button", name="Import 12 transactions").click()
        expect(page.get_by_text("12 replaced")).to_be_visible()
