"""The default generator beside independent items, the paper's chain and a tabular synthesizer."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

import numpy as np
import scipy.sparse as sp

from app.artifacts.bundle import Bundle
from app.baskets.generator.sequential import Conditions, Sampler, SequentialGenerator
from app.baskets.paper.chain import ChainGenerator
from app.baskets.paper.sampling import ItemSets
from app.core.arrays import Ints
from app.core.baskets import Baskets, TrainingData, indicator_matrix
from benchmarks.common import hardware, parser, print_table, read_training_data
from benchmarks.large_shop import LargeShop
from training.baskets.config import GeneratorConfig, PaperBasketsConfig
from training.baskets.generator.fidelity import FidelityEvaluator
from training.baskets.generator.trainer import train_generator
from training.baskets.paper.fitting import fit
from training.run import Run

REAL = ("groceries", "online-retail", "ta-feng")
SIMULATED = {"long-tail": LargeShop(150_000, 72_000), "wholesale": LargeShop(5_000, 5_000, mean_size=300)}
MAX_COLUMNS = 500
"""TVAE gives each item a column and a transformer of its own."""
MAX_HELD_OUT = 10_000
CHUNK = 2_048
FIGURES = ("detector_auc", "size_ks", "pair_correlation", "mean_size", "near_copies")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=[*REAL, *SIMULATED], default=[*REAL, *SIMULATED])
    options = arguments.parse_args()
    print(f"{hardware()}\n")
    for name in options.only:
        sales = (
            SIMULATED[name].sales()
            if name in SIMULATED
            else read_training_data(options.data / f"{name}.parquet")
        )
        order = np.random.default_rng(0).permutation(len(sales.baskets))
        held_rows, seen_rows = np.split(order, [min(len(order) // 5, MAX_HELD_OUT)])
        held, sales = sales.baskets.take(held_rows), sales.take(seen_rows)
        generator = SequentialGenerator(train_generator(sales, GeneratorConfig(), Run()).bundle)
        header = [
            f"{name}, {len(sales.items):,} items",
            *(figure.replace("_", " ") for figure in FIGURES),
            "baskets/s",
        ]
        print_table(header, list(compare(sales, held, generator, rivals=name in REAL)))
        if name == "online-retail":
            print_table(
                ["Against real December baskets", "detector auc", "item correlation"],
                december(sales, held, generator),
            )


def compare(
    sales: TrainingData, held: Baskets, generator: SequentialGenerator, rivals: bool
) -> Iterator[list[str]]:
    rng, seen = np.random.default_rng(1), sales.baskets.matrix(len(sales.items))
    evaluator = FidelityEvaluator(seen, held.matrix(len(sales.items)), rng)

    def row(name: str, baskets: sp.csr_array, rate: str = "") -> list[str]:
        figures = evaluator.compare(baskets) | evaluator.statistics(baskets)
        return [
            name,
            *(f"{figures[figure]:.{1 if figure == 'mean_size' else 3}f}" for figure in FIGURES),
            rate,
        ]

    yield ["Held-out real baskets", "", "", "", *row("", held.matrix(len(sales.items)))[4:]]
    yield row("Training baskets", seen[: len(held)])
    samplers: dict[str, Sampler] = {
        "Independent items": lambda count, _: arrays(evaluator.independent(count))
    }
    if rivals:
        samplers["The paper's chain"] = chain(sales)
    if rivals and len(sales.items) <= MAX_COLUMNS:
        samplers["TVAE (`ctgan`)"] = tvae(seen)
    samplers["**Sequential**"] = generator.sampler(Conditions(), rng)
    for name, sample in samplers.items():
        start = time.perf_counter()
        chunks = [sample(min(CHUNK, len(held) - done), rng) for done in range(0, len(held), CHUNK)]
        rate = len(held) / (time.perf_counter() - start)
        yield row(
            name,
            sp.vstack([indicator_matrix(*chunk, len(sales.items)) for chunk in chunks], "csr"),
            f"{rate:,.0f}",
        )


def december(sales: TrainingData, held: Baskets, generator: SequentialGenerator) -> Iterator[list[str]]:
    since, until = (datetime(2010, 12, day, tzinfo=UTC).timestamp() / 86_400 for day in (1, 31))
    real = held.take(np.flatnonzero((held.day >= since) & (held.day <= until)))
    rng = np.random.default_rng(2)
    evaluator = FidelityEvaluator(sales.baskets.matrix(len(sales.items)), real.matrix(len(sales.items)), rng)
    for name, conditions in (
        ("Unconditioned", Conditions()),
        ("December 2010", Conditions(since=since, until=until)),
    ):
        sample = generator.sampler(conditions, rng)
        draws = [
            evaluator.compare(indicator_matrix(*sample(len(real), rng), len(sales.items))) for _ in range(5)
        ]
        yield [
            name,
            *(
                f"{np.mean([draw[key] or 0 for draw in draws]):.3f}"
                for key in ("detector_auc", "item_correlation")
            ),
        ]


def chain(sales: TrainingData) -> Sampler:
    config = PaperBasketsConfig()
    network = fit(
        ItemSets(sales.baskets.starts, sales.baskets.items), len(sales.items), 100, config, Run(), ""
    )
    generator = ChainGenerator(Bundle.of(network, chain_steps=config.chain_steps))
    return partial(generator.generate, containing=np.zeros(0, np.int32), steps=None)


def tvae(seen: sp.csr_array) -> Sampler:
    import pandas as pd
    from ctgan import TVAE

    table = pd.DataFrame(seen.toarray().astype(int)).rename(columns=str)
    model = TVAE(epochs=100)
    model.set_random_state(0)
    model.fit(table, list(table.columns))

    def sample(count: int, _: np.random.Generator) -> tuple[Ints, Ints]:
        rows = np.zeros((0, seen.shape[1]))
        for _attempt in range(100):  # it also makes empty baskets, which are drawn again
            drawn = model.sample(count).to_numpy()
            if len(rows := np.vstack([rows, drawn[drawn.any(1)]])) >= count:
                break
        return arrays(sp.csr_array(rows[:count]))

    return sample


def arrays(baskets: sp.csr_array) -> tuple[Ints, Ints]:
    return baskets.indptr, baskets.indices


if __name__ == "__main__":
    main()
