"""The second paper's method, and the parts that both recipes share."""

from typing import get_args

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from app.core.errors import BadInput
from app.propensity.columns import Column
from app.propensity.network import Network
from app.serving.plan import parse_config
from tests.propensity.shops import visits_table
from training.kinds import KINDS
from training.propensity.assembly import cluster_of
from training.propensity.clusters import paper_clusters, segments
from training.propensity.config import Architecture, Clustering, PaperPropensityConfig
from training.propensity.encoding import encode
from training.propensity.evaluation import auc, figures
from training.propensity.examples import Examples
from training.propensity.masks import Masks
from training.propensity.tables import train_table
from training.run import Run


def examples_from(rows, labels):
    columns = [Column(f"x{index}") for index in range(rows.shape[1])]
    return Examples(columns, rows, labels, np.arange(len(rows)), np.zeros(len(rows), np.int64))


def test_each_kind_of_mask():
    clusters, everyone = torch.arange(2_000) % 4, torch.arange(2_000)
    kinds = ["alternating", "dropout", "none", "always", "random"]
    with Run().seeded("masks"):
        masks = [Masks(kind, clusters, 4, 4, 0) for kind in kinds]
        odd, even, third = ([one.at(iteration, 1, everyone) for one in masks] for iteration in (1, 2, 3))
    cluster_info = 4.0 * (torch.arange(4)[:, None] == clusters)
    assert all(torch.equal(mask, cluster_info) for mask in (odd[0], third[0], odd[3], even[3]))
    for drawn in (even[0], odd[1], even[1], even[4]):
        assert (drawn > 0).float().mean() == pytest.approx(0.25, abs=0.02)
        assert set((drawn[0] > 0).sum(0).tolist()) > {0, 1, 2}
    assert odd[2] is even[2] is None
    assert torch.equal(odd[4], third[4])
    assert ((odd[4] > 0).sum(0) == 1).all()
    assert (odd[4].argmax(0) == clusters).float().mean() == pytest.approx(0.25, abs=0.04)


def test_shared_units_serve_every_cluster():
    mask = Masks("alternating", torch.arange(2), 2, 6, 2).at(1, 1, torch.arange(2))
    assert (mask > 0).T.int().tolist() == [[1, 1, 1, 0, 1, 0], [1, 1, 0, 1, 0, 1]]


@pytest.mark.parametrize("layer", [1, 2, 3])
def test_a_silenced_unit_of_the_chosen_layer_learns_nothing(layer):
    network = Network(1, [2, 3, 3, 3])
    for weights in network.parameters():
        torch.nn.init.ones_(weights)
    network(torch.ones(2, 5), torch.tensor([1.0, 0, 1])[None, :, None], layer).sum().backward()
    learning = [(weights.grad[0].sum(1) > 0).tolist() for weights in network.weights[:3]]
    assert learning == [[True, depth != layer, True] for depth in (1, 2, 3)]


@pytest.mark.parametrize("method", get_args(Clustering))
def test_planted_clusters_are_found(method):
    rng = np.random.default_rng(0)
    kinds = rng.integers(3, size=3_500)
    encoded = encode(examples_from(12 * np.eye(3)[kinds] + rng.normal(size=(3_500, 3)), kinds == 0), 1)
    found = cluster_of(encoded, paper_clusters(encoded, 3, method, rng))
    assert adjusted_rand_score(kinds, found) == 1


@pytest.mark.parametrize("count", [2, 3, 5])
def test_the_count_of_segments_is_chosen_on_validation_rows(count):
    rng = np.random.default_rng(0)
    kinds = rng.integers(count, size=6_000)
    rows = np.eye(count)[kinds]
    examples = examples_from(rows, rng.random(6_000) < np.linspace(0.9, 0.1, count)[kinds])
    encoded = encode(examples, 4)
    found = cluster_of(encoded, segments(encoded, examples, np.ones(count), None, rng))
    assert found.tolist() == kinds.tolist()


@pytest.mark.parametrize("architecture", get_args(Architecture))
def test_every_architecture_learns(architecture):
    config = PaperPropensityConfig(architecture, epochs=12, learning_rate=0.02)
    trained = train_table(visits_table(1_500)[0], "bought", None, (), config, Run())
    assert trained.bundle.parts["model"].parts["network"].values["sizes"][1:] == config.hidden
    assert len(trained.metrics["segments"]) == config.hidden[0]
    assert trained.metrics["network"]["auc"] > 0.6
    assert trained.metrics["network"]["learning_curve"] != trained.metrics["dropout_twin"]["learning_curve"]


@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=40), st.floats(allow_nan=False))
def test_places_keep_the_order_of_values(values, other):
    encoded = encode(examples_from(np.array(values)[:, None], np.ones(len(values), bool)), 6)
    positions = encoded.knots.positions(np.sort([*values, other])[:, None])
    assert (positions.diff(dim=0) >= 0).all()
    assert encoded.piecewise(positions).abs().max() <= 1


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=30))
def test_auc_agrees_with_scikit_learn(pairs):
    labels, scores = map(np.array, zip((True, 2), (False, 3), *pairs, strict=True))
    assert auc(labels, scores)[0] == pytest.approx(roc_auc_score(labels, scores))


def test_two_rows_prove_nothing():
    assert figures(np.array([True, False]), np.array([0.1, 0.9]))["auc_interval"] == [0, 1]


def test_figures_of_a_perfect_ranking_and_of_a_guess():
    labels = np.arange(100) < 20
    perfect, guess = figures(labels, np.where(labels, 0.9, 0.1)), figures(labels, np.full(100, 0.4))
    assert (perfect["auc"], perfect["top_decile_lift"], perfect["calibration_error"]) == (1, 5, 0.1)
    assert (guess["auc"], guess["top_decile_lift"], guess["predicted_over_observed"]) == (0.5, 1, 2)


@pytest.mark.parametrize(
    ("table", "setting"),
    [
        ("propensity", {"members": 1}),
        ("propensity", {"table_learning_rate": float("nan")}),
        ("paper_propensity", {"layer": 3}),
        ("paper_propensity", {"architecture": "5x5"}),
    ],
)
def test_a_setting_out_of_range_is_named(table, setting):
    with pytest.raises(BadInput, match=next(iter(setting))):
        parse_config({table: setting}, KINDS)
