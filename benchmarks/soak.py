"""Mixed traffic against two workers while a trainer retrains and prunes: errors, and memory over time."""

import argparse
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError

from benchmarks.common import hardware, print_table
from benchmarks.speed.harness import PANNIER, Server, new_home
from pannier.demo.grocer import simulate

CLIENTS = 4
SAMPLES = 10


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--minutes", type=float, default=10)
    arguments.add_argument("--postgres", metavar="URL", help="an empty database, instead of SQLite")
    arguments.add_argument("--every", default="2m", help="how often to retrain")
    options = arguments.parse_args()
    lines = simulate().lines.filter(status="sale").drop("status", "updated_at")
    items, shoppers = (lines[name].drop_nulls().unique().sort().to_list() for name in ("item", "shopper_id"))
    with new_home(options.postgres) as home:
        lines.write_parquet(home.folder / "orders.parquet")
        home.run("import", "orders.parquet")
        home.run("train")
        with (
            home.serve([PANNIER, "serve", "--workers", "2"], 2) as server,
            home.start(PANNIER, "worker", "--every", options.every, "--keep", "2"),
            ThreadPoolExecutor(CLIENTS) as clients,
        ):
            end, clock = time.monotonic() + options.minutes * 60, str(lines["time"].max())
            counts = [
                clients.submit(visit, server, seed, end, items, shoppers, clock) for seed in range(CLIENTS)
            ]
            sizes, versions = [], set()
            for _ in range(SAMPLES):
                time.sleep(options.minutes * 60 / SAMPLES)
                sizes.append(f"{server.megabytes():,.0f}")
                versions.add(server.ask("/ready")["models"]["baskets"])
            outcomes = sum((count.result() for count in counts), Counter[tuple[str, str]]())
            jobs = Counter(job["state"] for job in server.ask("/training-jobs")["jobs"])
    print(f"{hardware()}\n")
    print_table(
        ["Route", "Outcome", "Requests"], ([*key, f"{count:,}"] for key, count in sorted(outcomes.items()))
    )
    print(
        f"Jobs: {dict(jobs)}. Versions of baskets served: {len(versions)}.\nMemory in MB: {', '.join(sizes)}."
    )


def visit(
    server: Server, seed: int, end: float, items: list[str], shoppers: list[str], clock: str
) -> Counter[tuple[str, str]]:
    rng, outcomes = random.Random(seed), Counter[tuple[str, str]]()
    while time.monotonic() < end:
        cart, who = rng.sample(items, rng.randint(1, 8)), rng.choice(shoppers)
        order = {"transaction_id": f"soak-{rng.random()}", "shopper_id": who, "time": clock, "items": cart}
        requests = [
            (100, "POST", "/recommend", {"items": cart}),
            (60, "POST", "/recommend", {"items": cart, "shopper_id": who, "explain": rng.random() < 0.1}),
            (30, "POST", "/propensity", {"shopper_id": who}),
            (2, "POST", "/recommend/batch", {"requests": [{"items": cart, "shopper_id": who}] * 20}),
            (2, "POST", "/transactions", {"transactions": [order]}),
            (1, "POST", "/synthetic-baskets", {"count": 50}),
            (0.2, "PATCH", "/items", {"items": [{"item": cart[0], "available": rng.random() < 0.9}]}),
        ]
        [(_, method, route, body)] = rng.choices(requests, [request[0] for request in requests])
        try:
            server.ask(route, body, method)
            outcomes[route, "200"] += 1
        except OSError as failure:
            outcomes[
                route, str(failure.code) if isinstance(failure, HTTPError) else type(failure).__name__
            ] += 1
        time.sleep(0.03)
    return outcomes


if __name__ == "__main__":
    main()
