"""A real browser, and a trained shop behind keys for it to visit."""

import os
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.trained import restored

ADMIN = "admin-secret"
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
_PATIENCE_MS = 60_000  # a guard against hanging, not a measurement


# Not for the whole session: Playwright keeps an event loop running, which other suites must not meet.
@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        reason = "Chromium is not installed"
        pytest.fail(reason) if os.environ.get("REQUIRE_BROWSER") else pytest.skip(reason)
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@pytest.fixture
def page(browser):
    """Fails its test on a script's error, a breach of a page's policy, or a request to another machine."""
    faults = []

    def logged(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def requested(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:", "file:")):
            faults.append(request.url)

    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(_PATIENCE_MS)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("console", logged)
        context.on("request", requested)
        yield context.new_page()
    assert not faults


@pytest.fixture(scope="session")
def storefront(tmp_path_factory):
    """Serves a folder from another origin than Pannier's."""
    folder = tmp_path_factory.mktemp("storefront")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="session")
def keyed(origin, tmp_path_factory):
    """Its server runs no jobs, and its client has the admin key."""
    with restored(origin, tmp_path_factory.mktemp("keyed"), PANNIER_API_KEY=ADMIN) as site:
        site.made = {scope: site.json("keys", "create", "--scope", scope) for scope in ("public", "read")}
        site.keys = {scope: made["key"] for scope, made in site.made.items()} | {"admin": ADMIN}
        site.http = site.serve().http
        site.http.headers["X-API-Key"] = ADMIN
        site.url = str(site.http.base_url)
        yield site


@pytest.fixture
def visit(page, keyed):
    """Opens a view of the console, and gives it a key."""

    def opened(view, scope="admin"):
        page.goto(f"{keyed.url}/#/{view}")
        page.get_by_label("API key").fill(keyed.keys[scope])
        page.keyboard.press("Enter")
        return page

    return opened
