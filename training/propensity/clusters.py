"""Cluster the training rows. Only centres are kept, so any later row goes to the nearest one."""

import numpy as np
import torch
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.special import xlogy
from sklearn.cluster import KMeans

from app.core.arrays import Bools, Floats, Ints
from app.propensity.network import Centres
from training.propensity.config import Clustering
from training.propensity.encoding import Encoded
from training.propensity.examples import Examples, sample

_COUNTS = range(2, 9)
_SAMPLE = 6_000
_LINKAGE_SAMPLE = 3_000  # complete linkage needs every pair's distance
_MIN_SEGMENT = 0.02
_WEAKEST_COLUMN = 0.25  # of the strongest; a weaker one would only blur the segments


def paper_clusters(encoded: Encoded, count: int, method: Clustering, rng: np.random.Generator) -> Centres:
    """On the standardised inputs, with no regard to the label."""
    most = 5 * _SAMPLE if method == "k-means" else _LINKAGE_SAMPLE
    points = encoded.inputs(sample(len(encoded.positions), encoded.affordable(most), rng))
    weights = np.ones(points.shape[1], np.float32)
    if method == "k-means":
        return _centres(_k_means(points, count, rng), weights, 2)
    clusters = fcluster(linkage(points, "complete", "cityblock"), count, "maxclust")
    # The median is the point nearest to a cluster's rows by L1.
    medians = [np.median(points[clusters == cluster], axis=0) for cluster in np.unique(clusters)]
    return _centres(np.array(medians), weights, 1)


def segments(
    encoded: Encoded, examples: Examples, strengths: Floats, count: int | None, rng: np.random.Generator
) -> Centres:
    """K-means with each column weighted by what it says about the label, the keenest buyers first.

    With no count given, it is the smallest whose purchase rates predict unseen rows about as well as any.
    """
    # Segments describe today's shoppers, so they come from the newest snapshot.
    chosen = np.flatnonzero(examples.periods == examples.periods.min())
    chosen = chosen[sample(len(chosen), encoded.affordable(_SAMPLE), rng)]
    points = encoded.inputs(chosen)
    labels = examples.labels[chosen]
    column = encoded.piecewise.column.numpy()
    spread = np.sqrt(np.bincount(column, points.var(0), len(strengths)) + 1e-6)
    weak = strengths < _WEAKEST_COLUMN * strengths.max()
    weights = np.where(weak, 0, strengths / spread).astype(np.float32)[column]
    used = np.flatnonzero(weights)
    near = points[:, used] * weights[used]
    if count is None:
        count = _best_count(near, labels, examples.take(chosen).folds(3, rng) == 0, rng)
    found = _k_means(near, count, rng)
    rates = _rates(_nearest(near, found), labels, len(found))
    centres = np.zeros((len(found), len(weights)), np.float32)
    centres[:, used] = found[np.argsort(-rates, kind="stable")]
    return _centres(centres, weights, 2)


def _best_count(points: Floats, labels: Bools, held: Bools, rng: np.random.Generator) -> int:
    if held.all():
        return 1
    losses: dict[int, Floats] = {}
    for count in _COUNTS:
        centres = _k_means(points[~held], count, rng)
        clusters = _nearest(points, centres)
        if losses and np.bincount(clusters, minlength=count).min() < _MIN_SEGMENT * len(points):
            continue
        rates = _rates(clusters[~held], labels[~held], len(centres))[clusters[held]]
        losses[count] = -xlogy(labels[held], rates) - xlogy(~labels[held], 1 - rates)
    best = min(losses.values(), key=np.mean)
    return next(
        count
        for count, loss in losses.items()
        if (loss - best).mean() <= (loss - best).std() / len(best) ** 0.5
    )


def _k_means(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    distinct = len(np.unique((points.astype(np.float64) @ rng.random(points.shape[1])).round(6)))
    found = KMeans(min(count, distinct), n_init=2, max_iter=30, random_state=rng.integers(2**31)).fit(points)
    # Its threads add up in any order, so the centres are taken again from the clusters.
    return np.array([points[found.labels_ == cluster].mean(0) for cluster in np.unique(found.labels_)])


def _nearest(points: Floats, centres: Floats) -> Ints:
    return np.asarray((np.square(centres).sum(1) - 2 * points @ centres.T).argmin(1))


def _rates(clusters: Ints, labels: Bools, count: int) -> Floats:
    overall = (labels.sum() + 0.5) / (len(labels) + 1)
    return np.asarray(
        (np.bincount(clusters, labels, count) + overall) / (np.bincount(clusters, None, count) + 1)
    )


def _centres(points: Floats, weights: Floats, norm: int) -> Centres:
    centres = Centres(len(points), len(weights), norm)
    centres.centres = torch.from_numpy(points).float()
    centres.weights = torch.from_numpy(weights)
    return centres
