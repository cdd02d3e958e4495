from collections import Counter
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.baskets.generator import sequential
from app.baskets.generator.amounts import Amounts
from app.baskets.generator.sequential import Conditions, SequentialGenerator
from app.core.errors import BadInput
from app.database.bulk import training_data_from_lines
from training.baskets.config import GeneratorConfig
from training.baskets.generator.amounts import fit_amounts
from training.baskets.generator.trainer import train_generator
from training.run import Run

SMALL = {"embedding": 32, "width": 64, "place_width": 16, "batch_size": 512}
TRUTH = {"a": 0.3, "b": 0.2, "ab": 0.1, "cd": 0.15, "ace": 0.05, "abcdef": 0.1, "bdef": 0.1}


def sales_of(baskets, **columns):
    lines = pl.DataFrame({"item": [list(basket) for basket in baskets], **columns})
    return training_data_from_lines(
        lines.with_row_index("transaction_id").explode("item", empty_as_null=False)
    )


class Shop:
    def __init__(self, sales, **config):
        self.sales = sales
        self.trained = train_generator(sales, GeneratorConfig(**SMALL | config), Run())
        self.generator = SequentialGenerator(self.trained.bundle)

    def sample(self, count, containing=(), seed=0, **conditions):
        rng = np.random.default_rng(seed)
        codes = np.array(sorted(map(self.sales.items.index, containing)), np.int32)
        starts, items = self.generator.sampler(Conditions(codes, **conditions), rng)(count, rng)
        return [sorted(self.sales.items[code] for code in items[a:b]) for a, b in pairwise(starts)]


@pytest.fixture(scope="module")
def enumerable():
    baskets = [basket for basket, share in TRUTH.items() for _ in range(int(share * 20_000))]
    return Shop(sales_of(baskets), best_sellers=2, max_steps=400)  # the rest go through a group


@pytest.fixture(scope="module")
def grocery(sales):
    return Shop(sales, best_sellers=100, max_steps=400)


@pytest.mark.parametrize("required", ["", "a", "e", "ab", "df", "ace"])
def test_containing_gives_the_true_conditional_distribution(enumerable, required):
    holding = {basket: share for basket, share in TRUTH.items() if set(required) <= set(basket)}
    drawn = Counter(map("".join, enumerable.sample(8_000, required)))
    shared = sum(
        min(share / sum(holding.values()), drawn[basket] / 8_000) for basket, share in holding.items()
    )
    assert shared > 0.95  # one less the total variation distance


def test_weighing_a_sample_of_contexts_agrees_with_weighing_all(grocery, monkeypatch):
    def mean_size(weighed):
        monkeypatch.setattr(sequential, "_MAX_CONTEXTS", weighed)
        return np.mean(list(map(len, grocery.sample(3_000, ["flour", "milk"]))))

    assert mean_size(300) == pytest.approx(mean_size(10**6), rel=0.06)


@settings(max_examples=25)
@given(st.data(), st.integers(1, 40), st.integers(0, 2**32))
def test_baskets_are_never_empty_never_repeat_and_hold_what_was_asked(grocery, data, count, seed):
    required = data.draw(st.lists(st.sampled_from(grocery.sales.items), max_size=50, unique=True))
    baskets = grocery.sample(count, required, seed)
    assert len(baskets) == count
    assert all(0 < len(basket) == len(set(basket)) and set(required) <= set(basket) for basket in baskets)
    assert baskets == grocery.sample(count, required, seed)


def test_planted_meals_go_together(grocer, grocery):
    baskets = list(map(set, grocery.sample(8_000)))
    lifts = []
    for first, second, *_ in grocer.meals.values():
        held = np.array([(first in basket, second in basket) for basket in baskets])
        lifts.append(held.all(1).mean() / held.mean(0).prod())
    assert np.median(lifts) > 3


def test_the_report_tells_the_generator_from_independent_items(grocery):
    report = grocery.trained.metrics
    assert report["generated"]["detector_auc"] < 0.65 < 0.75 < report["independent_items"]["detector_auc"]
    assert (
        report["generated"]["pair_correlation"] > 0.7 > 0.4 > report["independent_items"]["pair_correlation"]
    )
    assert report["generated"]["near_copies"] < report["held_out"]["near_copies"] + 0.02


def test_the_report_exposes_a_generator_that_copies(grocery):
    from training.baskets.generator.fidelity import FidelityEvaluator

    baskets = grocery.sales.baskets.purchases().matrix(len(grocery.sales.items))
    seen = baskets[1_000:]
    report = FidelityEvaluator(seen, baskets[:1_000], np.random.default_rng(0)).report(
        lambda n, _: (seen[:n].indptr, seen[:n].indices)
    )
    assert report["generated"]["near_copies"] == 1 > 0.1 > report["held_out"]["near_copies"]


def test_store_and_dates_steer_the_baskets():
    rng = np.random.default_rng(0)
    months, stores = rng.choice([7, 12], 3_000), rng.choice(["north", "south"], 3_000)
    baskets = [["sledge" if m == 12 else "sunhat", f"{s}-map"] for m, s in zip(months, stores, strict=True)]
    times = [datetime(2025, month, rng.integers(1, 29), tzinfo=UTC) for month in months]
    shop = Shop(sales_of(baskets, time=times, store=stores), max_steps=120)
    december = datetime(2025, 12, 1, tzinfo=UTC).timestamp() / 86_400
    assert shop.sample(500, store=1, since=december).count(["sledge", "south-map"]) > 480
    assert shop.sample(500, store=0, until=december - 1).count(["north-map", "sunhat"]) > 480
    with pytest.raises(BadInput, match="from 2025-07-01 to 2025-12-28"):
        shop.sample(1, since=december + 365)


def test_dates_cannot_be_asked_of_undated_orders(enumerable):
    with pytest.raises(BadInput, match="no dates"):
        enumerable.sample(1, since=0.0)


def test_wholesale_baskets_keep_their_size_in_a_long_tailed_catalogue():
    rng = np.random.default_rng(0)
    weights = 1 / np.arange(1, 5_001)
    baskets = [rng.choice(5_000, rng.integers(200, 400), False, weights / weights.sum()) for _ in range(60)]
    drawn = Shop(sales_of(baskets), batch_size=32, max_steps=10).sample(20)
    assert all(200 <= len(basket) == len(set(basket)) < 400 for basket in drawn)


def test_a_seed_fixes_the_weights():
    sales = sales_of(list(TRUTH) * 10)
    config = GeneratorConfig(**SMALL, best_sellers=2, max_steps=20)
    first, same, other = (
        train_generator(sales, config, Run(seed)).bundle.parts["network"].arrays["entry.weight"]
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, same)
    assert not np.array_equal(first, other)


def test_quantities_keep_their_own_prices():
    quantities, prices = [1] * 75 + [12] * 25 + [2], [2.55] * 75 + [2.1] * 25 + [None]
    amounts = Amounts(fit_amounts(sales_of(["a"] * 100 + ["b"], quantity=quantities, price=prices)))
    drawn = Counter(zip(*amounts.draw(np.zeros(4_000, int), np.random.default_rng(0)), strict=True))
    assert drawn.keys() == {(1, 2.55), (12, 2.1)}
    assert drawn[12, 2.1] == pytest.approx(1_000, abs=100)
    np.testing.assert_array_equal(amounts.draw(np.ones(1, int), np.random.default_rng(0)), [[2], [np.nan]])
