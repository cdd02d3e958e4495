"""Simulated chains of several sizes, from import to serving: time, peak memory and the cost of a request."""

import argparse
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.common import hardware, print_table
from benchmarks.large_shop import LargeShop
from benchmarks.speed.harness import PANNIER, Cost, Home, half_carts, new_home, write_orders

SIZES = ("300000x20000", "3000000x50000", "1000000x200000")
ROUNDS = 5


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("sizes", nargs="*", metavar="TRANSACTIONSxITEMS", default=SIZES)
    sizes = (map(int, size.split("x")) for size in arguments.parse_args().sizes)
    shops = [LargeShop(transactions, items) for transactions, items in sizes]
    print(f"{hardware()}\n")
    with ExitStack() as stack:
        homes = [stack.enter_context(new_home()) for _ in shops]
        # Apart, since a command's peak memory starts from that of the process that launches it.
        with ProcessPoolExecutor(1) as apart:
            names = list(apart.map(prepare, shops, homes))
        costs = [dict(commands(home, shop)) for home, shop in zip(homes, shops, strict=True)]
        print_table(
            ["Transactions × items", *names],
            (
                [name, *(f"{cost[name].seconds:.1f} s, {cost[name].gigabytes:.1f} GB" for cost in costs)]
                for name in costs[0]
            ),
        )
        memories = [dict(memory(home)) for home in homes]
        print_table(
            ["Serving", *names],
            [*requests(homes), *([name, *(found[name] for found in memories)] for name in memories[0])],
        )


def prepare(shop: LargeShop, home: Home) -> str:
    sales = shop.sales()
    carts = half_carts(write_orders(sales, home.folder / "orders.parquet"))
    home.bodies("anonymous", ({"items": cart} for cart, _ in carts))
    home.bodies("personal", ({"items": cart, "shopper_id": who} for cart, who in carts))
    home.bodies("shoppers", ({"shopper_id": who} for _, who in carts))
    return f"{shop.transactions:,} × {len(sales.items):,}"


def commands(home: Home, shop: LargeShop) -> Iterator[tuple[str, Cost]]:
    home.run("import", "orders.parquet")
    yield "`train`", home.run("train")
    yield "`score`", home.run("score", "out.parquet")
    yield "`score --recommend 5`", home.run("score", "out.parquet", "--recommend", 5)
    yield (
        "`generate`, a tenth as many",
        home.run("generate", "out.parquet", "--count", shop.transactions // 10),
    )
    yield "`export`", home.run("export", "out.parquet")
    yield "`status`", home.run("status")
    yield "`backup`", home.run("backup", "backup")
    with new_home() as spare:
        yield "`restore`", spare.run("restore", home.folder / "backup")
        yield "`erase`", spare.run("erase", "0")
    shutil.rmtree(home.folder / "backup")


def requests(homes: list[Home]) -> Iterator[list[str]]:
    """On one core. The shops take turns, so that the machine's moods fall on all alike."""
    asked = {
        "`/recommend`, anonymous": ("/recommend", "anonymous"),
        "`/recommend` with a shopper": ("/recommend", "personal"),
        "`/propensity`": ("/propensity", "shoppers"),
    }
    with ExitStack() as stack:
        servers = [(stack.enter_context(home.serve()), home.folder) for home in homes]
        for name, (route, bodies) in asked.items():
            rounds = [
                [server.load(route, folder / bodies, 32, 2).per_second for server, folder in servers]
                for _ in range(ROUNDS)
            ]
            yield [name, *(f"{median(rates):,.0f}/s" for rates in zip(*rounds, strict=True))]


def memory(home: Home) -> Iterator[tuple[str, str]]:
    files = (home.folder / ".pannier/artifacts").rglob("*.npy")
    yield "The models' arrays", f"{sum(map(_megabytes, files)):,.0f} MB"
    totals = []
    for workers in (1, 2, 3):
        start = time.perf_counter()
        with home.serve([PANNIER, "serve", "--workers", str(workers)], workers) as server:
            if workers == 1:
                yield "From start to ready", f"{time.perf_counter() - start:.1f} s"
            server.load("/recommend", home.folder / "personal", 32, 3)
            totals.append(server.megabytes())
    yield "Memory with one worker", f"{totals[0]:,.0f} MB"
    yield "Added by a third worker", f"{totals[2] - totals[1]:,.0f} MB"


def _megabytes(file: Path) -> float:
    return file.stat().st_size / 2**20


if __name__ == "__main__":
    main()
