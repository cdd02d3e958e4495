"""`pannier import` of Ta-Feng beside raw Postgres COPY, and of simulated chains that come again.

It drops its tables, so give it an empty database.
"""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import polars as pl
import psycopg

from benchmarks.common import hardware, parser, print_table
from benchmarks.large_shop import LargeShop
from benchmarks.speed.harness import new_home, write_orders

ROUNDS = 3
CHAINS = (LargeShop(300_000, 20_000), LargeShop(3_000_000, 50_000))
STEPS = {
    "A first import": "import orders.parquet",
    "The same file again": "import orders.parquet",
    "A dry run with every price changed": "import dearer.parquet --dry-run",
    "That import": "import dearer.parquet",
    "Its undo": "imports undo",
}
# A row per line of the file, with the database's three indexes.
LINES = """
    CREATE TABLE copied (
        transaction_id text COLLATE "C", shopper_id text COLLATE "C", time timestamp,
        item text COLLATE "C", quantity float8, price float8);
    CREATE INDEX ON copied (transaction_id);
    CREATE INDEX ON copied (time);
    CREATE INDEX ON copied (shopper_id, time)"""
RECEIPTS = "CREATE TABLE copied (LIKE transactions INCLUDING ALL)"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--postgres", metavar="URL", required=True)
    options = arguments.parse_args()
    costs = [list(steps(chain)) for chain in CHAINS]
    orders = (options.data / "ta-feng.parquet").absolute()
    lines = pl.read_parquet(orders)
    text = lines.write_csv(include_header=False).encode()
    rounds = []
    with psycopg.connect(options.postgres, autocommit=True) as connection:
        for _ in range(ROUNDS):
            with new_home(options.postgres) as postgres, new_home() as sqlite:
                lines.write_csv(sqlite.folder / "orders.csv")
                seconds = {"COPY of the file's lines": copy(connection, LINES, text)}
                seconds["`pannier import`, Parquet to Postgres"] = postgres.run("import", orders).seconds
                with connection.cursor().copy("COPY transactions TO STDOUT (FORMAT csv)") as stored:
                    receipts = b"".join(stored)
                seconds["COPY of receipts already packed"] = copy(connection, RECEIPTS, receipts)
                seconds["`pannier import`, CSV to SQLite"] = sqlite.run("import", "orders.csv").seconds
            rounds.append(seconds)
    medians = {name: median(seconds[name] for seconds in rounds) for name in rounds[0]}
    raw = medians["COPY of the file's lines"]
    print(f"{hardware()}\n")
    rows = ([name, f"{seconds:.2f}", f"{seconds / raw:.1f}"] for name, seconds in medians.items())
    print_table([f"{len(lines):,} lines", "Seconds", "× COPY"], rows)
    print_table(
        ["Transactions", *(f"{chain.transactions:,}" for chain in CHAINS)], zip(STEPS, *costs, strict=True)
    )


def steps(chain: LargeShop) -> Iterator[str]:
    with new_home() as home:
        # Apart, since a command's peak memory starts from that of the process that launches it.
        with ProcessPoolExecutor(1) as apart:
            apart.submit(write_files, chain, home.folder).result()
        for words in STEPS.values():
            cost = home.run(*words.split())
            yield f"{cost.seconds:.1f} s, {cost.gigabytes:.1f} GB"


def write_files(chain: LargeShop, folder: Path) -> None:
    write_orders(chain.sales(), folder / "orders.parquet")
    pl.scan_parquet(folder / "orders.parquet").with_columns(pl.col("price") + 1).sink_parquet(
        folder / "dearer.parquet"
    )


def copy(connection: psycopg.Connection, table: str, text: bytes) -> float:
    connection.execute(table.encode())
    start = time.perf_counter()
    with connection.cursor().copy("COPY copied FROM STDIN (FORMAT csv)") as copying:
        copying.write(text)
    seconds = time.perf_counter() - start
    connection.execute("DROP TABLE copied")
    return seconds


if __name__ == "__main__":
    main()
