"""What Pannier needs to know of a platform that sends webhooks."""

import base64
import hmac
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from app.core.errors import describe_errors
from app.core.products import Cells
from app.importer.webhooks.events import Event, Skipped

_TOPIC = re.compile(r"[\w./-]{1,80}", re.ASCII)


class Webhook(NamedTuple):
    headers: Mapping[str, str]
    """With their names in lower case."""
    body: bytes
    received_us: int
    timezone: ZoneInfo


@dataclass(frozen=True)
class Platform:
    signature_header: str
    topic_header: str
    topics: Mapping[str, Callable[[Webhook], Event]]
    product_row: Callable[[Cells, Cells, float | None], Cells]
    """From a product's cells, its parent's and its tracked stock, to its row of a product list."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Roles' headers until an export shows others, where the profile would not choose the usual ones."""
    synonyms: Mapping[str, str] = field(default_factory=dict)
    """From the headers of the platform's other exports to those of the rows that its events have."""
    test_header: str | None = None
    ping: bytes | None = None
    """The pattern of an unsigned body with which the platform tries a new address."""

    def is_signed(self, webhook: Webhook, secret: bytes) -> bool:
        expected = base64.b64encode(hmac.digest(secret, webhook.body, "sha256"))
        return hmac.compare_digest(expected, webhook.headers.get(self.signature_header, "").encode())

    def is_ping(self, webhook: Webhook) -> bool:
        return self.ping is not None and re.fullmatch(self.ping, webhook.body) is not None

    def read(self, webhook: Webhook) -> Event:
        topic = webhook.headers.get(self.topic_header, "")
        if not _TOPIC.fullmatch(topic):
            return Skipped(
                kind="unreadable", cause=f"It has no topic. A proxy must pass on {self.topic_header}."
            )
        if self.test_header and webhook.headers.get(self.test_header, "").lower() == "true":
            return Skipped(kind="test")
        if topic not in self.topics:
            return Skipped(kind="ignored", cause=f"Pannier has no use for {topic}.")
        try:
            return self.topics[topic](webhook)
        except ValidationError as invalid:
            return Skipped(kind="unreadable", cause=f"{topic}: {describe_errors(invalid.errors())}")
