"""The whole `baskets` model of either recipe: a recommender, a generator, and their vocabulary."""

from functools import partial

from app.artifacts.bundle import Bundle
from app.catalogue import Catalogue
from app.errors import NotEnoughData
from app.ledger import Sales
from training.baskets.generator.amounts import fit_amounts
from training.baskets.generator.config import GeneratorConfig
from training.baskets.generator.trainer import fit_network, train_generator
from training.baskets.items import count_buyers, find_dormant
from training.baskets.paper.config import PaperBasketsConfig
from training.baskets.paper.trainer import train_paper
from training.baskets.recommender.config import RecommenderConfig
from training.baskets.recommender.stages import assist
from training.baskets.recommender.trainer import train_recommender
from training.influence import limit_orders, without_catch_alls
from training.run import Run, Trained

_FEWEST_PURCHASES = 20


def train_default_baskets(
    sales: Sales, catalogue: Catalogue, recommender: RecommenderConfig, generator: GeneratorConfig, run: Run
) -> Trained:
    limited = _limited(sales)
    run.team.summon(partial(_assist, limited, catalogue, recommender, generator))
    parts = {
        "recommender": train_recommender(limited, catalogue, recommender, run),
        "generator": train_generator(limited, generator, run),
    }
    return Trained(
        _bundle(sales, {name: part.bundle for name, part in parts.items()}),
        parts["recommender"].metrics | {"synthetic": parts["generator"].metrics},
        [sentence for part in parts.values() for sentence in part.summary],
    )


def train_paper_baskets(sales: Sales, config: PaperBasketsConfig, run: Run) -> Trained:
    paper = train_paper(_limited(sales), config, run)
    return Trained(_bundle(sales, {"paper": paper.bundle}), paper.metrics, paper.summary)


def _assist(
    sales: Sales, catalogue: Catalogue, recommender: RecommenderConfig, generator: GeneratorConfig, run: Run
) -> None:
    """What the rest of a team does: the two auto-encoders' steps, in the leader's order."""
    assist(sales, catalogue, recommender, run)
    fit_network(sales, generator, run)


def _bundle(sales: Sales, parts: dict[str, Bundle]) -> Bundle:
    values = {"items": sales.items, "stores": sales.stores}
    arrays = {"buyers": count_buyers(sales), "dormant": find_dormant(sales)}
    return Bundle(arrays, values, parts | {"amounts": fit_amounts(sales)})


def _limited(sales: Sales) -> Sales:
    _check(sales)
    return limit_orders(without_catch_alls(sales))


def _check(sales: Sales) -> None:
    sizes = sales.ledger.sizes
    purchases = int((sizes > 0).sum())
    if purchases < _FEWEST_PURCHASES:
        raise NotEnoughData(
            f"It needs at least {_FEWEST_PURCHASES} purchases and there are {purchases}. "
            "Import more orders, or widen --since and --until."
        )
    if len(sales.items) < 2:
        raise NotEnoughData(
            f"Only one item, {sales.items[0]!r}, was ever purchased. Import orders of more items, "
            "or name the right column with --column item=HEADER."
        )
    if sizes.max() < 2:
        raise NotEnoughData(
            "No purchase holds two items, so nothing shows what goes together. If the id column numbers "
            "lines and not orders, import into a new store with --column transaction_id=HEADER."
        )
