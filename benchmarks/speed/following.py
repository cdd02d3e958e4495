"""The cost of keeping current: a refresh and a training, requests meanwhile, a stock change, and a week."""

import argparse
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import timedelta
from statistics import median

import polars as pl

from app.database import jobs
from app.database.connection import Database
from benchmarks.common import hardware, print_table
from benchmarks.large_shop import LargeShop
from benchmarks.speed.harness import PANNIER, Home, Server, new_home
from benchmarks.speed.scale import prepare
from pannier.demo.grocer import simulate

SIZES = ("150000x20000", "3000000x50000")
_ROUNDS = 3


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("sizes", nargs="*", metavar="TRANSACTIONSxITEMS", default=SIZES)
    arguments.add_argument("--parts", nargs="+", choices=("costs", "week"), default=("costs", "week"))
    options = arguments.parse_args()
    print(f"{hardware()}\n")
    for size in options.sizes if "costs" in options.parts else ():
        with new_home() as home:
            with ProcessPoolExecutor(1) as apart:  # a command's peak memory starts from this process's
                name = apart.submit(prepare, LargeShop(*map(int, size.split("x"))), home).result()
            print_table(["Transactions × items", name], list(costs(home)))
    if "week" in options.parts:
        print_table(["Day", "Versions", "Disk", "Server", "Worker"], list(week()))


def costs(home: Home) -> Iterator[tuple[str, str]]:
    home.run("import", "orders.parquet")
    training, first = home.run("train", "--only", "baskets"), home.run("refresh")
    later = sorted(home.run("refresh") for _ in range(_ROUNDS))[_ROUNDS // 2]
    for name, cost in (
        ("`train --only baskets`", training),
        ("The first refresh", first),
        ("A later one", later),
    ):
        yield name, f"{cost.seconds:.1f} s, {cost.gigabytes:.1f} GB"
    with home.serve([PANNIER, "serve", "--no-jobs"]) as server:
        yield "A stock change", f"{1000 * _stock_change(server):.1f} ms"
        seconds = round(later.seconds) + 4
        beside = {
            "alone": [sys.executable, "-c", ""],
            "beside a refresh": [PANNIER, "refresh"],
            "beside a busy loop": [sys.executable, "-c", "while True: pass"],
        }
        for name, command in beside.items():
            loads = []
            for _ in range(_ROUNDS):
                with home.start("nice", *command) as process:
                    loads.append(server.load("/recommend", home.folder / "anonymous", 8, seconds))
                    if command[0] == PANNIER:
                        process.wait()
            load = sorted(loads)[_ROUNDS // 2]
            yield f"`/recommend` {name}", f"{load.per_second:,.0f}/s, p99 {load.p99_ms:.0f} ms"


def _stock_change(server: Server) -> float:
    seconds = []
    for entry in server.ask("/recommend", {"items": [], "k": 50})["recommendations"]:
        for available in (False, True):
            start = time.perf_counter()
            server.ask("/items", {"items": [{"item": entry["item"], "available": available}]}, "PATCH")
            seconds.append(time.perf_counter() - start)
    return median(seconds)


def week() -> Iterator[list[object]]:
    """The simulated grocer's last week, with a refresh for each hour and a training for each day."""
    lines = simulate().lines.filter(status="sale").drop("status", "updated_at")
    start = lines.select(pl.col("time").max() - timedelta(days=7)).item()
    with new_home() as home, closing(Database(f"sqlite:///{home.folder}/.pannier/pannier.db")) as database:
        lines.filter(pl.col("time") < start).write_parquet(home.folder / "orders.parquet")
        home.run("import", "orders.parquet")
        home.run("train", "--only", "baskets")
        with (
            home.serve([PANNIER, "serve", "--no-jobs"]) as server,
            home.start(PANNIER, "worker", "--no-refresh", "--every", "never") as worker,
        ):
            for hour in range(1, 7 * 24 + 1):
                ends = start + timedelta(hours=hour - 1), start + timedelta(hours=hour)
                _post(server, lines.filter(pl.col("time").is_between(*ends, closed="left")))
                if hour % 24 == 12:
                    _run_job(database, server, "daily")
                _run_job(database, server, "refresh")
                if hour % 24 == 0:
                    disk = sum(
                        path.stat().st_size for path in (home.folder / ".pannier/artifacts").rglob("*")
                    )
                    sizes = disk / 2**20, server.megabytes(), Server("", worker.pid).megabytes()
                    versions = server.ask("/models/baskets/versions")["versions"]
                    yield [hour // 24, len(versions), *(f"{size:,.0f} MB" for size in sizes)]


def _post(server: Server, lines: pl.DataFrame) -> None:
    shared = pl.col("shopper_id").first(), pl.col("time").first().dt.to_string("%+")
    orders = lines.group_by("transaction_id").agg(*shared, items=pl.struct("item", "quantity", "price"))
    if len(orders):
        server.ask("/transactions", {"transactions": orders.to_dicts()})


def _run_job(database: Database, server: Server, schedule: jobs.ScheduleName) -> None:
    """Queues it without waiting for its time, and waits until the server has its version."""
    before = server.ask("/ready")["models"]
    while not jobs.enqueue_if_due(database, schedule, {}, 0):
        time.sleep(0.1)
    deadline = time.monotonic() + 300
    while server.ask("/ready")["models"] == before:
        if time.monotonic() > deadline:
            raise RuntimeError(f"The {schedule} job published nothing: {server.ask('/training-jobs')}")
        time.sleep(0.1)


if __name__ == "__main__":
    main()
