"""Ta-Feng through each route and bulk command, beside ALS. Needs wrk and two idle cores."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.common import hardware, parser, print_table
from benchmarks.speed.harness import FIRST_CORE, Home, Load, Server, half_carts, new_home

ROUNDS = 3
PEER = (sys.executable, "-m", "uvicorn", "--factory", "benchmarks.speed.peer:create_app", "--no-access-log")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--postgres", metavar="URL", help="an empty database, to measure that too")
    arguments.add_argument("--backup", type=Path, help="of Ta-Feng already imported and trained")
    options = arguments.parse_args()
    orders = (options.data / "ta-feng.parquet").absolute()
    print(f"{hardware()}\n")
    with ExitStack() as stack:
        homes = {"SQLite": stack.enter_context(new_home())}
        first = homes["SQLite"]
        if options.backup:
            first.run("restore", options.backup.absolute())
        else:
            first.run("import", orders)
            first.run("train")
        if options.postgres:
            first.run("backup", "backup")
            homes["Postgres"] = stack.enter_context(new_home(options.postgres))
            homes["Postgres"].run("restore", first.folder / "backup")
        rival = Home(first.folder, {**first.env, "ORDERS": str(orders), "OPENBLAS_NUM_THREADS": "1"})
        peer = stack.enter_context(rival.serve([*FIRST_CORE, *PEER]))
        servers = {name: stack.enter_context(home.serve()) for name, home in homes.items()}
        carts = half_carts(orders)
        header = ["One core", "Requests/s", "× ALS", "× empty", "99th percentile, ms", "Alone: median, ms"]
        print_table(header, list(routes(first, peer, servers, carts)))
        shoppers = list(dict.fromkeys(shopper for _, shopper in carts))
        rows = [row for name in homes for row in bulk(name, homes[name], servers[name], shoppers)]
        print_table(["In bulk", "A second"], rows)


def routes(
    home: Home, peer: Server, servers: dict[str, Server], carts: list[tuple[list[str], str]]
) -> Iterator[list[str]]:
    anonymous = home.bodies("anonymous", ({"items": items} for items, _ in carts))
    personal = home.bodies("personal", ({"items": items, "shopper_id": who} for items, who in carts))
    shoppers = home.bodies("shoppers", ({"shopper_id": who} for _, who in carts))
    runs = {"Empty FastAPI route": (peer, "/nothing", anonymous), "`implicit` ALS": (peer, "/als", anonymous)}
    runs["`/recommend`, anonymous"] = (servers["SQLite"], "/recommend", anonymous)
    for name, server in servers.items():
        runs[f"`/recommend` with a shopper, {name}"] = (server, "/recommend", personal)
        runs[f"`/propensity`, {name}"] = (server, "/propensity", shoppers)
    rounds = [
        [server.load(route, bodies, 32, 3) for server, route, bodies in runs.values()] for _ in range(ROUNDS)
    ]
    loads = [Load(*map(median, zip(*same, strict=True))) for same in zip(*rounds, strict=True)]
    for (name, (server, route, bodies)), load in zip(runs.items(), loads, strict=True):
        ratios = (f"{load.per_second / loads[other].per_second:.2f}" for other in (1, 0))
        alone = server.load(route, bodies, 1, 1)
        yield [name, f"{load.per_second:,.0f}", *ratios, f"{load.p99_ms:.1f}", f"{alone.median_ms:.2f}"]


def bulk(name: str, home: Home, server: Server, shoppers: list[str]) -> Iterator[list[str]]:
    start = time.perf_counter()
    for first in range(0, len(shoppers), 1_000):
        server.ask(
            "/propensity/batch",
            {"requests": [{"shopper_id": who} for who in shoppers[first : first + 1_000]]},
        )
    yield [f"`/propensity/batch`, shoppers, {name}", f"{len(shoppers) / (time.perf_counter() - start):,.0f}"]
    seconds = home.run("score", "scores.csv").seconds
    count = len((home.folder / "scores.csv").read_text().splitlines()) - 1
    yield [f"`pannier score`, {count:,} shoppers with start-up, {name}", f"{count / seconds:,.0f}"]
    if name == "SQLite":
        start = time.perf_counter()
        server.ask("/synthetic-baskets", {"count": 10_000})
        yield ["`/synthetic-baskets`, baskets", f"{10_000 / (time.perf_counter() - start):,.0f}"]
        seconds = home.run("generate", "made.parquet", "--count", 200_000).seconds
        yield ["`pannier generate`, 200,000 baskets with start-up", f"{200_000 / seconds:,.0f}"]


if __name__ == "__main__":
    main()
