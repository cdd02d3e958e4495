import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import torch

QUICK = "[generator]\nmax_steps = 20\n"


def load(shop, lines):
    lines.drop("status", strict=False).write_parquet("orders.parquet")
    assert shop.run("import", "orders.parquet").exit_code == 0


def train(shop, *words, exit_code=0):
    result = shop.run("train", *words, "--json")
    assert result.exit_code == exit_code, result.stdout + result.stderr
    return {outcome["model"]: outcome for outcome in json.loads(result.stdout)["models"]}


def manifest(shop, outcome):
    return json.loads(
        (
            shop.folder / ".pannier/artifacts" / outcome["model"] / outcome["version"] / "manifest.json"
        ).read_text()
    )


def orders(count, items, **columns):
    return pl.DataFrame({"transaction_id": np.arange(count), **columns}).join(
        pl.DataFrame({"item": items}), how="cross"
    )


@pytest.mark.parametrize(
    ("lines", "words", "reason"),
    [
        (orders(5, ["a", "b"]), (), "at least 20 purchases"),
        (orders(30, ["a", "b"]), ("--since", "2020-01-01"), "there are 0"),
        (orders(30, ["a"]), (), "Only one item"),
        (pl.DataFrame({"transaction_id": range(30), "item": list("abc") * 10}), (), "No purchase holds two"),
    ],
)
def test_too_little_data_is_explained(shop, lines, words, reason):
    load(shop, lines)
    outcomes = train(shop, *words, exit_code=1)
    assert [outcome["state"] for outcome in outcomes.values()] == ["skipped"] * 2
    assert reason in outcomes["baskets"]["reason"]


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({}, "shopper"),
        ({"shopper_id": list("xyz") * 10}, "date"),
        (
            {
                "shopper_id": list("xyz") * 10,
                "time": [datetime(2025, 1, 1) + timedelta(hours=n) for n in range(30)],
            },
            "Import older orders",
        ),
    ],
)
def test_the_other_model_trains_when_one_is_skipped(shop, columns, reason):
    load(shop, orders(30, ["a", "b"], **columns))
    (shop.folder / "quick.toml").write_text(QUICK)
    outcomes = train(shop, "--config", "quick.toml")
    assert (outcomes["baskets"]["state"], outcomes["shoppers"]["state"]) == ("active", "skipped")
    assert reason in outcomes["shoppers"]["reason"]
    assert manifest(shop, outcomes["baskets"])["config"]["generator"]["max_steps"] == 20


def test_a_table_with_one_label_value_is_explained(shop, visits):
    visits.with_columns(bought=True).write_csv("visits.csv")
    result = shop.run("train-table", "visits.csv", "--label", "bought", "--name", "visits")
    assert result.exit_code == 1
    assert "bought" in result.stdout + result.stderr


def test_a_seed_fixes_every_byte_and_the_manifest_says_what_was_done(shop, simulated):
    load(shop, simulated.lines.filter(pl.col("shopper_id").str.len_chars() <= 3))
    (shop.folder / "quick.toml").write_text(QUICK)
    first, same = (train(shop, "--seed", 5, "--config", "quick.toml") for _ in range(2))
    other = train(
        shop, "--seed", 6, "--name", "weekly", "--horizon-days", 7, "--until", "2024-11-30", "--no-activate"
    )
    for model in ("baskets", "shoppers"):
        assert manifest(shop, first[model])["files"] == manifest(shop, same[model])["files"]
    usual, weekly = manifest(shop, first["shoppers"]), manifest(shop, other.pop("weekly"))
    assert (weekly["seed"], weekly["config"]["horizon_days"], other) == (6, 7, {})
    assert weekly["data"]["fingerprint"] != usual["data"]["fingerprint"]
    assert usual["metrics"]["network"]["auc"] > usual["metrics"]["base_rate"]["auc"] == 0.5
    assert json.loads(shop.run("status", "--json").stdout)["models"]["weekly"] is None


def test_artifacts_hold_no_shopper_id(origin, simulated):
    stored = b"".join(path.read_bytes() for path in (origin.folder / ".pannier/artifacts").rglob("*.json"))
    assert not [shopper for shopper in simulated.shoppers["shopper_id"] if f'"{shopper}"'.encode() in stored]


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (("--name", "baskets"), "another --name"),
        (("--name", "../up"), "name"),
        (("--name", "x", "--only", "baskets"), "further shoppers model"),
        (("--horizon-days", 0), "horizon_days"),
        (("--since", "March"), "'March' is no time"),
        (("--since", "2025-02-01", "--until", "2025-01-01"), "Swap"),
        (("--config", "typo.toml"), "generator.max_step: Unknown field"),
        (("--config", "range.toml"), "generator.max_steps: Input should be greater than 0"),
        (("--config", "orders.parquet"), "not TOML"),
        pytest.param(
            ("--device", "cuda"),
            "no CUDA GPU",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="has a GPU"),
        ),
    ],
)
def test_a_wrong_option_is_named(shop, words, named):
    load(shop, orders(30, ["a", "b"]))
    (shop.folder / "typo.toml").write_text("[generator]\nmax_step = 5")
    (shop.folder / "range.toml").write_text("[generator]\nmax_steps = 0")
    result = shop.run("train", *words)
    assert (result.exit_code, named in result.stderr) == (1, True), result.stderr


def test_a_version_of_half_a_shop_is_rejected_with_its_own_exit_code(shop, simulated):
    load(shop, simulated.lines)
    good = train(shop, "--only", "shoppers")["shoppers"]["version"]
    shop.run("erase", *simulated.shoppers["shopper_id"][90:])
    outcome = train(shop, "--only", "shoppers", exit_code=3)["shoppers"]
    assert (outcome["state"], "Check that the import was whole" in outcome["reason"]) == ("rejected", True)
    listed = json.loads(shop.run("models", "list", "--json").stdout)["versions"]
    assert [(v["version"], v["active"]) for v in listed] == [(outcome["version"], False), (good, True)]
    assert "rejected" in shop.run("models", "show", "shoppers", outcome["version"]).stdout
    assert shop.run(*outcome["reason"].partition("pannier ")[2].split()).exit_code == 0
    assert good in shop.run("models", "rollback", "shoppers").stdout
    assert "Activate one by name" in shop.run("models", "rollback", "shoppers").stderr


def test_a_nightly_training_renews_named_horizons_with_their_own_options(shop, simulated):
    load(
        shop, simulated.lines.filter(pl.col("shopper_id").str.len_chars() <= 3).with_columns(item=pl.lit("a"))
    )
    (shop.folder / "quick.toml").write_text("propensity = { members = 2, history_steps = 60 }")
    quick = ("--config", "quick.toml")
    week = train(shop, "--name", "week", "--horizon-days", 7, "--since", "2024-07-01", *quick)["week"]
    train(shop, "--name", "backtest", "--until", "2024-11-01", *quick)
    renewed = train(shop, *quick)
    assert [(name, outcome["state"]) for name, outcome in renewed.items()][1:] == [
        ("shoppers", "active"),
        ("week", "active"),
    ]
    for fact in ("config", "data"):
        assert manifest(shop, renewed["week"])[fact] == manifest(shop, week)[fact]
    assert shop.run("worker", "--every", "24h", "--until-idle", "--only", "shoppers", *quick).exit_code == 0
    assert len(json.loads(shop.run("models", "list", "week", "--json").stdout)["versions"]) == 3


def test_a_model_that_learned_nothing_is_called_so_everywhere(shop, visits):
    visits.with_columns(pl.col("bought").shuffle(1)).head(300).write_csv("noise.csv")
    commands = [
        ("train-table", "noise.csv", "--label", "bought", "--name", "noise"),
        ("status",),
        ("models", "list"),
        ("models", "show", "noise"),
    ]
    for words in commands:
        assert "no better than guessing" in shop.run(*words).stdout, words
    shop.run("models", "report", "noise", "--out", "report.html")
    assert "no better than guessing" in (shop.folder / "report.html").read_text()
