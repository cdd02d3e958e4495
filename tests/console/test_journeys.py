import csv
import json
import re
import shlex

from playwright.sync_api import expect

from tests.support.replies import ok, post_orders

MARKUP = "<img src=x onerror=alert(1)> O'Neil's"
ODD_SHOPPER = "a/../b?#&<i>c</i>"


def pick(page, box, text):
    page.get_by_role("combobox", name=box).fill(text)
    page.keyboard.press("Enter")


def button(page, name):
    return page.get_by_role("button", name=name, exact=isinstance(name, str))


def downloaded(page):
    with page.expect_download() as download:
        button(page, "Download CSV").click()
    with download.value.path().open(newline="") as file:
        return list(csv.DictReader(file))


def expect_suggestions(page, keyed, **cart):
    entries = ok(keyed.http.post("/recommend", json=cart | {"explain": True}))["recommendations"]
    rows = page.get_by_role("list", name="Recommendations").get_by_role("listitem")
    expect(rows.locator("strong")).to_have_text([entry["name"] for entry in entries])
    for at, entry in enumerate(entries[:3]):
        for reason in entry["because"]:
            said = "this before" if reason["item"] == entry["item"] else reason["name"]
            expect(rows.nth(at).locator("small")).to_contain_text(said)


def test_a_key_is_asked_for_and_kept_for_the_tab_only(page, keyed):
    page.goto(keyed.url)
    page.get_by_label("API key").fill("guess")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    page.get_by_label("API key").fill(keyed.keys["read"])
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Probably missing")).to_be_visible()
    page.get_by_role("link", name="Models").click()
    page.reload()
    button(page, "Train").click()
    expect(page.get_by_role("alert")).to_contain_text("scope is read")
    expect(button(page, "Use another key")).to_be_visible()
    assert keyed.keys["read"] not in str(page.context.storage_state())
    button(page, "Forget key").click()
    expect(page.get_by_label("API key")).to_be_visible()


def test_a_cart_is_built_by_keyboard_and_copied_as_curl(visit, keyed):
    page = visit("cart")
    expect_suggestions(page, keyed, items=[])
    pick(page, "Add an item", "flour")
    expect_suggestions(page, keyed, items=["flour"])
    pick(page, "Shopper", "c17")
    expect(page.get_by_text("the shopper's history")).to_be_visible()
    expect_suggestions(page, keyed, items=["flour"], shopper_id="c17")

    button(page, "Copy as curl").click()
    expect(page.get_by_text("Copied the request")).to_be_visible()
    words = shlex.split(page.evaluate("() => navigator.clipboard.readText()"))
    assert words[:2] == ["curl", f"{keyed.url}/recommend"]
    assert json.loads(words[-1]) == {"items": ["flour"], "shopper_id": "c17", "explain": True}
    assert "X-API-Key: $PANNIER_API_KEY" in words

    button(page, re.compile("Remove Flour")).press("Enter")
    expect(page.get_by_role("combobox", name="Add an item")).to_be_focused()
    expect_suggestions(page, keyed, items=[], shopper_id="c17")


def test_names_and_ids_stay_text(visit, keyed):
    item = "<b>'odd'</b>"
    order = {"transaction_id": "<u>1</u>", "shopper_id": ODD_SHOPPER, "time": "2024-06-01", "items": [item]}
    ok(post_orders(keyed.http, order))
    ok(keyed.http.patch("/items", json={"items": [{"item": item, "name": MARKUP}]}))
    page = visit("shoppers")
    pick(page, "Find a shopper", "a/")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Shopper {ODD_SHOPPER}")
    expect(page.locator("summary")).to_contain_text(MARKUP)
    page.get_by_role("link", name="Open their cart").click()
    pick(page, "Add an item", "onerror")
    expect(page.get_by_role("list", name="In the cart")).to_contain_text(MARKUP)
    assert json.loads(shlex.split(page.locator("pre").text_content())[-1])["items"] == [item]
    assert page.locator("main :is(img, b, i, u)").count() == 0


def test_a_shopper_and_a_campaign_list(visit, keyed):
    page = visit("shoppers")
    page.get_by_role("combobox", name="Shoppers").select_option(label="The likeliest 20%")
    page.get_by_label("Next items").select_option("3")
    rows = downloaded(page)
    assert ({row["decile"] for row in rows}, all(row["item_3"] for row in rows)) == ({"1", "2"}, True)

    shopper = rows[0]["shopper_id"]
    pick(page, "Find a shopper", shopper)
    answer = ok(keyed.http.post("/propensity", json={"shopper_id": shopper, "explain": True}))
    expect(page.get_by_role("heading", name=f"In segment {answer['cluster']}")).to_be_visible()
    shown = float(page.locator(".headline strong").inner_text().strip(">%"))
    assert abs(shown - 100 * answer["probability"]) <= 1
    expect(page.get_by_role("table").first).to_contain_text(answer["because"][0]["feature"].replace("_", " "))
    expect(page.get_by_text(f"{ok(keyed.http.get(f'/shoppers/{shopper}'))['total']} orders")).to_be_visible()


def test_synthetic_baskets_are_compared_and_downloaded(visit, keyed):
    page = visit("synthetic")
    page.get_by_label("Baskets", exact=True).fill("200")
    page.get_by_label("Seed").fill("7")
    pick(page, "Containing", "flour")
    expect(page.get_by_role("list", name="Required items")).to_contain_text("Flour")
    button(page, "Generate").click()
    rows = downloaded(page)
    options = {"count": 200, "seed": 7, "containing": ["flour"]}
    baskets = ok(keyed.http.post("/synthetic-baskets", json=options))["baskets"]
    assert [row["item"] for row in rows] == [item for basket in baskets for item in basket]
    sizes = page.get_by_role("img", name="Basket sizes")
    real, made = sizes.evaluate("canvas => Chart.getChart(canvas).data.datasets.map(set => set.data)")
    assert (round(sum(real), 6), round(sum(made), 6)) == (1, 1)
    assert made[2] == sum(len(basket) == 3 for basket in baskets) / 200


def test_rolling_back_activating_and_reading_a_report(visit, keyed):
    first, second = keyed.active("visits"), keyed.republish("visits")
    page = visit("models")
    model = page.get_by_role("region", name="visits")
    button(model, f"Roll back to {first}").click()
    expect(model.get_by_role("row", name=first)).to_contain_text("active")
    assert keyed.active("visits") == first
    button(model, "Activate").click()
    expect(model.get_by_role("row", name=second)).to_contain_text("active")
    assert keyed.active("visits") == second
    third = keyed.republish("visits")  # which the page has not seen
    button(model, f"Roll back to {first}").click()
    expect(model).to_contain_text(f"does not lead to {first} now")
    assert keyed.active("visits") == third

    baskets = page.get_by_role("region", name="baskets")
    verdict = baskets.locator(".verdict").inner_text()
    baskets.get_by_role("link", name="Report").click()
    report = page.frame_locator("iframe")
    expect(report.get_by_role("heading", level=1)).to_have_text(verdict)
    expect(report.get_by_role("img", name="Basket sizes")).to_be_visible()
    assert report.locator("body").evaluate("() => origin") == "null"  # so the key is out of its reach


def test_a_job_with_no_worker_says_so(visit, page):
    page.clock.install()
    visit("models")
    expect(page.get_by_label("horizon")).to_have_value("14")  # the active version's
    button(page, "Train").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    page.clock.fast_forward(30_000)
    expect(page.get_by_text("No worker has taken this job")).to_contain_text("pannier worker")


def test_a_lost_connection_is_told_and_tried_again(visit, page, keyed):
    page.route("**/recommend", lambda route: route.abort(), times=1)
    visit("cart")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    button(page, "Try again").click()
    expect_suggestions(page, keyed, items=[])


def test_every_view_fits_a_phone_in_either_theme(visit, page):
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    visit("cart")
    for view in ("Shoppers", "Synthetic", "Models", "Data", "Cart"):
        page.get_by_role("navigation").get_by_role("link", name=view).click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(view)
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 340, view

    def brightness():
        colour = page.evaluate("() => getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    assert brightness() < 50
    button(page, "Theme: auto").click()
    assert brightness() > 200
