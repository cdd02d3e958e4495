"""Whatever the catalogue, rules and request, a list is allowed, full, and has the model's probabilities."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

TAGS = ["red", "Sale", "new"]
CATEGORIES = ["Baking", "fruit", "DRINKS", "Dairy and eggs", "Pantry"]


def draw_shop(rng, items):
    size, sold_out = rng.choice([1, 3, 40]), rng.choice([0, 0.2, 0.95])
    changes = {
        item: {
            "group": f"g{rng.randrange(len(items) // size)}" if size > 1 else None,
            "tags": tuple(tag for tag in TAGS if rng.random() < 0.3),
            "available": rng.random() >= sold_out,
            "cost": rng.choice([None, rng.uniform(0, 3)]),
        }
        for item in [*items, "unsold-1", "unsold-2"]
    }

    def selection():
        kind, among = rng.choice([("items", items), ("categories", CATEGORIES), ("tags", TAGS)])
        return {kind: rng.sample(among, rng.randint(1, min(len(among), 12)))}

    def rule():
        boost = {"action": "boost", "factor": rng.choice([0.001, 0.5, 3, 1_000])}
        action = rng.choice([boost, {"action": "hide"}, {"action": "pin", "position": rng.randint(1, 6)}])
        return (
            action
            | selection()
            | rng.choice([{}, {}, {"placements": ["Cart"]}, {"when_cart_has": selection()}])
        )

    return changes, {f"r{number}": rule() for number in range(rng.randrange(12))}


def draw_options(rng, items):
    options = {
        "exclude": rng.sample(items, 60),
        "categories": rng.sample(CATEGORIES, 3),
        "exclude_categories": rng.sample(CATEGORIES, 2),
        "tags": [rng.choice(TAGS).upper()],
        "min_price": 1.0,
        "max_price": 2.0,
        "variants": True,
        "variety": rng.choice([0.5, 1.0]),
        "placement": "cart",
    }
    return {"k": rng.choice([1, 5, 12, 150])} | {
        name: value for name, value in options.items() if rng.random() < 0.2
    }


def selects(selection, item, entry):
    def shared(name, own):
        return {text.lower() for text in selection.get(name, ())} & {text.lower() for text in own if text}

    return (
        item in selection.get("items", ())
        or shared("categories", [entry.category])
        or shared("tags", entry.tags)
    )


def applying(shop, rules, cart, options):
    return {
        name: rule
        for name, rule in rules.items()
        if ("placements" not in rule or "placement" in options)
        and (
            "when_cart_has" not in rule
            or any(selects(rule["when_cart_has"], i, shop.catalogue[i]) for i in cart)
        )
    }


def allowed(shop, rules, cart, options):
    """Each allowed item's group."""
    groups = {
        item: item if "variants" in options else entry.group or item for item, entry in shop.catalogue.items()
    }
    barred = [rule for rule in applying(shop, rules, cart, options).values() if rule["action"] == "hide"]
    barred += [{"items": options.get("exclude", ()), "categories": options.get("exclude_categories", ())}]
    needed = [{name: options[name]} for name in ("categories", "tags") if name in options]
    return {
        item: groups[item]
        for item, entry in shop.catalogue.items()
        if entry.available
        and groups[item] not in {groups[own] for own in cart}
        and not any(selects(selection, item, entry) for selection in barred)
        and all(selects(selection, item, entry) for selection in needed)
        and ("min_price" not in options or (entry.price or -1) >= options["min_price"])
        and ("max_price" not in options or (entry.price or 99) <= options["max_price"])
    }


@settings(max_examples=60)
@given(st.integers(0, 2**32))
def test_a_list_is_allowed_and_full_and_keeps_its_numbers(lists, seed):
    rng, items = random.Random(seed), sorted(lists.catalogue)
    changes, rules = draw_shop(rng, items)
    # With so few candidates, the grocer is to the shortlist what a large catalogue is.
    shop, plain = lists.under(rules, changes, spare=1), lists.under({}, changes)
    for _ in range(5):
        cart, options = rng.sample(items, rng.randint(1, 3)), draw_options(rng, items)
        rank_by = rng.choice(["probability", "probability", "lift", "revenue", "margin", "trend"])
        for given_items, number, found, everything in (
            (
                cart,
                "probability",
                shop.recommend(cart, rank_by=rank_by, **options),
                plain.recommend(cart, k=1_000, variants=True),
            ),
            (
                cart[:1],
                "similarity",
                shop.similar(cart[0], **options),
                plain.similar(cart[0], k=1_000, variants=True),
            ),
        ):
            groups = allowed(shop, rules, given_items, options)
            assert found.keys() <= groups.keys()
            assert (
                len({groups[item] for item in found})
                == len(found)
                == min(options["k"], len(set(groups.values())))
            )
            for item, entry in found.items():
                assert entry[number] == pytest.approx(everything[item][number], rel=1e-3)


@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_the_order_is_that_of_a_plain_reading_of_the_rules(lists, seed):
    rng, items = random.Random(seed), sorted(lists.catalogue)
    changes, rules = draw_shop(rng, items)
    shop, cart = lists.under(rules, changes, spare=5_000), rng.sample(items, 2)
    options = {name: value for name, value in draw_options(rng, items).items() if name != "variety"}
    least = rng.choice([0, 0.01])
    everything = lists.under({}, changes).recommend(cart, k=1_000, variants=True, min_probability=least)
    groups, active = allowed(shop, rules, cart, options), applying(shop, rules, cart, options)
    scores = {item: entry["probability"] for item, entry in everything.items() if item in groups}

    pinned, free = {}, 0
    for position, name in sorted(
        (rule["position"], name) for name, rule in active.items() if "position" in rule
    ):
        taken = {groups[item] for item in pinned.values()}
        targets = [
            i for i in scores if selects(active[name], i, shop.catalogue[i]) and groups[i] not in taken
        ]
        if targets and (place := max(position - 1, free)) < options["k"]:
            pinned[place], free = targets[0], place + 1
    for item in scores:
        for rule in active.values():
            scores[item] *= rule.get("factor", 1) if selects(rule, item, shop.catalogue[item]) else 1
    best = {groups[item]: None for item in pinned.values()}
    for item in sorted(scores, key=lambda item: -scores[item]):
        best.setdefault(groups[item], item)
    expected = list(filter(None, best.values()))
    for place, item in pinned.items():
        expected.insert(place, item)

    found = shop.recommend(cart, min_probability=least, **options)
    # Scores stand for items, since another batch may round two close ones the other way.
    assert [scores[item] for item in found] == pytest.approx(
        [scores[i] for i in expected[: options["k"]]], rel=1e-3
    )
