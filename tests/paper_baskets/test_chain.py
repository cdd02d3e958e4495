from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp

from app.artifacts.bundle import Bundle
from app.baskets.paper.chain import ChainGenerator
from app.baskets.paper.network import AutoEncoder
from app.baskets.paper.sampling import ItemSets
from app.core.errors import BadInput
from training.run import Run

NOTHING = np.array([], np.int32)


def generate(bundle, count, containing=NOTHING, steps=None, seed=0):
    """As a table of baskets by items."""
    starts, items = ChainGenerator(bundle).generate(count, np.random.default_rng(seed), containing, steps)
    shape = (count, len(bundle.arrays["support"]))
    return sp.csr_array((np.ones(len(items)), items, starts), shape).toarray()


@pytest.mark.parametrize("containing", [[], [1]])
@pytest.mark.parametrize("steps", [0, 1, 4])
def test_the_chain_has_the_distribution_of_algorithm_1(steps, containing):
    support = np.float32([0.6, 0.2, 0.4])
    with Run().seeded("test"):
        network = AutoEncoder.untrained(support, 4).requires_grad_(False)
    network.decoder *= 4
    states = np.array(list(product([False, True], repeat=3)))[1:]
    allowed = states[:, containing].all(1)

    def over_states(chances, possible):
        weights = np.where(states, chances, 1 - chances).prod(1) * possible
        return weights / weights.sum()

    corruption = np.array([over_states(state * (1 - support), True) for state in states])
    outputs = network.chances(ItemSets.of([np.flatnonzero(state) for state in states]))
    denoising = np.array([over_states(row, allowed) for row in outputs])
    expected = over_states(support, allowed) @ np.linalg.matrix_power(corruption @ denoising, steps)

    table = generate(Bundle.of(network, chain_steps=steps), 40_000, np.array(containing, np.int32))
    assert [(table == state).all(1).mean() for state in states] == pytest.approx(expected, abs=0.01)


def test_the_chain_builds_meals_that_its_start_lacks(trained, sales, baskets):
    ones = [sales.items.index(item) for item in ("tortillas", "spaghetti", "flour")]
    others = [sales.items.index(item) for item in ("salsa", "parmesan", "sugar")]
    start, end = (generate(trained.bundle, 2_000, steps=steps) for steps in (0, None))
    assert np.corrcoef(start[:, ones].T, start[:, others].T).diagonal(3).mean() < 0.05
    assert np.corrcoef(end[:, ones].T, end[:, others].T).diagonal(3).mean() > 0.2
    assert np.corrcoef(end.mean(0), baskets.support(len(sales.items)))[0, 1] > 0.8


def test_baskets_hold_the_required_items_once_and_follow_the_seed(trained):
    required = np.array([3, 200], np.int32)
    table = generate(trained.bundle, 50, required)
    assert table[:, required].all()
    assert table.max() == 1
    assert np.array_equal(table, generate(trained.bundle, 50, required))
    assert not np.array_equal(table, generate(trained.bundle, 50, required, seed=1))


def test_an_endless_chain_is_refused(trained):
    with pytest.raises(BadInput, match="steps"):
        generate(trained.bundle, 1, steps=1_001)
