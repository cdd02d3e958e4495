"""How well a recommender completes later baskets, beside two baselines fitted on the same past."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from app.arrays import Bools, Floats, Ints, offsets
from app.baskets.query import Ranking, Recommender
from app.ledger import Ledger
from training.baskets.recommender.moments import Batch, Moment, Timeline, anonymous, draw_moments, in_batches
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
    recommender: Recommender, past: Ledger, later: Ledger, item_count: int, run: Run
) -> dict[str, Any]:
    """Show part of each later basket and ask for the rest. The recommender must have seen only `past`.

    Each figure is a value with a 95% bootstrap interval, or None if no basket could measure it.
    """
    rng = run.rng("evaluation")
    ledger = _joined(past, later)
    purchases = len(past) + np.flatnonzero(later.sizes)
    entries = np.sort(rng.permutation(purchases)[:SAMPLE])
    # Ranking needs something left to find, while probabilities must hold for finished carts too.
    unfinished = unfinished_carts(ledger, entries, rng)
    any_moment = draw_moments(ledger, entries, rng.integers(1, ledger.sizes[entries] + 1), rng)

    def judge(stage: str, request: Callable[[list[Moment]], Batch]) -> dict[str, Any]:
        def ask(moments: list[Moment]) -> list[Ranking]:
            answers: list[Ranking] = []
            for batch in in_batches(moments, _BATCH):
                answers += recommender.recommend(*request(batch))
                run.progress(stage, len(answers), len(moments))
            return answers

        figures = _ranking_figures([answer.items for answer in ask(unfinished)], unfinished, item_count, rng)
        return figures | _calibration(ask(any_moment), any_moment, rng)

    timeline = Timeline(ledger)
    has_shoppers = (ledger.shopper[entries] >= 0).any()
    popular, paired = _baselines(past, unfinished, item_count)
    return {
        "k": K,
        "baskets": len(unfinished),
        "anonymous": judge("Evaluating", lambda batch: anonymous(batch, K)),
        "shopper_known": judge("Evaluating with shoppers", lambda batch: timeline.known(batch, K))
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


def unfinished_carts(ledger: Ledger, entries: Ints, rng: np.random.Generator) -> list[Moment]:
    """A moment of each basket of two or more items, with something in the cart and something to come."""
    sizes = ledger.sizes[entries]
    return draw_moments(ledger, entries[sizes > 1], rng.integers(1, sizes[sizes > 1]), rng)


def ndcg(lists: Sequence[Ints], moments: Sequence[Moment]) -> Floats:
    """Per moment."""
    return np.asarray(_hits(lists, moments) @ _DISCOUNT / best_gain(moments))


def best_gain(moments: Sequence[Moment]) -> Floats:
    """The discounted gain of a perfect list, per moment."""
    return np.cumsum(_DISCOUNT)[[min(max(len(moment.rest), 1), K) - 1 for moment in moments]]


def top_items(scores: Floats, cart: Ints) -> Ints:
    """The K best outside the cart, from a score for every item."""
    best = np.argpartition(-scores, min(K + len(cart), len(scores) - 1))[: K + len(cart)]
    best = np.setdiff1d(best, cart)
    return best[np.argsort(-scores[best], kind="stable")[:K]]


def _hits(lists: Sequence[Ints], moments: Sequence[Moment]) -> Bools:
    hits = np.zeros((len(moments), K), bool)
    for row, items, moment in zip(hits, lists, moments, strict=True):
        row[: len(items)] = (items[:, None] == moment.rest).any(1)
    return hits


def _ranking_figures(
    lists: Sequence[Ints], moments: Sequence[Moment], item_count: int, rng: np.random.Generator
) -> dict[str, Any]:
    if not moments:
        return dict.fromkeys(("ndcg", "recall", "hit_rate", "coverage"))
    recall = _hits(lists, moments).sum(1) / [len(moment.rest) for moment in moments]
    ones = np.ones(len(moments))

    def coverage(rows: Ints) -> float:
        return np.count_nonzero(np.bincount(shown[np.isin(owner, rows)])) / item_count

    shown, owner = np.concatenate(lists), np.repeat(np.arange(len(lists)), [len(items) for items in lists])
    covered = coverage(owner)
    # A resample repeats carts and so covers fewer items: only its spread is used.
    spread = 1.96 * np.std([coverage(rows) for rows in _resamples(len(moments), rng)[:40]])
    return {
        "ndcg": _ratio(ndcg(lists, moments), ones, rng),
        "recall": _ratio(recall, ones, rng),
        "coverage": _figure(covered, max(covered - spread, 0), min(covered + spread, 1)),
        "hit_rate": _ratio((recall > 0) * ones, ones, rng),
    }


def _calibration(
    answers: Sequence[Ranking], moments: Sequence[Moment], rng: np.random.Generator
) -> dict[str, Any]:
    """Of all the recommended items together, and of each tenth of them by probability."""
    hits = _hits([answer.items for answer in answers], moments)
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


def _baselines(past: Ledger, moments: Sequence[Moment], item_count: int) -> tuple[list[Ints], list[Ints]]:
    """The best sellers, and the items with the highest summed confidence, for each cart."""
    sold = np.bincount(past.items, minlength=item_count)
    bestsellers: Ints = np.argsort(-sold, kind="stable")
    baskets = past.matrix(item_count)[-RULE_BASKETS:]
    holders = baskets.T.tocsr()
    holders.data /= np.repeat(np.diff(holders.indptr) + 5, np.diff(holders.indptr))
    popular, paired = [], []
    for _, cart, _ in moments:
        leaders = bestsellers[: K + len(cart)]
        popular.append(leaders[~np.isin(leaders, cart)][:K])
        votes = holders[cart].sum(0)
        voters = np.flatnonzero(votes)
        paired.append(top_items(votes[voters] @ baskets[voters] + 1e-6 * sold / len(past), cart))
    return popular, paired


def _joined(past: Ledger, later: Ledger) -> Ledger:
    names = (field.name for field in fields(Ledger) if field.name != "starts")
    columns = {name: np.concatenate([getattr(past, name), getattr(later, name)]) for name in names}
    return Ledger(starts=offsets(np.concatenate([past.sizes, later.sizes])), **columns)
