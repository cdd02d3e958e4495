"""`pannier train --only baskets` on Ta-Feng, beside exact EASE tuned over three penalties."""

import sys

from benchmarks.common import hardware, parser, print_table
from benchmarks.speed.harness import new_home


def main() -> None:
    orders = (parser(__doc__).parse_args().data / "ta-feng.parquet").absolute()
    print(f"{hardware()}\n")
    with new_home() as home:
        home.run("import", orders)
        peer = home.measure(sys.executable, "-m", "benchmarks.recommend.exact_ease", orders)
        costs = {
            "Exact EASE, three penalties": peer,
            "`pannier train --only baskets`": home.run("train", "--only", "baskets"),
            "`pannier train --only shoppers`": home.run("train", "--only", "shoppers"),
        }
    print_table(
        ["Two cores", "Seconds", "× EASE", "Peak GB"],
        (
            [name, f"{cost.seconds:.0f}", f"{cost.seconds / peer.seconds:.2f}", f"{cost.gigabytes:.1f}"]
            for name, cost in costs.items()
        ),
    )


if __name__ == "__main__":
    main()
