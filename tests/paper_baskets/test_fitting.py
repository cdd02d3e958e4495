from dataclasses import replace

import numpy as np
import pytest
import torch

from app.baskets.paper.network import AutoEncoder
from app.baskets.paper.sampling import ItemSets
from app.core.errors import BadInput
from app.serving.plan import parse_config
from training.baskets.config import PaperBasketsConfig
from training.baskets.paper.confusion import count_outcomes
from training.baskets.paper.fitting import fit, inputs
from training.kinds import KINDS
from training.run import Run

SHORT = PaperBasketsConfig(steps=20)
WHOLE = ItemSets.of([np.array([0, 1, 3]), np.array([1, 2])])


def constant(outputs, support):
    """A network that ignores its input."""
    network = AutoEncoder.untrained(np.float32(support), 2).requires_grad_(False)
    network.decoder.zero_()
    network.decoder_bias.copy_(torch.tensor(outputs).logit())
    return network


def test_outputs_and_loss_follow_equations_1_and_5():
    with Run().seeded("test"):
        network = AutoEncoder.untrained(WHOLE.support(5), 3).requires_grad_(False)
        network.encoder_bias.normal_()
        network.decoder_bias.normal_()
    shown = ItemSets.of([np.array([0, 3]), np.array([2])])
    x_shown, x = torch.tensor([[[1.0, 0, 0, 1, 0], [0, 0, 1, 0, 0]], [[1, 1, 0, 1, 0], [0, 1, 1, 0, 0]]])
    hidden = torch.tanh(x_shown @ network.encoder + network.encoder_bias)
    y = torch.sigmoid(hidden @ network.decoder.T + network.decoder_bias)
    assert network.chances(shown) == pytest.approx(y.numpy(), rel=1e-5)
    cross_entropy = -(x * y.log() + (1 - x) * (1 - y).log()).sum(1).mean()
    assert network.loss(shown, WHOLE).item() == pytest.approx(cross_entropy.item(), rel=1e-5)


def gradient_norms(**settings):
    """As the optimiser saw them, step by step."""
    norms = []

    def callback(network, step):
        norms.append(torch.cat([weights.grad.flatten() for weights in network.parameters()]).norm().item())

    fit(WHOLE, 4, 8, replace(SHORT, **settings), Run(), "", callback)
    return norms


def test_long_gradients_are_cut_to_the_threshold_of_their_step():
    assert gradient_norms(clip=0.01) == pytest.approx([0.01] * 20, rel=1e-3)
    assert gradient_norms(clip=0.01, clip_decay=1) == pytest.approx(0.01 / np.arange(1, 21), rel=1e-3)


def test_short_gradients_are_left_alone():
    assert gradient_norms(clip=1e3) == gradient_norms(clip=1e6)


def test_walkback_adds_inputs_that_the_network_itself_drew():
    network = constant([0.0, 0, 0, 0, 1], support=[0] * 5)
    shown = [
        baskets.items.tolist()
        for baskets in inputs(network, WHOLE, network.support.numpy(), 2, np.random.default_rng(0))
    ]
    assert shown == [WHOLE.items.tolist(), [4, 4], [4, 4]]


def test_walkback_teaches_the_network_to_drop_a_stray_item(baskets, sales):
    def chance_of_keeping_what_it_is_shown(walkback):
        config = PaperBasketsConfig(steps=300, learning_rate=1e-2, walkback=walkback)
        network = fit(baskets, len(sales.items), 50, config, Run(), "")
        lone_items = ItemSets(np.arange(len(sales.items) + 1), np.arange(len(sales.items)))
        return network.chances(lone_items).diagonal().mean()

    assert chance_of_keeping_what_it_is_shown(2) < 0.8 * chance_of_keeping_what_it_is_shown(0)


def test_the_tally_tells_visible_removed_and_absent_items_apart():
    # Item 0 is always removed, 1 always visible, and 2 and 3 are never bought.
    network = constant([0.255, 0.905, 0.455, 0.005], support=[1, 0, 0, 0])
    cells = count_outcomes(network, ItemSets.of([np.array([0, 1])]), np.random.default_rng(0))
    counts = ("true_positives", "false_negatives", "false_positives", "true_negatives")
    rates = {"threshold": 0.3, "error": 0.5, "tpr": 0.5, "removed_tpr": 0, "fpr": 0.5}
    assert cells.confusion(0.3) == dict.fromkeys(counts, 6_000) | rates
    assert cells.identity_baseline() == {"tpr": 0.5, "error": 0.25}
    corners = {(point["fpr"], point["tpr"], point["removed_tpr"]) for point in cells.roc()}
    assert corners == {(1, 1, 1), (0.5, 1, 1), (0.5, 0.5, 0), (0, 0.5, 0), (0, 0, 0)}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hidden_sizes", ()),
        ("hidden_sizes", (50, 0)),
        ("folds", 1),
        ("steps", 0),
        ("batch_size", 10**6),
        ("learning_rate", float("nan")),
        ("clip", 0),
        ("clip_decay", -1),
        ("walkback", -1),
        ("chain_steps", 0),
    ],
)
def test_a_setting_out_of_range_is_named(name, value):
    with pytest.raises(BadInput, match=name):
        parse_config({"paper_baskets": {name: value}}, KINDS)
