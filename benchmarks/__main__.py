"""Runs every benchmark in turn, which takes about two hours on two cores."""

import subprocess
import sys
import time

from benchmarks.common import parser

RUNS = (
    "speed.training DATA",
    "speed.serving DATA --postgres URL",
    "speed.importing DATA --postgres URL",
    "speed.scale",
    "speed.following",
    "storefront.speed DATA",
    "recommend DATA --sets ta-feng --parts cost",
    "propensity.speed DATA",
    "synthetic DATA",
    "soak --postgres URL",
    "recommend DATA",
    "recommend.replay DATA",
    "storefront.similar DATA",
    "storefront.widget DATA",
    "storefront.clothes",
    "propensity.accuracy DATA",
    "paper_baskets DATA",
    "paper_baskets DATA --retail",
    "paper_clusters DATA",
)
"""As the manual gives them. The GPU's stands apart, since it is for another machine."""


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--postgres", metavar="URL", required=True, help="an empty database; it is left empty"
    )
    options = arguments.parse_args()
    given, failed = {"DATA": str(options.data), "URL": options.postgres}, []
    for run in RUNS:
        print(f"## {run}\n", flush=True)
        (name, *words), start = run.split(), time.perf_counter()
        command = [sys.executable, "-m", f"benchmarks.{name}", *(given.get(word, word) for word in words)]
        if subprocess.run(command, check=False).returncode:
            failed.append(run)
        print(f"That took {(time.perf_counter() - start) / 60:.1f} minutes.\n", flush=True)
    if failed:
        sys.exit(f"Failed: {'; '.join(failed)}.")


if __name__ == "__main__":
    main()
