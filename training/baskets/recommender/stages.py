"""Replays a shop's past, fitting everything but the head at each of several cuts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.artifacts.bundle import Bundle
from app.baskets.recommender.reader import SignalReader
from app.baskets.recommender.signals import PRICE, TRAITS
from app.baskets.shelf import Shelf
from app.catalogue import Catalogue, Item
from app.ledger import Sales
from training.baskets.recommender.autoencoder import AutoencoderTrainer
from training.baskets.recommender.config import RecommenderConfig
from training.baskets.recommender.examples import Example, draw_examples
from training.baskets.recommender.forecast import Forecaster
from training.baskets.recommender.links import describe, item_links
from training.baskets.recommender.moments import Timeline
from training.baskets.recommender.traits import Past, repurchases, trends
from training.run import Run

FOLDS = 4
LONGEST_FOLD = 30_000
"""A fold is a tenth of the purchases, or this many."""
_REPEATS = 4
"""The most moments at which the head sees one basket."""


class Stage(NamedTuple):
    cut: int  # the purchases that were fitted on
    bundle: Bundle  # with no head
    shelf: Shelf  # on which what had not sold by then is unavailable
    examples: list[Example]  # from the fold after the cut; none at the last stage
    learning_curve: list[dict[str, float]]  # of the auto-encoder, up to here

    def with_head(self, head: Bundle) -> Bundle:
        return Bundle(values=self.bundle.values, parts={**self.bundle.parts, "head": head})


def replay(sales: Sales, catalogue: Catalogue, config: RecommenderConfig, run: Run) -> Iterator[Stage]:
    """A stage at the start of each fold, and a last one fitted on everything."""
    whole, terms, rng = Past.of(sales), describe(sales.items, catalogue), run.rng("examples")
    fold = _fold(whole)
    timeline, forecaster = Timeline(whole.ledger), Forecaster(whole, fold, run)
    autoencoder = AutoencoderTrainer(terms, config, run)
    # A small catalogue has fewer situations to learn.
    carts = min(_REPEATS * fold, min(config.head_carts, 10_000 + 10 * whole.item_count) // FOLDS)
    first_sales = np.unique(whole.ledger.items, return_index=True)[1]
    for left, past, steps in _cuts(whole, config):
        run.progress("Linking items", FOLDS - left, FOLDS + 1)
        cut, named = len(past), trends(past)
        named |= {"forecast": forecaster.forecast(cut, named)} | repurchases(past)
        sold = named["rate"] > 0
        traits = (np.column_stack([named[name] for name in TRAITS]) * sold[:, None]).astype(np.float32)
        links = item_links(past, traits[:, PRICE], terms, config, run.device)

        lately = past.ledger.items[past.ledger.starts[cut - fold] :]
        newcomers = int((first_sales[lately] >= past.ledger.starts[cut - fold]).sum())
        demand = max(newcomers, 0.02 * len(lately)) / fold
        parts = {
            "evidence": Bundle({"traits": traits, **links._asdict()}, {"newcomer_demand": demand}),
            "autoencoder": autoencoder.learn(past, steps),
        }
        bundle = Bundle(values={"candidates": config.candidates}, parts=parts)
        # An item is only in the vocabulary because it sells later, which the head must not learn.
        shelf = Shelf(
            sales.items, {sales.items[code]: Item(available=False) for code in np.flatnonzero(~sold)}
        )
        drawn = (
            draw_examples(SignalReader(bundle, shelf), timeline, cut, cut + fold, carts, rng) if left else ()
        )
        yield Stage(cut, bundle, shelf, list(drawn), autoencoder.learning_curve())


def assist(sales: Sales, catalogue: Catalogue, config: RecommenderConfig, run: Run) -> None:
    """The part of a replay that every member of a team runs."""
    autoencoder = AutoencoderTrainer(describe(sales.items, catalogue), config, run)
    for _, past, steps in _cuts(Past.of(sales), config):
        autoencoder.learn(past, steps)


def _fold(whole: Past) -> int:
    return min(len(whole) // 10, LONGEST_FOLD)


def _cuts(whole: Past, config: RecommenderConfig) -> Iterator[tuple[int, Past, int]]:
    """The folds still to come, the purchases before them, and the auto-encoder's steps on those."""
    steps = min(int(config.epochs * len(whole) / config.batch_size), config.most_steps)
    for left in range(FOLDS, -1, -1):
        yield (
            left,
            whole.before(len(whole) - left * _fold(whole)),
            5 + steps // (2 if left == FOLDS else 2 * FOLDS),
        )
