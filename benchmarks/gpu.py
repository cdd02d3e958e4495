"""Training on a GPU: speed, waits and quality beside the CPU, then a real import, training and answer.

It needs no data, and is sized for ten minutes. All but its last part need only torch, NumPy, SciPy,
scikit-learn and Numba.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from http.client import HTTPConnection
from typing import Any

import torch
from torch import nn

from app.core.baskets import TrainingData
from app.core.devices import CPU, choose_device, upload
from benchmarks.large_shop import LargeShop
from training.baskets.config import GeneratorConfig, RecommenderConfig, gpu_settings
from training.baskets.corruption import Corrupter
from training.baskets.generator.trainer import train_generator
from training.baskets.recommender.autoencoder import AutoencoderTrainer
from training.baskets.recommender.item_features import TrainingWindow
from training.baskets.recommender.neighbours import describe
from training.baskets.recommender.trainer import train_recommender
from training.propensity.config import PropensityConfig
from training.propensity.shoppers import train_shoppers
from training.run import Run

WIDTH = 256
_PROGRAM = [sys.executable, "-c", "from pannier.cli import main; main()"]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    arguments.add_argument("--baskets", type=int, default=3_000_000)
    arguments.add_argument("--items", type=int, default=50_000)
    arguments.add_argument("--batch-size", type=int, default=8_192)
    arguments.add_argument("--seconds", type=float, default=5, help="for each timing of the auto-encoder")
    arguments.add_argument("--orders", type=int, default=100_000, help="of the shop that is trained in full")
    options = arguments.parse_args()
    device, explanation = choose_device(options.device)
    print(explanation, "torch", torch.__version__, flush=True)
    speed(LargeShop(options.baskets, options.items).sales(), options.batch_size, options.seconds, device)

    shop = LargeShop(options.orders, min(options.items, 5_000)).sales()
    for where in {device: None, CPU: None}:
        stages = StageTimes()
        print(f"Quality on {where.type}: {quality(shop, Run(device=where, progress=stages))}")
        print(f"  Seconds by stage: {stages}", flush=True)
    main_job(device)


def speed(sales: TrainingData, batch_size: int, seconds: float, device: torch.device) -> None:
    past, terms = TrainingWindow.of(sales), describe(sales.items, {}).terms
    config = RecommenderConfig(width=WIDTH, batch_size=batch_size)
    forms: dict[str, Callable[[int], object]] = {"dense float32": dense_form(past, batch_size, device)}
    variants = {"Pannier": config}
    if device.type == "cuda" and shutil.which("gcc"):
        variants["Pannier, compiled"] = replace(config, compiled=True)
    for name, settings in variants.items():
        forms[name] = partial(AutoencoderTrainer(terms, settings, Run(device=device)).learn, past)
    for name, learn in forms.items():
        learn(2)  # warms up, and compiles
        # Each call also has a fixed cost, so a step's is the difference between a short call and a long one.
        steps, (short, short_waits) = 4, timed(learn, 4, device)
        while True:
            steps *= 4
            long, long_waits = timed(learn, steps, device)
            if long - short > seconds / 4:
                break
        rate, waits = (steps - 4) * batch_size / (long - short), (long_waits - short_waits) / (steps - 4)
        print(f"{name}: {rate:,.0f} baskets a second, {waits:.1f} waits for the device a step", flush=True)


def timed(learn: Callable[[int], object], steps: int, device: torch.device) -> tuple[float, int]:
    """The seconds, and how often CUDA had to be waited for. `learn` ends by fetching a result."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        if device.type == "cuda":
            torch.cuda.set_sync_debug_mode("warn")
        start = time.perf_counter()
        learn(steps)
        seconds = time.perf_counter() - start
        if device.type == "cuda":
            torch.cuda.set_sync_debug_mode("default")
    return seconds, sum("synchronizing" in str(warning.message) for warning in caught or ())


class StageTimes:
    """A `Progress` that books the time since the last report to the stage that reports."""

    def __init__(self) -> None:
        self._seconds, self._last = defaultdict[str, float](float), time.perf_counter()

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.perf_counter()
        self._seconds[stage] += now - self._last
        self._last = now

    def __str__(self) -> str:
        return ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in self._seconds.items())


def dense_form(past: TrainingWindow, batch_size: int, device: torch.device) -> Callable[[int], float]:
    """Multi-hot input, and a softmax over the whole catalogue."""
    count = past.item_count
    layers = nn.Linear(count, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, count)
    network = nn.Sequential(*layers).to(device)
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    corrupter = Corrupter(past.baskets, past.fading(30))
    generator = torch.Generator()

    def learn(steps: int) -> float:
        for _ in range(steps):
            _, _, rows, items, hidden = upload(corrupter.draw(batch_size, generator), device)
            shown = torch.zeros(batch_size, count, device=device)
            shown[rows[~hidden], items[~hidden]] = 1
            loss = -network(shown).log_softmax(1)[rows[hidden], items[hidden]].mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        return float(loss.detach())

    return learn


def quality(sales: TrainingData, run: Run) -> str:
    """With the settings that a training gets on this device."""
    given: dict[str, Any] = gpu_settings(len(sales.baskets)) if run.device.type == "cuda" else {}
    recommender = RecommenderConfig(**given.get("recommender", {}))
    ndcg = train_recommender(sales, {}, recommender, run).metrics["anonymous"]["ndcg"]
    generator = GeneratorConfig(**given.get("generator", {}))
    detector = train_generator(sales, generator, run).metrics["generated"]["detector_auc"]
    auc = train_shoppers(sales, {}, 30, PropensityConfig(), run).metrics["network"]["auc"]
    return f"NDCG@10 {ndcg['value']:.3f}, detector AUC {detector:.3f}, propensity AUC {auc:.3f}"


def main_job(device: torch.device) -> None:
    """The commands that a user runs, in a temporary home, on the simulated grocer."""
    from pannier.demo.grocer import simulate

    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        free.close()
        simulate().lines.write_parquet(f"{folder}/orders.parquet")
        env = {name: value for name, value in os.environ.items() if not name.startswith("PANNIER_")}
        env["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        for words in (["import", "orders.parquet"], ["train", "--device", device.type]):
            subprocess.run([*_PROGRAM, *words], cwd=folder, env=env, check=True)
        server = subprocess.Popen([*_PROGRAM, "serve", "--port", str(port)], cwd=folder, env=env)
        try:
            print("Answer:", ask(port, server))
        finally:
            server.terminate()
            server.wait()


def ask(port: int, server: subprocess.Popen[bytes]) -> str:
    cart = json.dumps({"items": ["flour", "eggs"], "k": 3})
    while server.poll() is None:
        with suppress(ConnectionError), closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("POST", "/recommend", cart, {"Content-Type": "application/json"})
            return str(json.load(connection.getresponse())["recommendations"])
        time.sleep(0.5)
    raise SystemExit("The server ended before it answered.")


if __name__ == "__main__":
    main()
