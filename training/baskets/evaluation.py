"""How well a recommender completes later baskets, beside two baselines fitted on the same past."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from app.baskets.query import Ranking, Recommender
from app.core.arrays import Bools, Floats, Ints
from app.core.baskets import Baskets
from training.baskets.recommender import partial_baskets
from training.baskets.recommender.partial_baskets import HistoryLookup, PartialBasket, RequestBatch
from training.run import Run

K = 10
SAMPLE = 3_000
"""The most later baskets that are asked about."""
RULE_BASKETS = 200_000
"""Pair rules are counted on this many of the newest baskets."""
_DISCOUNT = 1 / np.log2(np.arange(2, K + 2))
_BATCH = 50
_RESAMPLES = 200


def evaluate(
    recommender: Recommender, baskets: Baskets, cut: int, item_count: int, run: Run
) -> dict[str, Any]:
    """Show part of each basket from `cut` on and ask for the rest. The recommender must have seen none.

    Each figure is a value with a 95% bootstrap interval, or None if no basket could measure it.
    """
    rng = run.rng("evaluation")
    purchases = cut + np.flatnonzero(baskets.sizes[cut:])
    entries = np.sort(rng.permutation(purchases)[:SAMPLE])
    # Ranking needs something left to find, while probabilities must hold for finished carts too.
    unfinished = unfinished_carts(baskets, entries, rng)
    any_size = partial_baskets.draw(baskets, entries, rng.integers(1, baskets.sizes[entries] + 1), rng)

    def measure(stage: str, request: Callable[[list[PartialBasket]], RequestBatch]) -> dict[str, Any]:
        def ask(partials: list[PartialBasket]) -> list[Ranking]:
            answers: list[Ranking] = []
            for batch in partial_baskets.in_batches(partials, _BATCH):
                answers += recommender.recommend(*request(batch))
                run.progress(stage, len(answers), len(partials))
            return answers

        figures = _ranking_figures([answer.items for answer in ask(unfinished)], unfinished, item_count, rng)
        return figures | _calibration(ask(any_size), any_size, rng)

    lookup = HistoryLookup(baskets)
    has_shoppers = (baskets.shopper[entries] >= 0).any()
    popular, paired = _baselines(baskets.first(cut), unfinished, item_count)
    return {
        "k": K,
        "baskets": len(unfinished),
        "anonymous": measure("Evaluating", lambda batch: partial_baskets.anonymous(batch, K)),
        "shopper_known": measure("Evaluating with shoppers", lambda batch: lookup.known(batch, K))
        if has_shoppers
        else None,
        "popularity": _ranking_figures(popular, unfinished, item_count, rng),
        "pair_rules": _ranking_figures(paired, unfinished, item_count, rng),
    }


def summarize(metrics: dict[str, Any]) -> list[str]:
    if not metrics["baskets"]:
        return ["Recommendations were not evaluated: none of the newest purchases has two items."]

    def ndcg(name: str) -> str:
        return "{value:.3f} ({low:.3f} to {high:.3f})".format(**metrics[name]["ndcg"])

    lines = [
        f"On {metrics['baskets']:,} later baskets NDCG@{K} is {ndcg('anonymous')}, "
        f"against {ndcg('popularity')} for popularity and {ndcg('pair_rules')} for pair rules."
    ]
    if metrics["shopper_known"]:
        lines.append(f"With the shopper known it is {ndcg('shopper_known')}.")
    if ratio := metrics["anonymous"]["predicted_over_observed"]:
        lines.append(f"Predicted probabilities come to {ratio['value']:.2f} times the observed rate.")
    return lines


def unfinished_carts(baskets: Baskets, entries: Ints, rng: np.random.Generator) -> list[PartialBasket]:
    """A part of each basket of two or more items, with something in the cart and something to come."""
    sizes = baskets.sizes[entries]
    return partial_baskets.draw(baskets, entries[sizes > 1], rng.integers(1, sizes[sizes > 1]), rng)


def ndcg(lists: Sequence[Ints], partials: Sequence[PartialBasket]) -> Floats:
    """Per partial basket."""
    return np.asarray(_hits(lists, partials) @ _DISCOUNT / best_gain(partials))


def best_gain(partials: Sequence[PartialBasket]) -> Floats:
    """The discounted gain of a perfect list, per partial basket."""
    return np.cumsum(_DISCOUNT)[[min(max(len(partial.rest), 1), K) - 1 for partial in partials]]


def top_items(scores: Floats, cart: Ints) -> Ints:
    """The K best outside the cart, from a score for every item."""
    best = np.argpartition(-scores, min(K + len(cart), len(scores) - 1))[: K + len(cart)]
    best = np.setdiff1d(best, cart)
    return best[np.argsort(-scores[best], kind="stable")[:K]]


def _hits(lists: Sequence[Ints], partials: Sequence[PartialBasket]) -> Bools:
    hits = np.zeros((len(partials), K), bool)
    for row, items, partial in zip(hits, lists, partials, strict=True):
        row[: len(items)] = (items[:, None] == partial.rest).any(1)
    return hits


def _ranking_figures(
    lists: Sequence[Ints], partials: Sequence[PartialBasket], item_count: int, rng: np.random.Generator
) -> dict[str, Any]:
    if not partials:
        return dict.fromkeys(("ndcg", "recall", "hit_rate", "coverage"))
    recall = _hits(lists, partials).sum(1) / [len(partial.rest) for partial in partials]
    ones = np.ones(len(partials))

    def coverage(rows: Ints) -> float:
        return np.count_nonzero(np.bincount(shown[np.isin(owner, rows)])) / item_count

    shown = np.concatenate(lists)
    owner = np.repeat(np.arange(len(lists)), [len(items) for items in lists])
    covered = coverage(owner)
    # A resample repeats carts and so covers fewer items: only its spread is used.
    spread = 1.96 * np.std([coverage(rows) for rows in _resamples(len(partials), rng)[:40]])
    return {
        "ndcg": _ratio(ndcg(lists, partials), ones, rng),
        "recall": _ratio(recall, ones, rng),
        "coverage": _figure(covered, max(covered - spread, 0), min(covered + spread, 1)),
        "hit_rate": _ratio((recall > 0) * ones, ones, rng),
    }


def _calibration(
    answers: Sequence[Ranking], partials: Sequence[PartialBasket], rng: np.random.Generator
) -> dict[str, Any]:
    """Of all the recommended items together, and of each tenth of them by probability."""
    hits = _hits([answer.items for answer in answers], partials)
    if not hits.any():
        return dict.fromkeys(("predicted_over_observed", "calibration"))
    predicted = np.array([answer.probabilities.sum() for answer in answers], float)
    chances = np.concatenate([answer.probabilities for answer in answers])
    bought = np.concatenate([row[: len(answer.items)] for row, answer in zip(hits, answers, strict=True)])
    tenths = np.array_split(np.argsort(chances, kind="stable"), min(10, len(chances)))
    return {
        "predicted_over_observed": _ratio(predicted, hits.sum(1).astype(float), rng),
        "calibration": [
            {
                "predicted": round(float(chances[rows].mean()), 4),
                "observed": round(float(bought[rows].mean()), 4),
            }
            for rows in tenths
        ],
    }


def _ratio(above: Floats, below: Floats, rng: np.random.Generator) -> dict[str, float]:
    rows = _resamples(len(above), rng)
    low, high = np.quantile(above[rows].sum(1) / np.maximum(below[rows].sum(1), 1), [0.025, 0.975])
    return _figure(above.sum() / below.sum(), low, high)


def _resamples(count: int, rng: np.random.Generator) -> Ints:
    return rng.integers(count, size=(_RESAMPLES, count))


def _figure(value: float, low: float, high: float) -> dict[str, float]:
    return {"value": round(float(value), 4), "low": round(float(low), 4), "high": round(float(high), 4)}


def _baselines(
    past: Baskets, partials: Sequence[PartialBasket], item_count: int
) -> tuple[list[Ints], list[Ints]]:
    """The best sellers, and the items with the highest summed confidence, for each cart."""
    sold = np.bincount(past.items, minlength=item_count)
    bestsellers: Ints = np.argsort(-sold, kind="stable")
    baskets = past.matrix(item_count)[-RULE_BASKETS:]
    holders = baskets.T.tocsr()
    holders.data /= np.repeat(np.diff(holders.indptr) + 5, np.diff(holders.indptr))
    popular, paired = [], []
    for _, cart, _ in partials:
        best_items = bestsellers[: K + len(cart)]
        popular.append(best_items[~np.isin(best_items, cart)][:K])
        votes = holders[cart].sum(0)
        voters = np.flatnonzero(votes)
        paired.append(top_items(votes[voters] @ baskets[voters] + 1e-6 * sold / len(past), cart))
    return popular, paired
