"""Table 1 of "A New Cluster-Aware Regularization of Neural Networks", redone on two public tables."""

from typing import get_args

import numpy as np

from benchmarks.common import hardware, parser, print_table
from benchmarks.propensity.splits import TABLES, table_split
from training.propensity.config import Architecture, Mask, PaperPropensityConfig
from training.propensity.evaluation import auc
from training.propensity.examples import Examples
from training.propensity.paper import fit_paper
from training.propensity.trainer import one_thread
from training.run import Run

MASKS: dict[Mask, str] = {
    "alternating": "Proposed",
    "dropout": "Dropout",
    "none": "No mask",
    "always": "Always on",
    "random": "Random clusters",
}
SETTINGS = {name: PaperPropensityConfig(name) for name in get_args(Architecture)} | {
    "4x4, second layer": PaperPropensityConfig(layer=2),
    "4x4, keeping 1/2": PaperPropensityConfig(keep=0.5),
}


def trials(seen: Examples, held: Examples, config: PaperPropensityConfig, seeds: int) -> list[str]:
    models = [model for mask in MASKS for model in fit_paper(seen, config, mask, Run(), "", trials=seeds)]
    # Before rounding, which would tie the rows of a network that has hardly learned.
    areas = [auc(held.labels, model.assess(held.rows)[0])[0] for model in models]
    points = 100 * np.reshape(areas, (len(MASKS), seeds))
    gains = points[0] - points[1]
    sizes = np.bincount(models[0].assess(seen.rows)[1], minlength=len(models[0].centres))
    return [
        *(f"{row.mean():.1f} ± {row.std():.1f}" for row in points),
        f"{gains.mean():+.1f}, {(gains > 0).sum()} of {seeds}",
        " / ".join(f"{size:,}" for size in sorted(sizes, reverse=True)),
    ]


@one_thread()
def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=5)
    options = arguments.parse_args()
    print(hardware(), end="\n\n")
    for name in TABLES:
        seen, held = table_split(options.data, name, Run())
        rows = ([title, *trials(seen, held, config, options.seeds)] for title, config in SETTINGS.items())
        print_table([name, *MASKS.values(), "Gain on dropout, trials won", "Cluster sizes"], list(rows))


if __name__ == "__main__":
    main()
