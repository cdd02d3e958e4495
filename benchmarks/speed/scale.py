"""Simulated chains of several sizes, from import to serving: time, peak memory and the cost of a request."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.common import hardware, print_table
from benchmarks.large_shop import LargeShop
from benchmarks.speed.harness import PANNIER, half_carts, new_home, write_orders

SIZES = ("300000x20000", "300000x200000", "3000000x50000")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("sizes", nargs="*", metavar="TRANSACTIONSxITEMS", default=SIZES)
    print(f"{hardware()}\n")
    header = [
        "Transactions × items",
        "Import",
        "Train",
        "Score",
        "Export",
        "Anonymous",
        "With a shopper",
        "1 and 2 workers",
    ]
    print_table(header, map(measure, arguments.parse_args().sizes))


def measure(size: str) -> list[str]:
    transactions, items = map(int, size.split("x"))
    with new_home() as home:
        # Apart, since a command's peak memory starts from that of the process that launches it.
        with ProcessPoolExecutor(1) as apart:
            carts = apart.submit(
                prepare, LargeShop(transactions, items), home.folder / "orders.parquet"
            ).result()
        commands = (
            ["import", "orders.parquet"],
            ["train"],
            ["score", "scores.parquet"],
            ["export", "out.parquet"],
        )
        costs = [
            f"{cost.seconds:.0f} s, {cost.gigabytes:.1f} GB"
            for cost in (home.run(*words) for words in commands)
        ]
        anonymous = home.bodies("anonymous", ({"items": cart} for cart, _ in carts))
        personal = home.bodies("personal", ({"items": cart, "shopper_id": who} for cart, who in carts))
        with home.serve() as server:
            rates = [
                f"{server.load('/recommend', bodies, 32, 4).per_second:,.0f}/s"
                for bodies in (anonymous, personal)
            ]
            alone = server.megabytes()
        with home.serve([PANNIER, "serve", "--workers", "2"]) as server:
            server.load("/recommend", personal, 32, 4)
            return [
                f"{transactions:,} × {items:,}",
                *costs,
                *rates,
                f"{alone:,.0f}, {server.megabytes():,.0f} MB",
            ]


def prepare(shop: LargeShop, path: Path) -> list[tuple[list[str], str]]:
    return half_carts(write_orders(shop.sales(), path))


if __name__ == "__main__":
    main()
