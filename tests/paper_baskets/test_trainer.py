import json

import numpy as np
import polars as pl
import pytest

from app.baskets.paper.chain import ChainGenerator
from app.database.bulk import training_data_from_lines
from training.baskets.config import PaperBasketsConfig
from training.baskets.paper.trainer import train_paper
from training.run import Run

BRIEF = PaperBasketsConfig(hidden_sizes=(4,), steps=5, folds=2)


def shop(rows):
    lines = [(str(number), item) for number, row in enumerate(rows) for item in row]
    return training_data_from_lines(pl.DataFrame(lines, ["transaction_id", "item"], orient="row"))


def test_it_ranks_better_than_popularity(trained):
    assert trained.metrics["anonymous"]["ndcg"]["low"] > 1.3 * trained.metrics["popularity"]["ndcg"]["high"]
    assert "popularity" in trained.summary[0]


def test_cross_validation_rejects_a_layer_too_narrow_for_the_meals(trained):
    narrow, wide = trained.metrics["cross_validation"]
    assert max(wide["by_fold"]) < min(narrow["by_fold"])
    assert trained.metrics["hidden"] == trained.bundle.arrays["encoder"].shape[1] == 200
    assert trained.metrics["confusion"]["threshold"] == wide["threshold"]


def test_the_roc_finds_removed_items_and_the_loss_falls(trained):
    # The supports alone find 0.28 of them at this false positive rate.
    assert any(point["removed_tpr"] > 0.38 and point["fpr"] < 0.02 for point in trained.metrics["roc"])
    first, *_, last = trained.metrics["learning_curve"]
    assert (first["step"], last["step"]) == (1, 2_000)
    assert last["held_out_loss"] < first["held_out_loss"] / 3


def test_the_version_sets_its_generated_baskets_beside_real_ones(trained, baskets):
    real, generated = (trained.metrics["chain"][name] for name in ("real", "generated"))
    assert real["mean_size"] == pytest.approx(len(baskets.items) / len(baskets))
    assert generated["mean_size"] == pytest.approx(real["mean_size"], rel=0.3)
    assert generated["shares"] != real["shares"]
    assert generated["shares"]["eggs"] == pytest.approx(real["shares"]["eggs"], rel=0.5)


def test_the_seed_fixes_the_result():
    sales = shop(["ab", "bc", "abc", "d"] * 10)
    first, again, other = (train_paper(sales, BRIEF, Run(seed)) for seed in (1, 1, 2))
    assert first.metrics == again.metrics
    assert np.array_equal(first.bundle.arrays["decoder"], again.bundle.arrays["decoder"])
    assert not np.array_equal(first.bundle.arrays["decoder"], other.bundle.arrays["decoder"])


def test_the_newest_purchases_are_kept_from_selection_but_reach_the_final_fit():
    one, other = (train_paper(shop(["ab", "cd"] * 9 + [last] * 2), BRIEF, Run()) for last in ("ac", "bd"))
    assert one.metrics["cross_validation"] == other.metrics["cross_validation"]
    assert one.bundle.arrays["support"] == pytest.approx([0.55, 0.45, 0.55, 0.45])


@pytest.mark.parametrize(
    "rows",
    [["ab"] * 20, ["ab"] + ["a"] * 19, ["a"] * 19 + ["bc"]],
    ids=["every item in every basket", "single items", "new items at the end"],
)
def test_the_least_data_gives_a_usable_version(rows):
    trained = train_paper(shop(rows), BRIEF, Run())
    assert json.loads(json.dumps(trained.metrics, allow_nan=False)) == trained.metrics
    assert all(np.isfinite(array).all() for array in trained.bundle.arrays.values())
    starts, _ = ChainGenerator(trained.bundle).generate(5, np.random.default_rng(0), np.array([], int), None)
    assert np.diff(starts).all()
