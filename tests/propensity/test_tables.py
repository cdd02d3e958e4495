"""A labelled table needs no preparation, and its faults are named."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from app.core.errors import BadInput, NotEnoughData
from app.propensity.tables import TableScorer
from tests.propensity.shops import QUICK, visits_table
from training.propensity.config import PaperPropensityConfig
from training.propensity.tables import examples_of, read_labels, train_table
from training.run import Run

ROW = {
    "page value": 900.0,
    "age": 45,
    "income": 3_000,
    "channel": "mail",
    "member": True,
    "joined": "2023-10-01",
    "noise": 0.0,
}


def texts(values):
    return np.array(list(values), object)


def test_it_comes_close_to_the_true_chances(table_scorer):
    columns, truth = visits_table(4_000, seed=1)
    bought, scores = columns["bought"] == "yes", table_scorer.score_columns(columns).probabilities
    assert roc_auc_score(bought, scores) > roc_auc_score(bought, truth) - 0.015
    assert scores.mean() / truth.mean() == pytest.approx(1, abs=0.05)


def test_a_row_scores_the_same_alone_in_a_batch_and_in_columns(table_scorer):
    columns, _ = visits_table(600, seed=2)
    rows = [{name: values.item(row) for name, values in columns.items()} for row in range(600)]
    together = table_scorer.score_rows(rows).probabilities.tolist()
    assert together == table_scorer.score_columns(columns).probabilities.tolist()
    assert together == [table_scorer.score_rows([row]).probabilities[0] for row in rows]


@pytest.mark.parametrize(
    "same",
    [
        {"member": "TRUE"},
        {"member": 1},
        {"member": "yes"},
        {"age": "45.0"},
        {"channel": " Mail"},
        {"joined": "2023-10-01T02:00:00+02:00"},
        {"bought": "no", "note": "ignored"},
    ],
)
def test_other_spellings_score_the_same(table_scorer, same):
    table_scorer.check(ROW | same)
    plain, other = table_scorer.score_rows([ROW, ROW | same]).probabilities
    assert plain == other


def test_unseen_missing_and_extreme_values_are_accepted(table_scorer):
    modest = ROW | {"page value": 1.0}
    rows = [modest | {"channel": channel} for channel in ("mail", "pigeon", "ads")]
    rows += [
        dict.fromkeys(ROW),
        ROW | {"page value": 1e308, "age": -1e308, "joined": "9999-12-31T23:59:59.9"},
    ]
    mail, unseen, ads, empty, extreme = table_scorer.score_rows(rows, explain=True).probabilities
    assert mail > unseen > ads
    assert 0 < empty < extreme < 1


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({name: value for name, value in ROW.items() if name != "age"}, "needs the feature 'age'"),
        (ROW | {"agee": 1}, "no feature 'agee'"),
        (ROW | {"age": "old"}, "'age' must be a number"),
        (ROW | {"age": True}, "'age' must be a number"),
        (ROW | {"member": "perhaps"}, "'member' must be true or false"),
        (ROW | {"joined": 3}, "'joined' must be a date"),
    ],
)
def test_a_bad_row_is_named(table_scorer, row, words):
    with pytest.raises(BadInput, match=words):
        table_scorer.check(row)


def test_reasons_are_in_the_users_terms(table_scorer):
    row = ROW | {"age": 79, "page value": 12.3456, "channel": "ads", "noise": 1.5}
    reasons = table_scorer.score_rows([row], explain=True).because[0]
    assert {(reason.feature, reason.value, reason.effect > 0) for reason in reasons[:3]} >= {
        ("page value", 12.3456, True),
        ("age", 79, False),
    }
    sizes = [abs(reason.effect) for reason in reasons]
    assert sizes == sorted(sizes, reverse=True)


def test_the_keenest_segment_is_told_by_the_strongest_column(table_model):
    keenest = table_model.metrics["segments"][0]
    assert "high page value" in keenest["description"]
    assert keenest["purchase_rate"] > 2 * table_model.metrics["segments"][-1]["purchase_rate"]


@pytest.mark.parametrize("signal", [0, 1.5])
def test_a_small_wide_table_with_rare_positives_does_not_overfit(signal):
    rng = np.random.default_rng(3)
    values = rng.normal(size=(120, 5_400))
    bought = rng.random(5_400) < expit(-3.3 + signal * values[0])
    seen = {f"x{index}": column[:400] for index, column in enumerate(values)}
    trained = train_table(seen | {"y": bought[:400].astype(float)}, "y", None, (), QUICK, Run())
    unseen = {f"x{index}": column[400:] for index, column in enumerate(values)}
    loss = log_loss(bought[400:], TableScorer(trained.bundle).score_columns(unseen).probabilities)
    guessing = log_loss(bought[400:], np.full(5_000, bought[:400].mean()))
    assert loss < guessing * (0.93 if signal else 1.02)


def test_a_sharp_step_in_a_thin_part_of_a_large_table_is_found():
    rng = np.random.default_rng(0)
    price = rng.uniform(0, 100, 12_000).round(1)
    bought = rng.random(12_000) < np.where((price > 51) & (price < 53), 0.9, 0.2)
    trained = train_table({"price": price, "y": bought.astype(float)}, "y", None, (), QUICK, Run())
    below, inside, above = TableScorer(trained.bundle).score_columns({"price": np.r_[50.0, 52, 54]})[0]
    assert inside > 0.7 > 0.3 > max(below, above)


def test_ids_and_constants_are_left_out_but_amounts_are_not():
    rng = np.random.default_rng(0)
    columns = visits_table(300)[0] | {
        "row": rng.permutation(400)[:300].astype(float),
        "email": texts(f"{number}@example.com" for number in range(300)),
        "customerID": rng.integers(10**9, size=300).astype(float),
        "country": texts(["NL"] * 300),
        "empty": np.full(300, np.nan),
        "cents": rng.integers(10**7, size=300).astype(float),
        "region_id": rng.integers(9, size=300).astype(float),
    }
    trained = train_table(columns, "bought", None, (), QUICK, Run())
    reasons = dict.fromkeys(("row", "email", "customerID"), "id-like") | dict.fromkeys(
        ("country", "empty"), "constant"
    )
    assert trained.metrics["left_out"] == reasons
    assert all(any(name in sentence for sentence in trained.summary) for name in reasons)
    scorer = TableScorer(trained.bundle)
    assert {"cents", "region_id", "joined"} <= set(scorer.features)
    scorer.check({name: values.item(0) for name, values in columns.items()})


@pytest.mark.parametrize(
    "leak",
    [
        lambda bought, amounts: bought * amounts,
        lambda bought, amounts: np.where(bought, amounts, np.nan),
        lambda bought, amounts: np.where(bought, 50, amounts + 100 * (amounts > 25)),
        lambda bought, amounts: np.where(bought, "paid", "left").astype(object),
        lambda bought, amounts: (bought ^ (amounts < 1.3)).astype(float),
    ],
)
def test_a_column_that_gives_the_label_away_stops_training(leak):
    columns, _ = visits_table(800)
    bought = columns.pop("bought") == "yes"
    columns["order total"] = leak(bought, np.random.default_rng(0).uniform(1, 49, 800))
    with pytest.raises(BadInput, match=r"--ignore 'order total'.*--keep 'order total'"):
        examples_of(columns, bought, (), Run())
    assert examples_of(columns, bought, ["order total"], Run())[0].columns[-1].name == "order total"


@pytest.mark.parametrize(
    ("values", "positive", "expected"),
    [
        (texts(["Yes", "no", None, "YES"]), None, [True, False, True]),
        (texts(["true", "false"]), None, [True, False]),
        (np.array([0, np.nan, 1]), None, [False, True]),
        (np.array([1.0, 2, 3]), "2", [False, True, False]),
        (texts(["won", "lost", "open"]), "WON", [True, False, False]),
        (texts(["true", "false"]), "False", [False, True]),
    ],
)
def test_the_label_is_read(values, positive, expected):
    assert read_labels(values, "y", positive)[1].tolist() == expected


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"y": texts(["won", "lost"] * 20)}, BadInput, "--positive VALUE"),
        ({"y": np.tile([1.0, 2], 20)}, BadInput, "--positive VALUE"),
        ({"y": texts(["yes", "no", "maybe", "no"] * 10)}, BadInput, "--positive VALUE"),
        ({"y": np.ones(40)}, NotEnoughData, "only the value '1'"),
        ({"y": np.r_[1, 1, np.zeros(38)]}, NotEnoughData, "2 positive"),
        ({"x": np.ones(40)}, NotEnoughData, "no column to learn from"),
        (dict.fromkeys(map(str, range(1_000)), np.ones(40)), BadInput, "Keep at most"),
    ],
)
def test_an_unusable_table_is_refused(change, error, words):
    columns = {"x": np.arange(40) % 7.0, "y": np.arange(40) % 2.0} | change
    with pytest.raises(error, match=words):
        train_table(columns, "y", None, (), QUICK, Run())


@pytest.mark.parametrize("config", [replace(QUICK, table_steps=30), PaperPropensityConfig(epochs=2)])
@pytest.mark.parametrize("rows", [24, 500])
def test_a_seed_fixes_the_result(config, rows):
    columns, _ = visits_table(rows)
    runs = [train_table(columns, "bought", None, (), config, Run(seed)) for seed in (5, 5, 6)]
    first, again, other = (TableScorer(run.bundle).score_columns(columns)[0].tolist() for run in runs)
    assert first == again != other
    assert json.dumps(runs[0].metrics, allow_nan=False) == json.dumps(runs[1].metrics)
