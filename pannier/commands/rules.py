"""`pannier rules`."""

from typing import Annotated, Any, Literal

import typer

from pannier.terminal import JsonFlag, echo, echo_stderr, open_shop, print_json, print_result, print_rows

rules = typer.Typer(
    help="List, set and delete the rules that boost, pin and hide items.", no_args_is_help=True
)
_KINDS = ("items", "categories", "tags")
Texts = list[str] | None


@rules.command("list")
def list_rules(as_json: JsonFlag = False) -> None:
    """List the rules, with what they name that the catalogue lacks."""
    from app.database.items import read_catalogue
    from app.serving.storefront.rules import describe_rules, read_rules

    with open_shop(create=False) as shop:
        found = describe_rules(
            read_rules(shop.database, shop.settings.timezone), read_catalogue(shop.database)
        )
    if as_json:
        print_json({"rules": found})
    elif found:
        rows = (
            (one["name"], _action(one), _named(one), _when(one), one["state"], _named(one, "unknown_"))
            for one in found
        )
        print_rows(("Name", "Action", "Targets", "When", "State", "Unknown"), rows)
    else:
        echo("No rules yet. Run `pannier rules set --help`.")


@rules.command("set")
def set_one(
    name: str,
    action: Annotated[Literal["boost", "pin", "hide"], typer.Option()],
    factor: Annotated[float | None, typer.Option(help="Of a boost. Under 1 it buries.")] = None,
    position: Annotated[int | None, typer.Option(help="Of a pin, from 1.")] = None,
    item: Annotated[Texts, typer.Option(help="A target, or a group of them. Repeat for more.")] = None,
    category: Annotated[Texts, typer.Option(help="Likewise, by category.")] = None,
    tag: Annotated[Texts, typer.Option(help="Likewise, by tag.")] = None,
    when_item: Annotated[Texts, typer.Option(help="Only for a cart that has this.")] = None,
    when_category: Annotated[Texts, typer.Option(help="Or an item of this category.")] = None,
    when_tag: Annotated[Texts, typer.Option(help="Or one with this tag.")] = None,
    placement: Annotated[Texts, typer.Option(help="Only for requests with this placement.")] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="TIME")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="A date includes that whole day.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make or replace a rule. Servers follow within two seconds."""
    from app.database.items import read_catalogue
    from app.serving.fields import validated
    from app.serving.storefront.rules import Rule, RuleName, describe_rules, set_rule

    fields = {"action": action, "factor": factor, "position": position, "from": start, "until": until}
    condition = _selection(when_item, when_category, when_tag) or None
    rule = validated(
        Rule,
        **fields,
        **_selection(item, category, tag),
        when_cart_has=condition,
        placements=placement or None,
    )
    validated(RuleName, name=name)
    with open_shop(create=False) as shop:
        stored = set_rule(shop.database, shop.settings.timezone, name, rule)
        [described] = describe_rules(stored, read_catalogue(shop.database))
    if (unknown := _named(described, "unknown_")) and not as_json:
        echo_stderr(f"The catalogue has no {unknown}. Check the spelling.")
    print_result(as_json, described, f"Rule {name} is set, and {described['state']}.")


@rules.command()
def delete(name: str, as_json: JsonFlag = False) -> None:
    """Delete a rule."""
    from app.database.rules import delete_rule

    with open_shop(create=False) as shop:
        delete_rule(shop.database, name)
    print_result(as_json, {"deleted": name}, f"Rule {name} is deleted.")


def _selection(*given: Texts) -> dict[str, Any]:
    return {kind: texts for kind, texts in zip(_KINDS, given, strict=True) if texts}


def _action(rule: dict[str, Any]) -> str:
    words = {"boost": "boost × {factor:g}", "pin": "pin at {position}", "hide": "hide"}
    return words[rule["action"]].format_map(rule)


def _named(fields: dict[str, Any], prefix: str = "") -> str:
    found = ((kind, fields.get(prefix + kind)) for kind in _KINDS)
    return "; ".join(
        f"{kind} {', '.join(texts[:5])}{', …' * (len(texts) > 5)}" for kind, texts in found if texts
    )


def _when(rule: dict[str, Any]) -> str:
    parts = {
        "cart has": _named(rule.get("when_cart_has", {})),
        "on": ", ".join(rule.get("placements", ())),
        "from": rule.get("from"),
        "until": rule.get("until"),
    }
    return "; ".join(f"{word} {text}" for word, text in parts.items() if text) or "always"
