"""A change of stock or price reaches a loaded model without building it again."""

import random

import pytest

from app.database.items import delete_item, read_catalogue, set_items
from app.serving import registry
from app.serving.registry import Registry


def test_a_stock_change_reads_one_item_and_builds_nothing(trading, monkeypatch):
    model, read = trading.model(), []
    best = next(iter(trading.ask(public=True)))
    monkeypatch.setattr(
        registry, "read_catalogue", lambda *given: read.append(read_catalogue(*given)) or read[-1]
    )
    for available in (False, True):
        set_items(trading.shop.database, [{"item": best, "available": available, "price": 9.0}])
        for public in (False, True):
            answer = trading.ask(public=public)
            assert (best in answer, len(answer)) == (available, 10)
    assert trading.model() is model
    assert [list(changed) for changed in read] == [[best]] * 2


def test_after_any_changes_it_offers_what_a_new_server_would(trading):
    trading.order("r", ["flour", "aniseed"])
    trading.run("refresh")
    rng, database = random.Random(0), trading.shop.database
    items = ["aniseed", "rye flour", "eggs", "butter"]
    fields = [{"available": flag} for flag in (True, False, None)] + [
        {"recommendable": flag} for flag in (True, False)
    ]
    fields += [{"name": "Flour, rye"}, {"category": "Baking"}, {"price": 2.0}]

    def answers():
        asked = ({}, {"categories": ["Baking"]})
        return [
            trading.ask(["flour"], public, k=1_000, **options)
            for public in (False, True)
            for options in asked
        ]

    for _ in range(40):
        set_items(database, [{"item": (item := rng.choice(items)), **rng.choice(fields)}])
        if item == "rye flour" and rng.random() < 0.2:
            delete_item(database, item)
        running, found = trading.registry, answers()
        trading.registry = Registry(trading.shop)
        for one, fresh in zip(found, answers(), strict=True):
            assert one == pytest.approx(fresh, abs=0.01)
        assert running.snapshot.catalogue == trading.registry.snapshot.catalogue
        trading.registry = running


def test_an_undone_product_list_reaches_a_running_server(trading):
    best = next(iter(trading.ask()))
    (trading.cli.folder / "stock.csv").write_text(f"item,available\n{best},no\n")
    trading.run("import-items", "stock.csv")
    assert best not in trading.ask()
    trading.run("imports", "undo")
    assert best in trading.ask()
