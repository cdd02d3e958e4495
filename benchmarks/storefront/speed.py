"""What rules, groups, filters and substitutes cost on Ta-Feng, beside ALS. Needs wrk and two idle cores."""

import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.common import hardware, parser, print_table
from benchmarks.speed.harness import FIRST_CORE, Home, Server, half_carts, new_home
from benchmarks.speed.serving import PEER

_ROUNDS, _PAGES = 19, 5_000


def dress(server: Server, best_first: list[str]) -> None:
    """Every item in a group of four and with a tag, and 50 rules, of which five apply to every cart."""
    described = [
        {
            "item": item,
            "group": f"g{at // 4}",
            "tags": [f"t{at % 97}"],
            "url": f"/products/{item}",
            "image": f"/{item}.jpg",
        }
        for at, item in enumerate(sorted(best_first))
    ]
    server.ask("/items", {"items": described}, "PATCH")
    actions: list[dict[str, Any]] = [
        {"action": "boost", "factor": 2},
        {"action": "hide"},
        {"action": "pin", "position": 3},
    ]
    for number in range(50):
        targets = {"tags": [f"t{number}"]} if number % 2 else {"items": best_first[500 + 20 * number :][:20]}
        condition = {"when_cart_has": {"items": best_first[number::50][:10]}} if number >= 5 else {}
        server.ask(f"/rules/rule-{number}", actions[number % 3] | targets | condition, "PUT")


def first_similar(plain: Server, dressed: Server, carts: list[list[str]]) -> float:
    """The median seconds. After this both servers know the nearest of each page's item."""
    seconds = []
    for item in {cart[0] for cart in carts[:_PAGES]}:
        start = time.perf_counter()
        plain.ask("/similar", {"item": item})
        seconds.append(time.perf_counter() - start)
        dressed.ask("/similar", {"item": item})
    return median(seconds)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--backup", type=Path, help="of Ta-Feng already imported and trained")
    options = arguments.parse_args()
    orders = (options.data / "ta-feng.parquet").absolute()
    carts = [items for items, _ in half_carts(orders)]
    best_first = [item for item, _ in Counter(item for cart in carts for item in cart).most_common()]
    print(f"{hardware()}\n")
    with ExitStack() as stack:
        home, other = (stack.enter_context(new_home()) for _ in range(2))
        if not (backup := options.backup):
            home.run("import", orders)
            home.run("train", "--only", "baskets")
            home.run("backup", backup := home.folder / "backup")
        else:
            home.run("restore", backup.absolute())
        other.run("restore", backup.absolute())
        rival = Home(home.folder, {**home.env, "ORDERS": str(orders), "OPENBLAS_NUM_THREADS": "1"})
        peer = stack.enter_context(rival.serve([*FIRST_CORE, *PEER]))
        plain, dressed = (stack.enter_context(one.serve()) for one in (home, other))
        dress(dressed, best_first)

        def asking(**fields: object) -> Path:
            return home.bodies("-".join(["cart", *fields]), ({"items": cart, **fields} for cart in carts))

        pages = home.bodies("pages", ({"item": cart[0]} for cart in carts[:_PAGES]))
        print(f"An item's first `/similar`: {1000 * first_similar(plain, dressed, carts):.1f} ms\n")
        runs = {
            "`implicit` ALS": (peer, "/als", asking()),
            "`/recommend`, plain": (plain, "/recommend", asking()),
            "With 50 rules, groups and `details`": (dressed, "/recommend", asking(details=True)),
            "… and `lift` and `variety`": (
                dressed,
                "/recommend",
                asking(details=True, rank_by="lift", variety=0.5),
            ),
            "With the rules and `max_price`": (dressed, "/recommend", asking(max_price=100)),
            "`implicit`'s similar items": (peer, "/similar", pages),
            "`/similar`": (plain, "/similar", pages),
            "`/similar` with the rules": (dressed, "/similar", pages),
        }
        rounds = [
            [server.load(route, bodies, 32, 1).per_second for server, route, bodies in runs.values()]
            for _ in range(_ROUNDS)
        ]
    rates = dict(zip(runs, zip(*rounds, strict=True), strict=True))

    def row(name: str) -> list[str]:
        """Ratios are taken within a round, since a shared machine's speed drifts."""
        route = runs[name][1]
        bases = (
            ("`/recommend`, plain", "`implicit` ALS")
            if route != "/similar"
            else ("`/similar`", "`implicit`'s similar items")
        )
        ratios = (
            median(own / other for own, other in zip(rates[name], rates[base], strict=True)) for base in bases
        )
        return [name, f"{median(rates[name]):,.0f}", *(f"{ratio:.2f}" for ratio in ratios)]

    print_table(["One core", "Requests/s", "× plain", "× `implicit`"], map(row, runs))


if __name__ == "__main__":
    main()
