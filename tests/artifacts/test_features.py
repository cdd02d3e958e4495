"""A version names its features, and compiled code is never older than the source."""

import numpy as np
import pytest
import torch

from app.artifacts.repository import Artifacts
from app.baskets.recommender.network import Ranker
from app.core.baskets import one_purchase
from app.core.errors import Unavailable
from app.core.jit import source_digest
from app.propensity import shoppers
from app.propensity.shoppers import ShopperScorer

PER_FEATURE = ("first.weight", "scale", "centre", "floor", "ceiling")


def load(origin, model):
    return Artifacts(None, origin.folder / ".pannier").load(model, origin.active(model))[0]


def with_features(ranker, order):
    names = [ranker.values["features"][position] for position in order]
    arrays = {name: ranker.arrays[name][..., order] for name in PER_FEATURE}
    return ranker.plus(arrays=arrays, values={"features": names})


@pytest.fixture
def ranker(origin):
    return load(origin, "baskets").parts["recommender"].parts["head"]


def test_a_ranker_whose_features_came_in_another_order_scores_the_same(ranker):
    count = len(ranker.values["features"])
    rows = torch.rand(20, count, generator=torch.Generator().manual_seed(0))
    shuffled = with_features(ranker, np.random.default_rng(0).permutation(count))
    assert torch.equal(Ranker.load(shuffled)(rows), Ranker.load(ranker)(rows))


def test_a_feature_that_was_added_since_has_no_effect(ranker):
    names = ranker.values["features"]
    price = names.index("price")
    older = Ranker.load(with_features(ranker, np.delete(np.arange(len(names)), price)))
    rows = torch.full((2, len(names)), 0.5)
    rows[1, price] = 0.1
    assert older(rows).diff().item() == pytest.approx(0, abs=1e-6)
    assert abs(Ranker.load(ranker)(rows).diff().item()) > 1e-4


def test_a_feature_that_is_no_longer_computed_is_named(ranker):
    names = ["moon_phase", *ranker.values["features"][1:]]
    with pytest.raises(Unavailable, match="'moon_phase'"):
        Ranker.load(ranker.plus(values={"features": names}))


def test_a_shoppers_model_finds_its_features_after_one_was_added(origin, monkeypatch):
    bundle, history, features = load(origin, "shoppers"), one_purchase(0), shoppers.features
    before = ShopperScorer(bundle).score(history, history.baskets.day + 3).probabilities
    monkeypatch.setattr(shoppers, "FEATURES", ("new", *shoppers.FEATURES))
    monkeypatch.setattr(shoppers, "RECENCY", shoppers.RECENCY + 1)
    monkeypatch.setattr(shoppers, "features", lambda *args: np.insert(features(*args), 0, 99, axis=1))
    assert ShopperScorer(bundle).score(history, history.baskets.day + 3).probabilities == before


def test_a_change_to_any_file_that_loops_share_renames_their_cache(tmp_path):
    digests = set()
    for name, constant in (("first", 1), ("same", 1), ("changed", 2)):
        (tmp_path / name / "baskets/recommender").mkdir(parents=True)
        (tmp_path / name / "baskets/recommender/features.py").write_text(f"WIDTH = {constant}")
        digests.add(source_digest(tmp_path / name))
    assert len(digests) == 2
