"""Trains the default recommender by replaying the shop's past.

The past is cut at several points. Evidence and the auto-encoder are fitted up to each cut, and the head learns
from the purchases just after it, so it sees signals exactly as stale and as noisy as they are in service.
"""

import numpy as np

from app.artifacts.bundle import Bundle
from app.baskets.recommender.reader import SignalReader
from app.baskets.recommender.scorer import DefaultRecommender
from app.baskets.shelf import Shelf
from app.catalogue import Catalogue
from app.ledger import Sales
from training.baskets.evaluation import evaluate, summarize
from training.baskets.recommender.autoencoder import AutoencoderTrainer
from training.baskets.recommender.config import RecommenderConfig
from training.baskets.recommender.examples import Examples, draw_examples
from training.baskets.recommender.head import fit_head
from training.baskets.recommender.links import describe, find_kin, item_links
from training.baskets.recommender.moments import Timeline
from training.baskets.recommender.traits import item_traits, trading_days
from training.run import Run, Trained


def train_recommender(sales: Sales, catalogue: Catalogue, config: RecommenderConfig, run: Run) -> Trained:
    ledger, item_count = sales.ledger.purchases(), len(sales.items)
    shelf = Shelf(sales.items, {})
    days, timeline, rng = trading_days(ledger), Timeline(ledger), run.rng("examples")
    terms = describe(sales.items, catalogue)
    kin = find_kin(terms, np.bincount(ledger.items, minlength=item_count))
    autoencoder = AutoencoderTrainer(terms, config, run)
    cuts = [len(ledger) * tenth // 10 for tenth in (7, 8, 9, 10)]
    steps = min(max(int(config.epochs * len(ledger) / 512), 20), 2_000)
    parts: list[Examples] = []
    for cut, end in zip(cuts, [*cuts[1:], None], strict=True):
        past, ages = ledger.take(np.arange(cut)), days[cut - 1] - days[:cut]
        traits = item_traits(past, ages, sales.prices[: len(past.items)], item_count)
        arrays = {"traits": traits, **item_links(past, ages, traits, kin, config, run.device)}
        stage = {
            "evidence": Bundle(arrays, {"newcomer_demand": 0.05 * float(ledger.sizes.mean())}),
            "autoencoder": autoencoder.learn(past, ages, steps // (2 if cut == cuts[0] else 6)),
        }
        values = {"candidates": config.candidates}
        if cut >= cuts[-2]:
            stage["head"] = fit_head(parts, config.head_width, run)
        bundle = Bundle({}, values, stage)
        if cut == cuts[-2]:
            later = ledger.take(np.arange(cut, len(ledger)))
            metrics = evaluate(DefaultRecommender(bundle, shelf), past, later, item_count, run)
        if end:
            count = min(config.head_carts // 3, 3 * (end - cut))
            parts += draw_examples(SignalReader(bundle, shelf), timeline, cut, end, count, rng)
    return Trained(bundle, metrics, summarize(metrics))
