"""The storefront widget, on a page of another origin with a strict policy. No origins are listed."""

import json
import re
from html import escape
from pathlib import Path

import pytest
from playwright.sync_api import expect

from app.api.routers import ROUTERS
from app.api.routing import RouteTable, Scope
from tests.support.replies import ok

MANUAL = Path(__file__).parents[2] / "docs" / "widget.md"
ELEMENT = "pannier-recommendations"
PAGE = """<!doctype html>
<html lang="{language}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src {server};
  connect-src {server}; style-src 'self'; img-src 'self' data:;
  require-trusted-types-for 'script'; trusted-types 'none'">
<link rel="icon" href="data:,">
<link rel="stylesheet" href="theme.css">
<main><pannier-recommendations {attributes}></pannier-recommendations></main>
{scripts}
"""
THEME = """
body { font-family: Georgia; color: rgb(1, 2, 3); }
main { display: flex; }
pannier-recommendations { display: block; padding: 9px; --pannier-button-background: rgb(4, 5, 6); }
pannier-recommendations::part(price) { color: rgb(7, 8, 9); }
"""


class Shopfront:
    """A page with one element, and what that has asked and logged."""

    def __init__(self, page, keyed, folder, url):
        self.page, self.url, self._keyed, self._folder = page, url, keyed, folder
        self.element, self.names = page.locator(ELEMENT), page.locator("[part=name]")
        self.replies, self.held = [], []
        page.clock.pause_at("2100-01-01")  # or a busy machine could run into the widget's time limit
        page.on("response", lambda reply: reply.request.method == "POST" and self.replies.append(reply))
        (folder / "theme.css").write_text(THEME)
        (folder / "mug.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="900" height="600"/>')

    def open(self, language="en", scripts=1, **attributes):
        attributes = {"public_key": self._keyed.keys["public"]} | attributes
        text = PAGE.format(
            language=language,
            server=self._keyed.url,
            attributes=" ".join(f'{n.replace("_", "-")}="{escape(str(v))}"' for n, v in attributes.items()),
            scripts=f'<script async src="{self._keyed.url}/widget.js"></script>' * scripts,
        )
        name = f"page-{len(list(self._folder.iterdir()))}.html"  # or the browser may keep the last one
        (self._folder / name).write_text(text)
        self.page.goto(f"{self.url}/{name}", wait_until="domcontentloaded")

    def set(self, name, value):
        self.element.evaluate("(element, pair) => element.setAttribute(...pair)", [name, value])

    def shown(self, replies):
        """The last request and its entries, once there have been so many and the page shows those."""
        while len(self.replies) < replies:
            self.page.wait_for_event("response")
        reply = self.replies[-1]
        assert (len(self.replies), reply.status) == (replies, 200), reply.text()
        entries = reply.json()["similar" if reply.url.endswith("/similar") else "recommendations"]
        assert entries
        expect(self.names).to_have_text([entry["name"] for entry in entries])
        return reply.request.post_data_json, entries

    def answer_with(self, *entries):
        self.page.route("**/recommend", lambda route: route.fulfill(json={"recommendations": entries}))

    def warning(self, text):
        return self.page.expect_console_message(lambda line: line.type == "warning" and text in line.text)

    def takes_no_room(self):
        return self.page.locator("main").bounding_box()["height"] == 0


@pytest.fixture
def front(page, keyed, storefront):
    return Shopfront(page, keyed, *storefront)


@pytest.fixture
def sold_out(keyed):
    [flour] = ok(keyed.http.post("/items/lookup", json={"items": ["flour"]}))["items"]
    ok(keyed.http.patch("/items", json={"items": [{"item": "flour", "available": False}]}))
    yield "flour"
    ok(keyed.http.patch("/items", json={"items": [{"item": "flour", "available": flour["available"]}]}))


def token_of(keyed, shopper_id):
    """As the manual signs it."""
    [lines] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    names = {"secret": keyed.made["public"]["signing_secret"], "shopper_id": shopper_id}
    exec(lines, names)
    return names["token"]


def test_the_script_needs_no_key_and_is_revalidated(keyed):
    reply = keyed.http.get("/widget.js", headers={"X-API-Key": ""})
    assert (reply.status_code, reply.headers["content-type"]) == (200, "text/javascript; charset=utf-8")
    assert reply.headers["cache-control"].startswith("public, max-age=")
    etag = reply.headers["etag"]
    for held, status in ((etag, 304), (f'"older", W/{etag}', 304), ('"older"', 200)):
        assert keyed.http.get("/widget.js", headers={"If-None-Match": held}).status_code == status


def test_any_origin_may_call_the_public_routes_and_no_other(keyed):
    page = {"Origin": "https://shop.example"}
    for route in RouteTable(ROUTERS, []).routes.values():
        method, path = route.name.split()
        preflight = keyed.http.options(path, headers=page | {"Access-Control-Request-Method": method})
        refusal = keyed.http.request(method, path, headers=page | {"X-API-Key": "unknown"})
        allowed = [reply.headers.get("access-control-allow-origin") for reply in (preflight, refusal)]
        expected = ["*", "*", "7200"] if route.access.scope == Scope.public else [None] * 3
        assert [*allowed, preflight.headers.get("access-control-max-age")] == expected, route.name


def test_each_kind_of_page_asks_for_its_list_once_though_the_script_loads_twice(front):
    front.open(scripts=2, kind="product", item="flour")
    asked, entries = front.shown(1)
    assert (asked["items"], asked["placement"], len(entries)) == (["flour"], "product", asked["k"])
    expect(front.page.get_by_role("heading")).to_have_text("Goes well with this")
    expect(front.page.locator("button, [part=price]")).to_have_count(0)
    front.set("kind", "similar")
    asked, _ = front.shown(2)
    assert (asked["item"], asked["placement"]) == ("flour", "similar")
    front.set("kind", "home")
    asked, _ = front.shown(3)
    assert (asked["items"], asked["placement"]) == ([], "home")
    assert front.page.evaluate("localStorage.length + sessionStorage.length + document.cookie.length") == 0


def test_attributes_become_the_fields_of_the_request(front):
    fields = {"k": 2, "placement": "drawer", "rank_by": "revenue", "variety": 0, "min_price": 0.5}
    front.open(
        kind="cart",
        items=json.dumps(["eggs", 'Mug, "large"', "", 7]),
        exclude="salt, fine",
        exclude_categories='["Baking"]',
        variants="true",
        max_price="",
        **fields,
    )
    assert front.shown(1)[0] == fields | {
        "items": ["eggs", 'Mug, "large"', "7"],
        "exclude": ["salt, fine"],
        "exclude_categories": ["Baking"],
        "variants": True,
        "details": True,
    }


def test_a_sold_out_item_gets_substitutes_but_a_cart_with_it_does_not(front, sold_out):
    front.open(kind="product", item=sold_out, rank_by="lift", sold_out_heading="Stattdessen")
    asked, _ = front.shown(2)
    assert (asked["item"], asked["placement"]) == (sold_out, "product")
    expect(front.page.get_by_role("heading")).to_have_text("Stattdessen")
    front.open(kind="cart", items=sold_out)
    assert front.shown(3)[0]["items"] == [sold_out]


def test_the_manuals_token_names_a_shopper_and_a_refused_one_gives_the_anonymous_list(front, keyed):
    front.open(shopper_id="c17 ", shopper_token=token_of(keyed, "c17 "), k=30, bought_label="Schon gekauft")
    _, entries = front.shown(1)
    assert front.replies[0].json()["basis"] == "shopper"
    bought = ["Schon gekauft" for entry in entries if entry["last_bought"]]
    assert bought
    expect(front.page.locator("[part=badge]")).to_have_text(bought)
    front.set("shopper-id", "c18")
    asked, _ = front.shown(3)
    assert (front.replies[1].status, asked.keys() & {"shopper_id", "shopper_token"}) == (403, set())
    expect(front.page.locator("[part=badge]")).to_have_count(0)
    front.set("shopper-token", "a template's error message " * 9)
    assert front.shown(5)[0] == asked


def test_a_cart_is_filled_by_keyboard_also_if_it_was_set_before_the_script_loaded(front):
    front.page.route("**/widget.js", lambda route: front.held.append(route))
    with front.page.expect_request("**/widget.js"):
        front.open(kind="cart", add_button="", add_label="Kaufen")
    front.element.evaluate("""element => {
        element.items = ["flour"];
        document.addEventListener("pannier-add", (event) => {
            window.added = [event.composed, event.detail.item];
            element.items = [...element.items, event.detail.item];
        });
    }""")
    front.held.pop().continue_()
    _, entries = front.shown(1)
    for key in ("Tab", "Tab", "Enter"):
        front.page.keyboard.press(key)
    asked, after = front.shown(2)
    assert front.page.evaluate("added") == [True, entries[1]["item"]]
    assert asked["items"] == ["flour", entries[1]["item"]]
    expect(front.page.get_by_role("button", name=f"Kaufen: {after[1]['name']}", exact=True)).to_be_focused()


def test_a_slow_answer_about_an_older_cart_never_wins(front):
    def answer(route):
        [item] = route.request.post_data_json["items"]
        if item == "older":
            front.held.append(route)
        else:
            route.fulfill(json={"recommendations": [{"item": f"for {item}"}]})

    front.page.route("**/recommend", answer)
    front.open(kind="cart", items="first")
    expect(front.names).to_have_text(["for first"])
    with front.page.expect_request("**/recommend"):
        front.set("items", "older")
    with front.page.expect_event("requestfailed") as dropped:
        front.set("items", "newer")
    assert dropped.value.post_data_json["items"] == ["older"]
    expect(front.names).to_have_text(["for newer"])
    for route in front.held:
        route.fulfill(json={"recommendations": [{"item": "for older"}]})
    expect(front.names).to_have_text(["for newer"])


def test_it_takes_no_room_when_anything_fails_and_then_recovers(front, keyed):
    page = front.page
    with front.warning("unknown or revoked"):
        front.open(kind="cart", items="flour", public_key="wrong")
    assert front.takes_no_room()
    front.set("public-key", keyed.keys["public"])
    front.shown(2)
    assert not front.takes_no_room()
    with front.warning("JSON"):
        front.set("items", "[flour")
    assert front.takes_no_room()

    failures = {
        "Failed to fetch": lambda route: route.abort(),
        "502": lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"),
        "Unknown items": lambda route: route.fulfill(json={"recommendations": [], "unknown_items": ["x"]}),
        "too long": lambda route: (front.held.append(route), page.clock.fast_forward(5_000)),
    }
    for cause, fail in failures.items():
        front.set("items", "flour")
        expect(front.names.first).to_be_visible()
        page.route("**/recommend", fail, times=1)
        with front.warning(cause):
            front.set("items", "eggs")
        expect(front.element).to_be_hidden()
        assert front.takes_no_room(), cause


def test_names_stay_text_and_only_web_addresses_are_used(front):
    markup = '<img src="x" onerror="alert(1)">'
    unsafe = ["javascript:alert(1)", " JaVa\nScript:alert(1)", "data:image/svg+xml,<svg/>", "http://[", " "]
    front.answer_with(
        {"item": "mug", "name": markup, "url": "/products/mug", "image": "mug.svg"},
        {"item": "<b>lost</b>", "name": None, "url": None, "image": "/missing.png"},
        *({"item": "unsafe", "url": address, "image": address} for address in unsafe),
    )
    front.open(heading=markup)
    expect(front.names).to_have_text([markup, "<b>lost</b>", *["unsafe"] * len(unsafe)])
    expect(front.page.get_by_role("heading")).to_have_text(markup)
    expect(front.page.locator("img")).to_have_count(1)
    expect(front.page.locator("img")).to_have_attribute("src", f"{front.url}/mug.svg")
    expect(front.page.locator("a")).to_have_attribute("href", f"{front.url}/products/mug")


def test_it_follows_the_pages_language_and_style_and_fits_a_phone(front):
    page = front.page
    entry = {"name": "Kaffeebecher" * 9, "price": 1234.5, "url": "/products/mug", "image": "/mug.svg"}
    front.answer_with(*(entry | {"item": str(n)} for n in range(5)), {"item": "free", "price": 0})
    page.set_viewport_size({"width": 360, "height": 640})
    front.open(language="de_DE", currency="EUR", add_button="")
    prices, button = page.locator("[part=price]"), page.get_by_role("button").first
    expect(prices).to_have_text(["1.234,50 €"] * 5 + ["0,00 €"])
    expect(front.names.first).to_have_css("color", "rgb(1, 2, 3)")
    expect(prices.first).to_have_css("color", "rgb(7, 8, 9)")
    expect(button).to_have_css("font-family", "Georgia")
    expect(button).to_have_css("background-color", "rgb(4, 5, 6)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert (button.bounding_box()["height"] >= 44, button.bounding_box()["width"] > 100) == (True, True)
    with front.warning("euros"):
        front.set("currency", "euros")
    expect(prices).to_have_count(0)
    expect(front.names).to_have_count(6)


def test_the_preview_shows_every_kind_on_a_server_with_no_keys(page, sqlite_server):
    page.goto(f"{sqlite_server.http.base_url}/console/widget.html")
    expect(page.locator(ELEMENT).filter(has=page.locator("[part=card]"))).to_have_count(5)
    page.get_by_role("button", name="Add to cart").first.click()
    page.get_by_role("button", name="Remove Eggs").click()
    cart = page.locator("[kind=cart]").evaluate("element => element.items")
    assert (cart[0], len(cart), "eggs" in cart) == ("flour", 2, False)
