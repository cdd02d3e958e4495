"""The default propensity network beside its twins, boosted trees, logistic regression and BG/NBD."""

from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from app.core.arrays import Floats
from benchmarks.common import hardware, parser, print_table, read_training_data
from benchmarks.propensity.peers import PEERS, Peer, bg_nbd
from benchmarks.propensity.splits import SHOPS, TABLES, history_split, table_split
from training.propensity.config import Mask, PropensityConfig
from training.propensity.ensemble import fit_ensemble
from training.propensity.evaluation import figures
from training.propensity.examples import Examples
from training.propensity.trainer import one_thread
from training.run import Run

TWINS: dict[Mask, str] = {"alternating": "Pannier", "dropout": "Dropout twin", "none": "No-mask twin"}
FIGURES = ("auc", "pr_auc", "log_loss", "top_decile_lift", "predicted_over_observed")


def predictions(seen: Examples, rows: Floats, peers: dict[str, Peer], run: Run) -> dict[str, Floats]:
    models = [fit_ensemble(seen, PropensityConfig(), mask, run, "") for mask in TWINS]
    own = {name: model.score(rows).probabilities for name, model in zip(TWINS.values(), models, strict=True)}
    return own | {name: peer(seen, rows, run) for name, peer in peers.items()}


def measure(data: Path, name: str, seeds: int) -> None:
    if name in SHOPS:
        file, horizon_days = SHOPS[name]
        split = partial(history_split, read_training_data(data / file), horizon_days)
        peers = PEERS | {"BG/NBD": partial(bg_nbd, horizon_days=horizon_days)}
    else:
        split, peers = partial(table_split, data, name), PEERS
    results = defaultdict(list)
    for run in map(Run, range(seeds)):
        seen, held = split(run)
        for method, chances in predictions(seen, held.rows, peers, run).items():
            found = figures(held.labels, chances)
            results[method].append([found[figure] for figure in FIGURES])
    own = np.array(results["Pannier"])[:, 0]
    rows = []
    for method, found_by_seed in results.items():
        gaps = np.array(found_by_seed)[:, 0] - own
        means = [f"{mean:.4f}" for mean in np.mean(found_by_seed, axis=0)]
        rows.append([method, *means, f"{gaps.min():+.4f} to {gaps.max():+.4f}"])
    print_table([name, *FIGURES, "AUC less Pannier's, over the seeds"], rows)


@one_thread()
def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=[*SHOPS, *TABLES])
    arguments.add_argument("--seeds", type=int, default=3)
    options = arguments.parse_args()
    print(hardware(), end="\n\n")
    for name in [options.only] if options.only else [*SHOPS, *TABLES]:
        measure(options.data, name, options.seeds)


if __name__ == "__main__":
    main()
