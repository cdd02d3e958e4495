"""How closely generated baskets resemble held-out real ones, and whether they copy the training set."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.stats import ks_2samp
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.utils.extmath import randomized_svd

from app.baskets.generator.sequential import Sampler
from app.core.arrays import Floats, Ints, offsets
from app.core.baskets import indicator_matrix

_PAIRED_ITEMS = 100
_COPY_SIZE = 5
"""Smaller baskets recur by chance, and say little about anyone."""
_COPY_OVERLAP = 0.8
_MIN_TO_DETECT = 100
_SIZE_EDGES = (1, 2, 3, 4, 6, 9, 13, 20, 30, 50, 100)


class FidelityEvaluator:
    def __init__(self, train: sp.csr_array, test: sp.csr_array, rng: np.random.Generator) -> None:
        self._train, self._test, self._rng = train, test, rng
        self._sold = train.sum(0)
        self._top = np.argsort(-self._sold, kind="stable")[:_PAIRED_ITEMS]
        self._by_item = train.T.tocsr()
        self._components = randomized_svd(
            self._sample_train(50_000), min(32, *train.shape), n_iter=3, random_state=0
        )[2].T

    def report(self, sample: Sampler) -> dict[str, Any]:
        """The generator between its two baselines: real training baskets and independent items."""
        count = self._test.shape[0]
        generated = indicator_matrix(*sample(count, self._rng), len(self._sold))
        return {
            "held_out_baskets": count,
            "held_out": self.statistics(self._test),
            "generated": self.compare(generated) | self.statistics(generated),
            "training_baskets": self.compare(self._sample_train(count)),
            "independent_items": self.compare(self.independent(count)),
            "size_bins": list(_SIZE_EDGES),
            "top_items": self._top[:20].tolist(),
        }

    def independent(self, count: int) -> sp.csr_array:
        """Real sizes, filled with items by their sales alone."""
        starts = offsets(_sizes(self._sample_train(count)))
        baskets = indicator_matrix(starts, self._rng.choice(self._train.indices, starts[-1]), len(self._sold))
        baskets.sum_duplicates()
        return baskets.sign()

    def compare(self, baskets: sp.csr_array) -> dict[str, float | None]:
        return {
            "detector_auc": self._detect(baskets),
            "size_ks": float(ks_2samp(_sizes(self._test), _sizes(baskets), method="asymp").statistic),
            "item_correlation": _correlation(self._test.sum(0), baskets.sum(0)),
            "pair_correlation": _correlation(self._pairs(self._test), self._pairs(baskets)),
        }

    def statistics(self, baskets: sp.csr_array) -> dict[str, Any]:
        sizes = _sizes(baskets)
        return {
            "mean_size": float(sizes.mean()),
            "near_copies": self._near_copies(baskets),
            "size_shares": (np.histogram(sizes, [*_SIZE_EDGES, np.inf])[0] / len(sizes)).round(4).tolist(),
            "top_item_shares": baskets[:, self._top[:20]].mean(0).astype(float).round(4).tolist(),
        }

    def _sample_train(self, count: int) -> sp.csr_array:
        return self._train[self._rng.permutation(self._train.shape[0])[:count]]

    def _detect(self, baskets: sp.csr_array) -> float | None:
        """The AUC of boosted trees that try to tell these from the held-out ones; 0.5 is a coin toss."""
        if min(baskets.shape[0], self._test.shape[0]) < _MIN_TO_DETECT:
            return None
        both = sp.vstack([self._test, baskets], "csr")
        sizes = _sizes(both)
        features = np.column_stack(
            [both @ self._components / np.sqrt(sizes)[:, None], sizes, both @ np.log1p(self._sold) / sizes]
        )
        is_synthetic = np.arange(len(sizes)) >= self._test.shape[0]
        trees = HistGradientBoostingClassifier(
            max_iter=50, max_leaf_nodes=15, early_stopping=False, random_state=0
        )
        return float(
            roc_auc_score(
                is_synthetic,
                cross_val_predict(trees, features, is_synthetic, cv=2, method="decision_function"),
            )
        )

    def _pairs(self, baskets: sp.csr_array) -> Floats:
        """The correlation of each two best-sellers."""
        top = baskets[:, self._top].astype(np.float64)
        share = top.mean(0)
        spread = np.sqrt(np.clip(share * (1 - share), 1e-12, None))
        covariance = (top.T @ top).toarray() / top.shape[0] - np.outer(share, share)
        return np.asarray(covariance / np.outer(spread, spread))[np.triu_indices(len(share), 1)]

    def _near_copies(self, baskets: sp.csr_array) -> float | None:
        """The share of large baskets whose Jaccard overlap with some training basket is 0.8 or more."""
        large = baskets[_sizes(baskets) >= _COPY_SIZE][:1_000]
        seen_sizes, copies = _sizes(self._train), []
        for row, size in enumerate(_sizes(large)):
            shared = np.bincount(
                self._by_item[large.indices[large.indptr[row] : large.indptr[row + 1]]].indices, minlength=1
            )
            close = np.flatnonzero(shared >= _COPY_OVERLAP * size - 1e-9)
            copies.append((shared[close] / (size + seen_sizes[close] - shared[close]) >= _COPY_OVERLAP).any())
        return float(np.mean(copies)) if copies else None


def summarize(metrics: dict[str, Any]) -> list[str]:
    generated = metrics["generated"]
    test = metrics["held_out"]
    if generated["detector_auc"] is None:
        return ["There are too few orders to judge the synthetic baskets."]
    sentence = (
        f"A detector tells synthetic baskets from real ones with AUC {generated['detector_auc']:.2f} "
        f"(0.50 is a coin toss; independent items give {metrics['independent_items']['detector_auc']:.2f})."
    )
    if generated["near_copies"] is None or test["near_copies"] is None:
        return [sentence]
    return [
        sentence,
        f"{generated['near_copies']:.1%} of them nearly copy a training basket; "
        f"so do {test['near_copies']:.1%} of unseen real ones.",
    ]


def _sizes(baskets: sp.csr_array) -> Ints:
    return np.diff(np.asarray(baskets.indptr))


def _correlation(first: Floats, second: Floats) -> float | None:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else None
