"""Whatever a signed payload holds, it becomes an event, and no cause quotes it."""

import json
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from app.importer.webhooks.platform import Webhook
from app.importer.webhooks.platforms import PLATFORMS
from app.serving.webhooks.deliveries import Delivery
from tests.webhooks import shopify, woocommerce

PRIVATE = "private@example.com"
SAMPLES = [
    ("orders/updated", shopify.order(refunds=[shopify.refund(10)])),
    ("refunds/create", shopify.refund(10)),
    ("products/update", shopify.product(shopify.variant(11, "Large", "CND-L", 5))),
    ("inventory_levels/update", shopify.level(11, 0, 5)),
    ("inventory_items/update", shopify.inventory_item(11, "2.50", 5)),
    ("customers/redact", {"customer": {"id": 1, "email": shopify.EMAIL}, "orders_to_redact": [2]}),
    ("order.updated", woocommerce.order(refunds=[{"total": "-1"}])),
    ("product.updated", woocommerce.variation(13, "Pot - Red", "POT-R")),
]
ODD = [None, True, 0, -1, 1e-7, 1e300, 10**30, float("nan"), "", " ", "\0", "\ud800", "x" * 2_000, PRIVATE]
ODD += ["1-Mar", "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59", [], [None], {}, {PRIVATE: PRIVATE}]


def places(value):
    """Each container within it, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


@st.composite
def spoiled(draw):
    topic, payload = draw(st.sampled_from(SAMPLES))
    payload = json.loads(json.dumps(payload))
    for container, key in draw(st.lists(st.sampled_from(places(payload)), min_size=1, max_size=2)):
        container[key] = draw(st.sampled_from(ODD))
    return topic, json.dumps(payload).encode()


@settings(max_examples=200)
@given(spoiled())
def test_a_payload_becomes_an_event_that_survives_the_queue(case):
    topic, body = case
    name = "shopify" if "/" in topic else "woocommerce"
    webhook = Webhook({PLATFORMS[name].topic_header: topic}, body, 1, ZoneInfo("UTC"))
    delivery = Delivery(platform=name, received_us=1, event=PLATFORMS[name].read(webhook))
    assert Delivery.model_validate_json(delivery.model_dump_json()) == delivery
    assert PRIVATE not in (getattr(delivery.event, "cause", None) or "")


def test_the_server_acknowledges_it(on_postgres):
    @settings(max_examples=15)
    @given(spoiled())
    def check(case):
        assert PRIVATE not in (on_postgres.send(*case)["cause"] or "")

    check()
