"""A refresh follows the orders under the networks that were trained."""

import json

import numpy as np
import polars as pl
import pytest

from app.baskets.recommender.features import CONFIDENCE, EASE, ITEM_FEATURES, LIFT, RECENT
from app.database.versions import read_versions
from app.serving.similar import similar
from app.serving.storefront.requests import SimilarRequest
from app.serving.synthetic import Generation, GenerationRequest
from training import refreshing


def graph_of(trading):
    bundle, _ = trading.shop.artifacts.load("baskets", trading.model().version)
    return bundle.parts["recommender"].parts["evidence"].arrays


def generated(trading, **options):
    generation = Generation(trading.model(), GenerationRequest(seed=1, **options), None)
    return next(generation.lines(200, True, lambda *_: None)).rows()


def folders(trading):
    return {path.name for path in (trading.cli.folder / ".pannier/artifacts/baskets").iterdir()}


def test_with_no_new_orders_it_counts_what_the_training_did(trading):
    before, answer, trained = graph_of(trading), trading.ask(["flour"]), trading.model().version
    trading.run("refresh")
    assert (trading.model().version != trained, trading.model().training) == (True, trained)
    for name, array in graph_of(trading).items():
        np.testing.assert_allclose(array, before[name], rtol=1e-4, atol=1e-7, err_msg=name)
    assert trading.ask(["flour"]) == pytest.approx(answer, rel=1e-3)
    refresh, training = json.loads(trading.run("models", "list", "baskets", "--json"))["versions"]
    assert (refresh["metrics"], refresh["created"]) == (training["metrics"], training["created"])
    assert trading.shop.artifacts.report("baskets", refresh["version"])


def test_a_new_item_joins_with_its_sales_and_the_generator_keeps_its_own(trading):
    baskets = generated(trading, containing=["spaghetti"])
    trading.order("n", ["flour", "aniseed"], 100)
    assert "aniseed" not in trading.ask(["flour"])
    trading.run("refresh")
    assert "aniseed" in trading.ask(["flour"], public=True)
    assert next(iter(trading.ask(["aniseed"]))) == "flour"
    assert generated(trading, containing=["spaghetti"]) == baskets


def test_cancelled_undone_and_erased_orders_drop_out(trading):
    before = trading.ask(["flour"], k=30)
    trading.order("c", ["flour", "aniseed"], 20)
    trading.order("e", ["flour", "For Ann, 12 High Street"])
    rows = "".join(
        f"u{n},u{n},{trading.now.isoformat()},{item}\n" for n in range(20) for item in ("flour", "mace")
    )
    (trading.cli.folder / "more.csv").write_text(f"transaction_id,shopper_id,time,item\n{rows}")
    trading.run("import", "more.csv")
    trading.run("refresh")
    assert {"aniseed", "mace"} <= trading.ask(["flour"], k=30).keys()

    trading.order("c", ["flour", "aniseed"], 20, cancelled=True)
    trading.run("imports", "undo")
    trading.run("erase", "e0")
    trading.run("refresh")
    assert trading.ask(["flour"], k=30) == pytest.approx(before, rel=1e-3)
    stored = (trading.cli.folder / ".pannier/artifacts").rglob("*.json")
    assert not [path for path in stored if "High Street" in path.read_text()]
    assert len(folders(trading)) == 2


def test_an_item_whose_orders_are_all_gone_is_no_longer_generated(trading, simulated):
    assert "spaghetti" in {row[1] for row in generated(trading)}
    simulated.lines.filter(item="spaghetti").with_columns(status=pl.lit("cancelled")).write_parquet(
        "off.parquet"
    )
    trading.run("import", "off.parquet", "--replace")
    trading.run("refresh")
    assert not {"spaghetti", ""} & {row[1] for row in generated(trading)}


def test_one_shopper_cannot_steer_it_and_a_rare_item_stays_private(trading):
    rare = list(trading.ask(["flour"], k=200))[-1]
    trading.order("f", ["flour", rare], 300, shopper_id="flooder")
    trading.order("r", ["flour", "aniseed"], 2)
    trading.run("refresh")
    assert rare not in trading.ask(["flour"])
    assert "aniseed" in trading.ask(["flour"], k=1_000)
    assert "aniseed" not in trading.ask(["flour"], k=1_000, public=True)
    assert trading.ask(["aniseed"], public=True) == trading.ask(["no such item"], public=True)


def test_a_riser_leads_the_trend_and_a_second_sale_does_not(trading):
    riser = list(trading.ask(k=200))[150]
    trading.order("once", ["mace"], time="2024-12-01T12:00:00Z")
    trading.order("twice", ["mace"], 2)
    trading.order("r", [riser], 30)
    trading.run("refresh")
    for public in (False, True):
        risers = list(trading.ask(rank_by="trend", public=public))
        assert (risers[0], len(risers), "mace" in risers) == (riser, 10, False)
    assert list(trading.ask([riser], rank_by="trend", k=9)) == risers[1:]
    assert list(trading.ask(rank_by="trend", candidates=["mace", riser])) == [riser, "mace"]
    assert trading.ask(rank_by="trend")[riser] == pytest.approx(trading.ask(k=1_000)[riser], rel=1e-4)


def test_a_refresh_that_fails_or_is_overtaken_leaves_nothing(trading, monkeypatch):
    before, refreshed = folders(trading), refreshing.refreshed

    def spoiled(*given):
        return refreshed(*given).plus(arrays={"odd": np.array([np.nan])})

    def overtaken(*given):
        trading.run("models", "activate", "baskets", *before)
        return refreshed(*given)

    monkeypatch.setattr(refreshing, "refreshed", spoiled)
    failed = trading.cli.run("refresh")
    assert (failed.exit_code, "not finite" in failed.stderr) == (1, True)
    monkeypatch.setattr(refreshing, "refreshed", overtaken)
    assert "skipped" in trading.run("refresh")
    assert folders(trading) == {trading.model().version} == before
    assert len(read_versions(trading.shop.database, "baskets")) == 1


def test_a_large_shop_sums_its_older_orders_once_until_one_of_them_changes(trading, simulated, monkeypatch):
    trading.order("n", ["flour", "aniseed"], 40)
    trading.run("refresh")
    whole, answer, sums = graph_of(trading), trading.ask(["flour"]), []
    sum_older = refreshing.sum_older
    monkeypatch.setattr(refreshing, "NEWEST", 600)
    monkeypatch.setattr(refreshing, "sum_older", lambda *given: sums.append(1) or sum_older(*given))
    trading.run("refresh")
    split = graph_of(trading)

    def pairs(graph, column):
        table = np.zeros((len(graph["traits"]),) * 2)
        table[np.repeat(np.arange(len(table)), np.diff(graph["starts"])), graph["neighbours"]] = graph[
            "links"
        ][:, column]
        return table

    for column in (CONFIDENCE, RECENT, LIFT, EASE):
        assert np.corrcoef(pairs(whole, column).ravel(), pairs(split, column).ravel())[0, 1] > 0.97
    for name in ("rate", "rate_30", "rate_7", "small_rate", "price"):
        column = ITEM_FEATURES.index(name)
        assert split["traits"][:, column] == pytest.approx(whole["traits"][:, column], rel=0.1, abs=2e-3), (
            name
        )
    assert trading.ask(["flour"], candidates=list(answer)) == pytest.approx(answer, rel=0.2)

    trading.order("n", ["flour", "aniseed"], 40, cancelled=True)
    trading.run("refresh")
    assert (len(sums), "aniseed" in trading.ask(["flour"])) == (1, False)
    trading.run("erase", simulated.lines["shopper_id"].drop_nulls()[0])
    trading.run("refresh")
    assert len(sums) == 2


def test_with_nothing_trained_it_says_what_to_do(shop):
    shop.run("keys", "create")
    refused = shop.run("refresh")
    assert (refused.exit_code, "pannier train" in refused.stderr) == (1, True)


def test_a_refresh_renews_prices_and_keeps_substitutes_under_the_new_codes(trading):
    def likeness():
        request = SimilarRequest(item="flour", candidates=["yeast", "shampoo", "milk"])
        return {entry["item"]: entry["similarity"] for entry in similar(trading.model(), request)["similar"]}

    before = likeness()
    trading.order("p", [{"item": "A1", "price": 77.5}, "bread"], count=3)
    trading.run("refresh")
    assert list(trading.ask(public=True, min_price=77.5)) == ["A1"]
    assert likeness() == pytest.approx(before, abs=0.002)
