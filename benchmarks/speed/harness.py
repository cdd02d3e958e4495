"""Runs `pannier` and load against it, in a throwaway home, on loopback."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import psycopg

from app.core.baskets import TrainingData
from app.database.schema import REVISION_TABLE, metadata

PANNIER = str(Path(sys.executable).with_name("pannier"))
FIRST_CORE = ("taskset", "-c", "0")
_SCRIPT = """
local prepared, at = {}, 0
function init(words)
  local headers = {["Content-Type"] = "application/json"}
  for body in io.lines(words[1]) do table.insert(prepared, wrk.format("POST", nil, headers, body)) end
end
function request() at = at % #prepared + 1; return prepared[at] end
function done(summary, latency)
  local errors = summary.errors
  print(string.format("figures %f %d %d %d", summary.requests / summary.duration * 1e6,
    latency:percentile(50), latency:percentile(99), errors.status + errors.timeout + errors.read))
end
"""
_STARTED = "Application startup complete"
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


class Load(NamedTuple):
    per_second: float
    median_ms: float
    p99_ms: float


class Server(NamedTuple):
    url: str
    pid: int

    def ask(self, route: str, body: object = None, method: str | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            self.url + route, data, {"Content-Type": "application/json"}, method=method
        )
        with _direct.open(request, timeout=120) as reply:
            return json.load(reply)

    def listens(self) -> bool:
        with suppress(OSError):
            return self.ask("/ready") is not None
        return False

    def load(self, route: str, bodies: Path, connections: int, seconds: int) -> Load:
        """wrk replays the bodies from the second core."""
        script = bodies.with_name("replay.lua")
        script.write_text(_SCRIPT)
        wrk = [
            "wrk",
            "-t1",
            f"-c{connections}",
            f"-d{seconds}s",
            "-s",
            str(script),
            self.url + route,
            "--",
            str(bodies),
        ]
        report = subprocess.run(
            ["taskset", "-c", "1", *wrk], capture_output=True, text=True, check=True
        ).stdout
        rate, median, p99, errors = map(float, re.findall(r"figures (.*)", report)[0].split())
        if errors:
            raise RuntimeError(f"{route} failed under load:\n{report}")
        return Load(rate, median / 1000, p99 / 1000)

    def megabytes(self) -> float:
        """Of the server and its workers, with shared pages counted once."""
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in (self.pid, *children))
        return (
            sum(int(size) for rollup in rollups for size in re.findall(r"^Pss: +(\d+)", rollup, re.MULTILINE))
            / 1024
        )


class Home(NamedTuple):
    folder: Path
    env: Mapping[str, str]

    def run(self, *words: object) -> Cost:
        return self.measure(PANNIER, *words)

    def measure(self, *command: object) -> Cost:
        start, words = time.perf_counter(), list(map(str, command))
        process = subprocess.Popen(words, cwd=self.folder, env=self.env, stdout=sys.stderr)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{' '.join(words)} failed")
        return Cost(time.perf_counter() - start, usage.ru_maxrss / 2**20)

    @contextmanager
    def serve(
        self, command: Sequence[str] = (*FIRST_CORE, PANNIER, "serve"), workers: int = 1
    ) -> Iterator[Server]:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        log = self.folder / "log"
        log.touch()
        expected = log.read_text().count(_STARTED) + workers
        with self.start(*command, "--port", str(port)) as process:
            server = Server(f"http://127.0.0.1:{port}", process.pid)
            while not (log.read_text().count(_STARTED) >= expected and server.listens()):
                if process.poll() is not None:
                    raise RuntimeError(f"The server ended:\n{log.read_text()[-2_000:]}")
                time.sleep(0.1)
            yield server

    @contextmanager
    def start(self, *command: str) -> Iterator["subprocess.Popen[bytes]"]:
        with (
            (self.folder / "log").open("a") as log,
            subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=log, stderr=log) as process,
        ):
            try:
                yield process
            finally:
                process.terminate()

    def bodies(self, name: str, bodies: Iterable[object]) -> Path:
        (self.folder / name).write_text("".join(json.dumps(body) + "\n" for body in bodies))
        return self.folder / name


@contextmanager
def new_home(database_url: str | None = None) -> Iterator[Home]:
    # A BLAS kernel that the environment pins would slow the peers, which lean on it most.
    env = {
        name: value for name, value in os.environ.items() if not name.startswith(("PANNIER_", "OPENBLAS_"))
    }
    env["PYTHONPATH"] = str(Path(__file__).parents[2])
    with tempfile.TemporaryDirectory(prefix="pannier-benchmark-") as folder, _borrowed(database_url):
        yield Home(Path(folder), env | {"PANNIER_DATABASE_URL": database_url or ""})


@contextmanager
def _borrowed(database_url: str | None) -> Iterator[None]:
    """Takes only an empty Postgres database, and leaves it empty."""
    if not database_url:
        yield
        return
    with psycopg.connect(database_url, autocommit=True) as connection:
        if connection.execute("SELECT 1 FROM pg_tables WHERE schemaname = current_schema()").fetchone():
            raise SystemExit("The database holds tables. Name an empty one.")
        try:
            yield
        finally:
            connection.execute(
                f"DROP TABLE IF EXISTS {', '.join([*metadata.tables, REVISION_TABLE])}".encode()
            )


def half_carts(orders: Path, count: int = 30_000) -> list[tuple[list[str], str]]:
    """The first half of some baskets, each with its shopper."""
    baskets = (
        pl.scan_parquet(orders)
        .head(2_000_000)
        .drop_nulls("shopper_id")
        .group_by("transaction_id", maintain_order=True)
    )
    rows = (
        baskets.agg("item", pl.col("shopper_id").first()).collect().sample(fraction=1, shuffle=True, seed=0)
    )
    return [(items[: len(items) // 2 + 1], shopper) for _, items, shopper in rows.head(count).rows()]


def write_orders(sales: TrainingData, path: Path) -> Path:
    baskets = sales.baskets
    entry = np.repeat(np.arange(len(baskets)), baskets.sizes)
    columns = {
        "transaction_id": entry,
        "shopper_id": baskets.shopper[entry],
        "time": baskets.day[entry] * 86_400,
    }
    pl.DataFrame(
        {**columns, "item": pl.Series(sales.items)[baskets.items], "price": sales.prices}
    ).with_columns(
        pl.col("transaction_id", "shopper_id").cast(pl.String), pl.from_epoch(pl.col("time").cast(pl.Int64))
    ).write_parquet(path)
    return path
