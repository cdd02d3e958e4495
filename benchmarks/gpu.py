"""The auto-encoder's speed on a device beside a dense float32 form, and the models' quality there.

It needs only torch, NumPy, SciPy, scikit-learn and Numba, and no data.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch import nn

from app.core.baskets import TrainingData
from app.serving.devices import CPU, choose_device
from benchmarks.large_shop import LargeShop
from training.baskets.config import GeneratorConfig, RecommenderConfig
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


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    arguments.add_argument("--baskets", type=int, default=3_000_000)
    arguments.add_argument("--items", type=int, default=50_000)
    arguments.add_argument("--batch-size", type=int, default=8_192)
    arguments.add_argument("--epochs", type=int, default=5)
    options = arguments.parse_args()
    device = choose_device(options.device)
    print(torch.cuda.get_device_name() if device.type == "cuda" else "CPU", "with torch", torch.__version__)

    sales = LargeShop(options.baskets, options.items).sales()
    past, terms = TrainingWindow.of(sales), describe(sales.items, {})
    config = RecommenderConfig(width=WIDTH, batch_size=options.batch_size)
    forms: dict[str, Callable[[int], object]] = {"dense float32": dense_form(past, config.batch_size, device)}
    for name, settings in (("Pannier", config), ("Pannier, compiled", replace(config, compiled=True))):
        forms[name] = partial(AutoencoderTrainer(terms, settings, Run(device=device)).learn, past)
    steps = max(1, options.epochs * len(past) // config.batch_size)
    for name, learn in forms.items():
        learn(min(steps, 20))  # warms up, and compiles
        start = time.perf_counter()
        learn(steps)  # ends by fetching a result, so the device has finished
        print(f"{name}: {steps * config.batch_size / (time.perf_counter() - start):,.0f} baskets a second")

    small = LargeShop(min(options.baskets, 60_000), min(options.items, 5_000)).sales()
    for slot in {device: None, CPU: None}:
        print(f"Quality on {slot.type}: {quality(small, Run(device=slot))}")


def dense_form(past: TrainingWindow, batch_size: int, device: torch.device) -> Callable[[int], float]:
    """Multi-hot input, and a softmax over the whole catalogue."""
    count = past.item_count
    layers = nn.Linear(count, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, count)
    network = nn.Sequential(*layers).to(device)
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    corrupter = Corrupter(past.baskets, past.fading(30), device)

    def learn(steps: int) -> float:
        for _ in range(steps):
            _, _, rows, items, hidden = corrupter.draw(batch_size)
            shown = torch.zeros(batch_size, count, device=device)
            shown[rows[~hidden], items[~hidden]] = 1
            loss = -network(shown).log_softmax(1)[rows[hidden], items[hidden]].mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        return float(loss.detach())

    return learn


def quality(sales: TrainingData, run: Run) -> str:
    ndcg = train_recommender(sales, {}, RecommenderConfig(), run).metrics["anonymous"]["ndcg"]
    detector = train_generator(sales, GeneratorConfig(), run).metrics["generated"]["detector_auc"]
    auc = train_shoppers(sales, {}, 30, PropensityConfig(), run).metrics["network"]["auc"]
    return f"NDCG@10 {ndcg['value']:.3f}, detector AUC {detector:.3f}, propensity AUC {auc:.3f}"


if __name__ == "__main__":
    main()
