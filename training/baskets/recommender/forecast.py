"""Forecasts each item's rate of sale from its trends.

The ranker sees the shop at only a few cuts, too few to learn which bursts last. Trends are cheap to compute,
so this small Poisson regression learns that from many more.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from app.artifacts.bundle import Bundle
from app.core.arrays import Floats
from training.baskets.recommender.item_features import TrainingWindow, trends
from training.baskets.recommender.loop import training_loop
from training.run import Run

_PERIODS = 24
_ITEMS = 1_500
"""Each window teaches with this many best sellers, and as many other items."""
_STEPS = 300
_BATCH = 1_024


class _Period(NamedTuple):
    end: int
    inputs: Floats  # [items, trends]
    expected: Floats  # sales in the window, by the blend of rates
    sold: Floats


class Forecaster:
    def __init__(self, whole: TrainingWindow, horizon: int, run: Run) -> None:
        """`horizon` is how many purchases ahead the forecast looks."""
        self._run, self._rng = run, run.rng("forecast")
        self._periods = []
        starts, items = whole.baskets.starts, whole.baskets.items
        cuts = np.unique(np.linspace(len(whole) // 5, len(whole) - horizon, _PERIODS, dtype=int)).tolist()
        for done, cut in enumerate(cuts, 1):
            item_trends = trends(whole.before(cut))
            self._names = list(item_trends)
            inputs, blend = _inputs(item_trends, self._names)
            ranked = np.argsort(-blend, kind="stable")[: np.count_nonzero(blend)]
            chosen = np.concatenate([ranked[:_ITEMS], self._rng.permutation(ranked[_ITEMS:])[:_ITEMS]])
            sold = np.bincount(items[starts[cut] : starts[cut + horizon]], minlength=whole.item_count)
            self._periods.append(
                _Period(cut + horizon, inputs[chosen], horizon * blend[chosen], 1.0 * sold[chosen])
            )
            run.progress("Studying trends", done, len(cuts))

    def learn(self, cut: int) -> Bundle:
        """Taught only by the windows that ended by `cut`."""
        _, *columns = zip(*(window for window in self._periods if window.end <= cut), strict=True)
        seen, expected, sold = (torch.from_numpy(np.concatenate(column)).float() for column in columns)
        centre = seen.mean(0)
        spread = seen.std(0, correction=0).clamp(min=0.05)
        seen = ((seen - centre) / spread).clamp(-5, 5)
        with self._run.seeded("forecast"):
            network = _network(seen.shape[1])
        # Few sales earn few steps, which leave the blend as it is.
        steps = min(_STEPS, int(sold.sum()) // 500)
        for _ in training_loop(network, steps, 0.01, "Forecasting demand", self._run):
            rows = torch.from_numpy(self._rng.integers(len(seen), size=_BATCH))
            change = network(seen[rows])[:, 0]
            (expected[rows] * change.exp() - sold[rows] * change).mean().backward()
        scaling = {"centre": centre.numpy(), "spread": spread.numpy()}
        return Bundle(scaling, {"trends": self._names}, {"network": Bundle.of(network)})


def forecast(forecaster: Bundle | None, item_trends: dict[str, Floats]) -> Floats:
    """Each item's purchases per basket. Artifact format 1 kept no forecaster, so it gets the plain blend."""
    inputs, blend = _inputs(item_trends, forecaster.values["trends"] if forecaster else [])
    if not forecaster:
        return blend
    network = forecaster.parts["network"].fill(_network(inputs.shape[1]))
    scaled = (inputs - forecaster.arrays["centre"]) / forecaster.arrays["spread"]
    change = network(torch.from_numpy(scaled).clamp(-5, 5))[:, 0]
    return np.asarray(blend * change.clamp(-4, 2).exp().numpy())


def _network(inputs: int) -> nn.Module:
    """It starts out changing nothing."""
    network = nn.Sequential(nn.Linear(inputs, 32), nn.ReLU(), last := nn.Linear(32, 1))
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return network


def _inputs(item_trends: dict[str, Floats], names: list[str]) -> tuple[Floats, Floats]:
    """Logarithms, with rates as departures from their blend; and that blend."""
    blend = np.mean([item_trends[name] for name in ("rate", "rate_30", "rate_7", "rate_2")], 0)
    relative = ("peak", "steady", *(name for name in names if "rate" in name))
    columns = [item_trends[name] / (blend + 1e-12 if name in relative else 1) for name in names]
    inputs = np.column_stack([blend + 1e-7, *(column + 0.01 for column in columns)])
    return np.log(inputs, dtype=np.float32), blend
