"""Trains every model on the stand-in device and on the CPU, and prints what each run gave, as JSON."""

import json

import torch

from benchmarks.large_shop import LargeShop
from tests.devices.stand_in import StandIn
from training.baskets.config import GeneratorConfig, PaperBasketsConfig, RecommenderConfig
from training.baskets.generator.trainer import train_generator
from training.baskets.paper.trainer import train_paper
from training.baskets.recommender.trainer import train_recommender
from training.propensity.config import PaperPropensityConfig, PropensityConfig
from training.propensity.shoppers import train_shoppers
from training.run import Run

SALES = LargeShop(1_500, 300).sales()


def recommender(run):
    config = RecommenderConfig(head_carts=1_000)
    return train_recommender(SALES, {}, config, run).metrics["anonymous"]["ndcg"]["value"]


def generator(run):
    config = GeneratorConfig(max_steps=30, best_sellers=50)
    return train_generator(SALES, config, run).metrics["learning_curve"][-1]["held_out_loss"]


def paper_baskets(run):
    config = PaperBasketsConfig(hidden_sizes=(20,), steps=10)
    return train_paper(SALES, config, run).metrics["learning_curve"][-1]["held_out_loss"]


def walkback(run):
    config = PaperBasketsConfig(hidden_sizes=(20,), steps=3, walkback=1, folds=2)
    return train_paper(SALES, config, run).metrics["learning_curve"][-1]["held_out_loss"]


def propensity(run):
    return train_shoppers(SALES, {}, 30, PropensityConfig(history_steps=30), run).metrics["network"]["auc"]


def paper_propensity(run):
    return train_shoppers(SALES, {}, 30, PaperPropensityConfig(epochs=2), run).metrics["network"]["auc"]


def main():
    found, stand_in = {"models": {}, "waits": {}}, StandIn()

    def count_waits(stage, step, total):
        """Of the third and fourth steps. Held-out checks come only every few steps, and do wait."""
        if step == 2:
            stand_in.waits.clear()
        elif step == 4:
            found["waits"][f"{train.__name__}: {stage}"] = dict(+stand_in.waits)

    for train in (recommender, generator, paper_baskets, walkback, propensity, paper_propensity):
        before = stand_in.operations
        with stand_in:
            there = train(Run(device=stand_in.device, progress=count_waits))
        found["models"][train.__name__] = there, train(Run()), stand_in.operations - before
    found["refusals"] = []
    with stand_in:
        held = torch.ones(2, device=stand_in.device)
        for slip in (held.numpy, lambda: held + torch.ones(2), lambda: torch.ones(2)[held.long()]):
            try:
                slip()
            except (RuntimeError, TypeError) as refusal:
                found["refusals"].append(str(refusal))
        stand_in.waits.clear()
        held.sum().item(), held.nonzero(), held[held > 0], held.cpu(), torch.ones(2).to(held.device)
        found["known_waits"] = stand_in.waits.total()
    print(json.dumps(found))


if __name__ == "__main__":
    main()
