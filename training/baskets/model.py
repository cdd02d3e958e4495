"""The whole `baskets` model of either recipe: a recommender, a generator, and their vocabulary."""

from dataclasses import asdict

import numpy as np

from app.artifacts.bundle import Bundle
from app.core.baskets import Baskets, TrainingData
from app.core.catalogue import Catalogue, Item
from app.core.errors import NotEnoughData
from training.baskets.config import GeneratorConfig, PaperBasketsConfig, RecommenderConfig
from training.baskets.generator.amounts import fit_amounts
from training.baskets.generator.trainer import fit_network, train_generator
from training.baskets.items import count_buyers, find_dormant, usual_prices
from training.baskets.paper.trainer import train_paper
from training.baskets.recommender.folds import train_on_other_process
from training.baskets.recommender.trainer import train_recommender
from training.baskets.similar import fit_similar
from training.influence import limit_orders, without_catch_alls
from training.run import Run, TrainedModel

_MIN_PURCHASES = 20


def train_default_baskets(
    sales: TrainingData,
    catalogue: Catalogue,
    recommender: RecommenderConfig,
    generator: GeneratorConfig,
    run: Run,
) -> TrainedModel:
    limited = capped_per_buyer(sales)
    if run.distributed.size > 1:
        run.distributed.broadcast(lambda: _task(limited, catalogue, recommender, generator))
    parts = {
        "recommender": train_recommender(limited, catalogue, recommender, run),
        "generator": train_generator(limited, generator, run),
    }
    run.progress("Finding substitutes", 0, 0)
    vectors = parts["recommender"].bundle.parts["autoencoder"].arrays["vectors"]
    similar = fit_similar(limited, vectors, run.rng("similar"))
    return TrainedModel(
        _bundle(sales, {name: part.bundle for name, part in parts.items()} | {"similar": similar}),
        parts["recommender"].metrics | {"synthetic": parts["generator"].metrics},
        [sentence for part in parts.values() for sentence in part.summary],
    )


def train_paper_baskets(sales: TrainingData, config: PaperBasketsConfig, run: Run) -> TrainedModel:
    limited = capped_per_buyer(sales)
    paper = train_paper(limited, config, run)
    parts = {"paper": paper.bundle, "similar": fit_similar(limited, None, run.rng("similar"))}
    return TrainedModel(_bundle(sales, parts), paper.metrics, paper.summary)


def _task(
    sales: TrainingData, catalogue: Catalogue, recommender: RecommenderConfig, generator: GeneratorConfig
) -> Bundle:
    described = {item: (entry.name, entry.category, entry.group) for item, entry in catalogue.items()}
    values = {"items": sales.items, "stores": sales.stores, "catalogue": described}
    configs = {"recommender": asdict(recommender), "generator": asdict(generator)}
    amounts = {"quantities": sales.quantities, "prices": sales.prices}
    return Bundle(vars(sales.baskets) | amounts, values | configs)


def join_training(task: Bundle, run: Run) -> None:
    """In a distributed training, the other processes take the two auto-encoders' steps in the same order."""
    arrays, values = dict(task.arrays), task.values
    amounts = arrays.pop("quantities"), arrays.pop("prices")
    sales = TrainingData(Baskets(**arrays), values["items"], values["stores"], *amounts)
    catalogue = {
        item: Item(name, category, group=group)
        for item, (name, category, group) in values["catalogue"].items()
    }
    train_on_other_process(sales, catalogue, RecommenderConfig(**values["recommender"]), run)
    fit_network(sales, GeneratorConfig(**values["generator"]), run)


def _bundle(sales: TrainingData, parts: dict[str, Bundle]) -> Bundle:
    values = {"items": sales.items, "stores": sales.stores}
    arrays = {"buyers": count_buyers(sales), "dormant": find_dormant(sales)}
    # The generator keeps these codes when a refresh changes the items.
    arrays["generator_codes"] = np.arange(len(sales.items), dtype=np.int32)
    return Bundle(
        arrays,
        values,
        parts | {"amounts": fit_amounts(sales), "prices": Bundle(usual_prices(sales)._asdict())},
    )


def capped_per_buyer(sales: TrainingData) -> TrainingData:
    _check(sales)
    return limit_orders(without_catch_alls(sales))


def _check(sales: TrainingData) -> None:
    sizes = sales.baskets.sizes
    purchases = int((sizes > 0).sum())
    if purchases < _MIN_PURCHASES:
        raise NotEnoughData(
            f"It needs at least {_MIN_PURCHASES} purchases and there are {purchases}. "
            "Import more orders, or widen `--since` and `--until`."
        )
    if len(sales.items) < 2:
        raise NotEnoughData(
            f"Only one item, {sales.items[0]!r}, was ever purchased. Import orders of more items, "
            "or name the right column with `--column item=HEADER`."
        )
    if sizes.max() < 2:
        raise NotEnoughData(
            "No purchase holds two items, so nothing shows what goes together. If the id column numbers "
            "lines and not orders, import into a new database with `--column transaction_id=HEADER`."
        )
