"""Reproduce Abad and Reyes-Castro's denoising auto-encoder on the ten categories of Groceries.

Exits with an error if the reference run's ROC curve passes below the paper's TPR and FPR.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from app.artifacts.bundle import Bundle
from app.baskets.paper.chain import ChainGenerator
from app.baskets.paper.network import AutoEncoder
from app.baskets.paper.sampling import ItemSets
from app.core.arrays import Floats
from app.database.bulk import training_data_from_lines
from benchmarks.common import hardware, parser, print_table, read_training_data
from training.baskets.config import PaperBasketsConfig
from training.baskets.paper.confusion import THRESHOLDS, Cells, ConfusionCounts, count_outcomes
from training.baskets.paper.fitting import fit
from training.baskets.paper.selection import Trial, best, cross_validate
from training.baskets.paper.trainer import train_paper
from training.run import Run

PAPER_TPR, PAPER_FPR = 0.784, 0.122
TRAINING_BASKETS = 6_885
GENERATED = 20_000
CHAIN_STEPS = 30  # enough for ten items to forget the start, which has the right frequencies by construction
HIDDEN = 100
NO_ITEMS = np.empty(0, np.int32)
REFERENCE = PaperBasketsConfig(
    hidden_sizes=(HIDDEN,), steps=50_000, batch_size=64, learning_rate=1e-5, clip=1
)
VARIANTS = {
    "Decaying clip": replace(REFERENCE, clip_decay=1e-3),
    "Walkback": replace(REFERENCE, walkback=2),
}
SIZES = PaperBasketsConfig(hidden_sizes=(2, 5, 10, 50, 100, 200))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--retail", action="store_true", help="run the defaults on Online Retail instead")
    options = arguments.parse_args()
    print(f"{hardware()}, seed {options.seed}\n")
    (try_retail if options.retail else reproduce)(options.data, Run(options.seed))


def reproduce(data: Path, run: Run) -> None:
    categories, baskets = read_categories(data)
    count = len(categories)
    training, held_out = map(
        baskets.take, np.split(run.rng("split").permutation(len(baskets)), [TRAINING_BASKETS])
    )

    trials = cross_validate(training, count, SIZES, run)
    rows = ((trial.hidden, trial.threshold, f"{trial.error:.4f}") for trial in trials)
    print_table(["Hidden units", "η", "Cross-validated misclassification"], rows)

    configs = {"Reference": REFERENCE, **VARIANTS}
    networks = {name: fit(training, count, HIDDEN, config, run, name) for name, config in configs.items()}
    networks["Default settings"] = fit(training, count, best(trials).hidden, SIZES, run, "Default settings")
    tallies = {
        name: count_outcomes(network, held_out, run.rng("held-out")) for name, network in networks.items()
    }
    (trial,) = cross_validate(training, count, REFERENCE, run)
    print_operating_points(tallies["Reference"], trial)
    print_rocs(tallies)
    print_generated(networks, categories, training, held_out, run)

    reference = tallies["Reference"]
    if not np.any((_rates(reference.present) >= PAPER_TPR) & (_rates(reference.absent) <= PAPER_FPR)):
        sys.exit(f"The reference run missed TPR {PAPER_TPR} at FPR {PAPER_FPR}.")


def try_retail(data: Path, run: Run) -> None:
    sales = read_training_data(data / "online-retail.parquet")
    trained = train_paper(sales, PaperBasketsConfig(), run)
    print(*trained.summary, "", sep="\n")
    chain, purchases = ChainGenerator(trained.bundle), sales.baskets.purchases()
    samples = {"Real": ItemSets(purchases.starts, purchases.items)}
    for steps in (0, 3, 10, 30, 100):
        samples[f"{steps} steps"] = ItemSets(*chain.generate(2_000, run.rng("chain"), NO_ITEMS, steps))
    sizes = {name: np.diff(baskets.starts) for name, baskets in samples.items()}
    rows = ((name, f"{size.mean():.1f}", f"{np.median(size):.0f}") for name, size in sizes.items())
    print_table(["Baskets", "Mean size", "Median size"], rows)


def read_categories(data: Path) -> tuple[list[str], ItemSets]:
    category_of = dict(pl.read_csv(data / "groceries-items.csv").select("item", "category").rows())
    lines = pl.read_parquet(data / "groceries.parquet")
    sales = training_data_from_lines(lines.with_columns(pl.col("item").replace_strict(category_of)))
    return sales.items, ItemSets(sales.baskets.starts, sales.baskets.items)


def within_paper_fpr(trial: Trial) -> float:
    """The lowest η at which no validation fold's FPR exceeds the paper's."""
    worst = np.max([_rates(fold.absent) for fold in trial.folds], axis=0)
    return float(THRESHOLDS[np.argmax(worst <= PAPER_FPR)])


def print_operating_points(cells: ConfusionCounts, trial: Trial) -> None:
    thresholds = {"η for the paper's FPR": within_paper_fpr(trial), "η for fewest errors": trial.threshold}
    rows: list[list[object]] = [["The paper", "", PAPER_TPR, PAPER_FPR, "", ""]]
    for name, threshold in thresholds.items():
        figures = cells.confusion(threshold)
        rates = (f"{figures[key]:.3f}" for key in ("tpr", "fpr", "removed_tpr", "error"))
        rows.append([f"Reference run, {name}", threshold, *rates])
    identity_baseline = cells.identity_baseline()
    rows.append(
        [
            "Copying the input",
            "",
            f"{identity_baseline['tpr']:.3f}",
            0,
            0,
            f"{identity_baseline['error']:.3f}",
        ]
    )
    print_table(["", "η", "TPR", "FPR", "TPR, removed items", "Misclassification"], rows)

    matrix = cells.confusion(within_paper_fpr(trial))
    print_table(
        [f"η = {matrix['threshold']}", "Called absent", "Called present"],
        [
            ["Absent", f"{matrix['true_negatives']:,}", f"{matrix['false_positives']:,}"],
            ["Present", f"{matrix['false_negatives']:,}", f"{matrix['true_positives']:,}"],
        ],
    )


def print_rocs(tallies: dict[str, ConfusionCounts]) -> None:
    """Each curve is read at the same false positive rates. A cell is all items / removed items."""
    fprs = [0.01, 0.02, 0.05, PAPER_FPR, 0.2, 0.4]
    columns = []
    for cells in tallies.values():
        fpr, whole, removed = (_rates(part)[::-1] for part in (cells.absent, cells.present, cells.removed))
        read = [[*np.interp(fprs, fpr, tpr), np.trapezoid(tpr, fpr)] for tpr in (whole, removed)]
        columns.append([f"{left:.3f} / {right:.3f}" for left, right in zip(*read, strict=True)])
    print_table(["TPR at FPR", *tallies], zip([*fprs, "Area"], *columns, strict=True))


def print_generated(
    networks: dict[str, AutoEncoder], categories: list[str], training: ItemSets, held_out: ItemSets, run: Run
) -> None:
    samples = {"Training": training, "Held out": held_out}
    for name, network in networks.items():
        chain = ChainGenerator(Bundle.of(network, chain_steps=CHAIN_STEPS))
        samples[name] = ItemSets(*chain.generate(GENERATED, run.rng("chain"), NO_ITEMS, None))
    real = training.support(len(categories))
    columns = []
    for baskets in samples.values():
        shares = baskets.support(len(categories))
        columns.append([f"{value:.3f}" for value in (*shares, np.abs(shares - real).mean(), shares.sum())])
    names = [*categories, "Mean gap to training", "Mean basket size"]
    print_table(["Share of baskets", *samples], zip(names, *columns, strict=True))


def _rates(cells: Cells) -> Floats:
    return cells.positives / cells.total


if __name__ == "__main__":
    main()
