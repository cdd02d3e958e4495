"""NDCG@10 of the default recommender, of its peers, and of itself with each family of features left out."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import hardware, parser, print_table, read_training_data
from benchmarks.recommend.ablation import SHOPPER_FAMILIES, variants
from benchmarks.recommend.cost import cost
from benchmarks.recommend.new_items import new_items, read_catalogue
from benchmarks.recommend.peers import PEERS
from benchmarks.recommend.split import Split, split

SETS = ("groceries", "belgian-retail", "online-retail", "ta-feng")
PARTS = ("peers", "pannier", "new-items", "cost")
Figures = Iterator[tuple[str, str]]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS[:-1])
    options = arguments.parse_args()
    table: dict[str, dict[str, str]] = {}
    for name in options.sets:
        for row, figure in _figures(options.data, name, options.parts):
            print(f"{name}: {row}: {figure}", file=sys.stderr, flush=True)
            table.setdefault(row, {})[name] = figure
    print(hardware())
    rows = ([row, *(figures.get(name, "") for name in options.sets)] for row, figures in table.items())
    print_table(["", *options.sets], rows)


def _figures(data: Path, name: str, parts: list[str]) -> Figures:
    sales = read_training_data(data / f"{name}.parquet")
    if "cost" in parts:
        yield from cost(sales).items()
    test, has_shoppers = split(sales), bool(sales.baskets.shopper.max() >= 0)
    if "peers" in parts:
        yield from _peers(test, has_shoppers)
    if "pannier" in parts:
        yield from _pannier(test, has_shoppers)
    if "new-items" in parts and (catalogue := read_catalogue(data, name)):
        yield from new_items(sales, catalogue).items()


def _peers(test: Split, has_shoppers: bool) -> Figures:
    validation = split(test.past)
    for title, peer in PEERS.items():
        if has_shoppers or not peer.needs_shoppers:
            settings = peer.tune(validation)
            print(f"{title} chose {settings}", file=sys.stderr)
            yield title, f"{test.score(peer.fit(test, **settings)):.3f}"


def _pannier(test: Split, has_shoppers: bool) -> Figures:
    for family, recommender in variants(test):
        for shoppers in (False, True)[family in SHOPPER_FAMILIES : 1 + has_shoppers]:
            title = "Pannier, shopper known" if shoppers else "Pannier"
            yield f"{title}, without {family}" if family else title, f"{test.rank(recommender, shoppers):.3f}"
            if not family:
                yield f"{title}, predicted over observed", f"{test.calibration(recommender, shoppers):.2f}"


if __name__ == "__main__":
    main()
