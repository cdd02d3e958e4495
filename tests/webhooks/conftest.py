"""One live server on each database, emptied before each test. Nothing is trained."""

import base64
import hmac
import io
import json
from collections import Counter
from contextlib import ExitStack, closing
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from sqlalchemy import delete, select

from app.database.items import read_catalogue
from app.database.schema import counters, keys, metadata, transactions
from app.importer.options import FileOptions
from app.serving import importing
from app.serving.webhooks.deliveries import OWN_FAULT
from tests.support.ports import free_port
from tests.support.processes import Site, eventually

SECRETS = {"shopify": "s3cret", "woocommerce": "an&other"}
HEADERS = {
    "shopify": ("X-Shopify-Topic", "X-Shopify-Hmac-Sha256"),
    "woocommerce": ("X-WC-Webhook-Topic", "X-WC-Webhook-Signature"),
}
PROXY = {"Host": "recommend.shop.example", "X-Forwarded-For": "203.0.113.9"}
TIMEZONE = "Europe/Berlin"


class Server:
    """The one on SQLite has no keys, and the one on Postgres has one."""

    def __init__(self, site, process, database):
        self.site, self.process, self.database = site, process, database
        self.key = {"X-API-Key": site.env.get("PANNIER_API_KEY", "")}

    def post(self, topic, payload, secret=None, headers=()):
        """As its platform sends it, through a proxy."""
        platform = "shopify" if "/" in topic else "woocommerce"
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        signature = base64.b64encode(hmac.digest((secret or SECRETS[platform]).encode(), body, "sha256"))
        own = dict(zip(HEADERS[platform], (topic, signature), strict=True))
        return self.process.http.post(
            f"/webhooks/{platform}", content=body, headers=PROXY | own | dict(headers)
        )

    def send(self, topic, payload, **options):
        reply = self.post(topic, payload, **options)
        assert reply.is_success, reply.text
        assert reply.json()["cause"] != OWN_FAULT, self.process.log
        self.settle()
        return reply.json()

    def settle(self):
        """On a busy machine any delivery may be queued."""
        eventually(lambda: not any(self.site.folder.glob(".pannier/webhooks/*.json")))

    def play(self, *steps):
        """Each step is a topic with its payload, or an export's rows."""
        for step in steps:
            if isinstance(step, list):
                self.export(step)
            else:
                assert self.send(*step)["result"] in ("applied", "queued"), step

    def export(self, rows, **options):
        request, zone = importing.ImportRequest(**options), ZoneInfo(TIMEZONE)
        orders = importing.read_order_file(self.database, self._file(rows), request, zone, None)
        stored = importing.import_orders(self.database, orders, request, zone)["stored"]
        return {result: count["transactions"] for result, count in stored.items() if count["transactions"]}

    def list_items(self, rows):
        products = importing.read_item_file(self.database, self._file(rows), FileOptions())
        importing.import_items(self.database, products, "products.csv", dry_run=False)

    def _file(self, rows):
        pl.read_json(io.StringIO(json.dumps(rows))).write_csv(path := self.site.folder / "export.csv")
        return path

    def get(self, path):
        return self.process.http.get(path, headers=self.key)

    def orders(self):
        """Each one's shopper, status and quantities net of returns."""
        found = {}
        for row in self.database.fetch(select(transactions)):
            quantities = Counter()
            for line in json.loads(row.lines):
                quantities[line["item"]] += line["quantity"]
            found[row.transaction_id] = (
                row.shopper_id,
                row.status,
                {k: n for k, n in quantities.items() if n},
            )
        return found

    def items(self):
        return {
            item: (entry.name, entry.category, entry.price, entry.available)
            for item, entry in read_catalogue(self.database).items()
            if entry.listed
        }

    def details(self):
        return {
            item: (entry.group, entry.tags, entry.cost, entry.url, entry.image)
            for item, entry in read_catalogue(self.database).items()
        }

    def available(self):
        return {item for item, entry in read_catalogue(self.database).items() if entry.available}

    def counter(self, name):
        return self.database.fetch(select(counters.c.value).where(counters.c.name == name))[0].value

    def empty(self):
        with self.database.write() as connection:
            for table in set(metadata.sorted_tables) - {counters, keys}:
                connection.execute(delete(table))
        return self


@pytest.fixture(scope="session")
def webhook_servers(tmp_path_factory, postgres):
    settings = {f"PANNIER_{platform.upper()}_SECRET": secret for platform, secret in SECRETS.items()}
    on_postgres = {"PANNIER_DATABASE_URL": postgres.empty_database("webhooks"), "PANNIER_API_KEY": "admin"}
    with ExitStack() as stack:
        started = {}
        for name, own in (("sqlite", {}), ("postgres", on_postgres)):
            site = Site(tmp_path_factory.mktemp("webhooks"), PANNIER_TIMEZONE=TIMEZONE, **settings, **own)
            port = free_port()
            started[name] = (
                stack.enter_context(closing(site)),
                site.start("serve", "--port", port, "--no-jobs"),
                port,
            )
        yield {
            name: Server(site, process.connect(port), stack.enter_context(site.database()))
            for name, (site, process, port) in started.items()
        }


@pytest.fixture(params=["sqlite", "postgres"])
def server(request, webhook_servers):
    return webhook_servers[request.param].empty()


@pytest.fixture
def on_sqlite(webhook_servers):
    """For what does not depend on the database."""
    return webhook_servers["sqlite"].empty()


@pytest.fixture
def on_postgres(webhook_servers):
    return webhook_servers["postgres"].empty()
