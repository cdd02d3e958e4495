"""Shopper tokens, by which a shop's server lets a page with a public key ask about one shopper."""

import hmac
import re
import time

from app.core.errors import Forbidden
from app.serving.storefront.requests import RecommendRequest

_TOKEN = re.compile(r"([0-9]{1,10})\.([0-9a-fA-F]{64})")


def check_public(cart: RecommendRequest, signing_secret: str | None) -> None:
    """Refuse what a public key may not ask."""
    if cart.rank_by == "margin":
        raise Forbidden("Ranking by margin would betray costs, so it needs a read key. Boost a tag instead.")
    if cart.shopper_id is None:
        return
    if cart.shopper_token is None:
        raise Forbidden(
            "A public key cannot ask about a shopper without a shopper_token. "
            "Send one, drop shopper_id, or use a read key."
        )
    if signing_secret is None:
        raise Forbidden(
            "This key has no signing secret. Make a new one with `pannier keys create --scope public`."
        )
    if not (token := _TOKEN.fullmatch(cart.shopper_token)):
        raise Forbidden(
            "A shopper_token is an expiry in Unix seconds, a full stop, and an HMAC-SHA256 in hex."
        )
    expiry, signature = token.groups()
    expected = hmac.digest(signing_secret.encode(), f"{expiry}.{cart.shopper_as_sent}".encode(), "sha256")
    if not hmac.compare_digest(expected, bytes.fromhex(signature)):
        raise Forbidden(
            "The shopper_token is not for this shopper_id and key. "
            "Sign EXPIRY.SHOPPER_ID with the key's signing secret, with the id just as it is sent."
        )
    if int(expiry) < time.time():
        raise Forbidden("The shopper_token has expired. Sign a new one.")
