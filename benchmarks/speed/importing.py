"""`pannier import` of Ta-Feng beside raw Postgres COPY. It drops its tables, so give it an empty database."""

import time
from statistics import median

import polars as pl
import psycopg

from benchmarks.common import hardware, parser, print_table
from benchmarks.speed.harness import new_home

ROUNDS = 3
# A row per line of the file, with the store's three indexes.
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
