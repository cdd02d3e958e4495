"""Runs every benchmark in turn, which takes a few hours on two cores."""

import subprocess
import sys

from benchmarks.common import parser


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--postgres", metavar="URL", help="an empty database, for the figures that need one"
    )
    options = arguments.parse_args()
    data, postgres = str(options.data), ["--postgres", options.postgres] if options.postgres else []
    runs = [
        [name, data] for name in ("paper_baskets", "paper_clusters", "recommend", "propensity", "synthetic")
    ]
    runs += [["speed.importing", data, *postgres]] if postgres else []  # first: it leaves the database empty
    runs += [["speed.serving", data, *postgres], ["speed.scale"], ["soak"]]
    for name, *words in runs:
        print(f"## {name}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *words], check=True)


main()
