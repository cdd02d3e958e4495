"""A merchandiser's rules."""

from typing import Annotated

from fastapi import APIRouter, Response

from app.api.common import ServiceDep, examples, reply
from app.api.routing import MIB, Scope, access
from app.api.schemas import Rules, StoredRule
from app.database.rules import delete_rule
from app.serving.fields import Name
from app.serving.storefront.rules import Rule, describe_rules, read_rules, set_rule

router = APIRouter(tags=["Rules"])
_EXAMPLES = examples(
    boost={"action": "boost", "factor": 3, "tags": ["clearance"], "placements": ["cart"]},
    pin={"action": "pin", "position": 2, "items": ["kefir"]},
    hide={"action": "hide", "tags": ["meat"], "when_cart_has": {"items": ["tofu"]}},
)


@router.get("/rules", response_model=Rules)
@access(Scope.read)
async def list_rules(shop: ServiceDep) -> Response:
    """All of them, by name."""
    rule_set = await shop.read(read_rules, shop.database, shop.settings.timezone)
    return reply({"rules": await shop.compute(describe_rules, rule_set, shop.registry.snapshot.catalogue)})


@router.put("/rules/{name}", response_model=StoredRule)
@access(Scope.write, MIB)
async def put_rule(shop: ServiceDep, name: Name, rule: Annotated[Rule, _EXAMPLES]) -> Response:
    """Make or replace a rule. This process follows at once, and every other within two seconds."""
    stored = await shop.write_and_reload(set_rule, shop.database, shop.settings.timezone, name, rule)
    return reply((await shop.compute(describe_rules, stored, shop.registry.snapshot.catalogue))[0])


@router.delete("/rules/{name}", status_code=204)
@access(Scope.write)
async def remove_rule(shop: ServiceDep, name: Name) -> None:
    """Delete a rule."""
    await shop.write_and_reload(delete_rule, shop.database, name)
