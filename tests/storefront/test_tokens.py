import hmac
import time

import pytest

from app.core.errors import Forbidden
from app.serving.storefront.requests import RecommendRequest
from app.serving.storefront.tokens import check_public


def sign(shopper, seconds=60, secret="secret"):
    expiry = int(time.time()) + seconds
    return f"{expiry}.{hmac.new(secret.encode(), f'{expiry}.{shopper}'.encode(), 'sha256').hexdigest()}"


@pytest.mark.parametrize("shopper", ["c17", 17, "Ann@Example.com", " padded ", "1.2", "Zoe\u0308"])
def test_an_id_is_signed_as_it_is_sent(shopper):
    cart = RecommendRequest.model_validate(
        {"items": [], "shopper_id": shopper, "shopper_token": sign(shopper)}
    )
    check_public(cart, "secret")
    with pytest.raises(Forbidden, match="not for this"):
        check_public(cart, "another")


@pytest.mark.parametrize(
    ("fields", "secret", "cause"),
    [
        ({}, "secret", "without a shopper_token"),
        ({"shopper_token": sign("c18")}, "secret", "not for this"),
        ({"shopper_token": "9" + sign("c17")[1:]}, "secret", "not for this"),
        ({"shopper_token": sign("c17", -1)}, "secret", "expired"),
        ({"shopper_token": sign("c17", 10**12)}, "secret", "Unix seconds"),
        ({"shopper_token": "é"}, "secret", "Unix seconds"),
        ({"shopper_token": sign("c17", secret="")}, None, "Make a new one"),
        ({"shopper_id": None, "rank_by": "margin"}, "secret", "read key"),
    ],
    ids=range(8),
)
def test_what_a_public_key_may_not_ask(fields, secret, cause):
    with pytest.raises(Forbidden, match=cause):
        check_public(RecommendRequest.model_validate({"items": [], "shopper_id": "c17"} | fields), secret)


def test_the_signed_id_cannot_be_sent_apart_from_the_one_that_is_read():
    body = {"items": [], "shopper_id": "c18", "shopper_as_sent": "c17", "shopper_token": sign("c17")}
    with pytest.raises(ValueError, match="shopper_as_sent"):
        RecommendRequest.model_validate(body)


def test_every_field_may_be_sent_at_once_and_a_refusal_names_only_those():
    every = RecommendRequest(items=[]).model_dump()
    RecommendRequest.model_validate(every)
    with pytest.raises(ValueError, match=f"Send only {', '.join(every)} "):
        RecommendRequest.model_validate(dict.fromkeys(map(str, range(21))))
