"""The paper recipe for baskets: choose on the older purchases, judge on the newest, then fit on all."""

from typing import Any

import numpy as np

from app.artifacts.bundle import Bundle
from app.baskets.item_index import ItemIndex
from app.baskets.paper.chain import ChainGenerator
from app.baskets.paper.recommender import PaperRecommender
from app.baskets.paper.sampling import ItemSets
from app.core.baskets import TrainingData
from training.baskets.config import PaperBasketsConfig
from training.baskets.evaluation import evaluate, summarize
from training.baskets.paper.confusion import count_outcomes
from training.baskets.paper.fitting import LearningCurve, fit
from training.baskets.paper.selection import best, cross_validate
from training.run import Run, TrainedModel

_HELD_OUT = 0.1
_GENERATED = 500
_COMPARED_ITEMS = 20


def train_paper(sales: TrainingData, config: PaperBasketsConfig, run: Run) -> TrainedModel:
    purchases = sales.baskets.purchases()
    item_count = len(sales.items)
    everything = ItemSets(purchases.starts, purchases.items)
    older, newest = np.split(np.arange(len(purchases)), [int(len(purchases) * (1 - _HELD_OUT))])
    past = everything.take(older)
    later = everything.take(newest)

    trials = cross_validate(past, item_count, config, run)
    chosen = best(trials)
    curve = LearningCurve(past, later, item_count, run)
    network = fit(past, item_count, chosen.hidden, config, run, "Fitting on older purchases", curve)
    cells = count_outcomes(network, later, run.rng("paper held-out"))
    recommender = PaperRecommender(Bundle.of(network), ItemIndex(sales.items, {}))
    metrics = evaluate(recommender, purchases, len(older), item_count, run) | {
        "shopper_known": None,  # this recipe reads no history
        "hidden": chosen.hidden,
        "cross_validation": [trial.figures() for trial in trials],
        "confusion": cells.confusion(chosen.threshold),
        "copying_the_input": cells.identity_baseline(),
        "roc": cells.roc(),
        "learning_curve": curve.points,
    }

    network = fit(everything, item_count, chosen.hidden, config, run, "Fitting on all purchases")
    bundle = Bundle.of(network, chain_steps=config.chain_steps)
    metrics["chain"] = _compare_chain(bundle, everything, sales.items, run)
    return TrainedModel(bundle, metrics, [*summarize(metrics), *_summarize_paper(metrics)])


def _compare_chain(bundle: Bundle, real: ItemSets, items: list[str], run: Run) -> dict[str, Any]:
    """Sizes and the best sellers' frequencies, which show how far the chain drifts on this catalogue."""
    chain = ChainGenerator(bundle)
    generated = ItemSets(*chain.generate(_GENERATED, run.rng("paper chain"), np.empty(0, np.int32), None))
    best_sellers = np.argsort(-real.support(len(items)), kind="stable")[:_COMPARED_ITEMS]

    def figures(baskets: ItemSets) -> dict[str, Any]:
        sizes = np.diff(baskets.starts)
        shares = baskets.support(len(items))
        return {
            "mean_size": float(sizes.mean()),
            "median_size": float(np.median(sizes)),
            "shares": {items[code]: float(shares[code]) for code in best_sellers},
        }

    return {"real": figures(real), "generated": figures(generated)}


def _summarize_paper(metrics: dict[str, Any]) -> list[str]:
    def rate(value: float | None) -> str:
        return "not measurable" if value is None else f"{value:.3g}"

    model = metrics["confusion"]
    identity_baseline = metrics["copying_the_input"]
    sizes = "{mean_size:.1f} (median {median_size:g})".format_map
    return [
        f"Cross-validation chose {metrics['hidden']} hidden units and a threshold of {model['threshold']:g}.",
        f"On corrupted later baskets TPR is {rate(model['tpr'])} and FPR {rate(model['fpr'])}; "
        f"copying the input gives {rate(identity_baseline['tpr'])} and 0. "
        f"Over removed items alone TPR is {rate(model['removed_tpr'])}.",
        f"The mean size of generated baskets is {sizes(metrics['chain']['generated'])}, "
        f"against {sizes(metrics['chain']['real'])} for real ones.",
    ]
