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
    config = PaperBasketsConfig(hidden_sizes=(20,), steps=10, walkback=1)
    return train_paper(SALES, config, run).metrics["learning_curve"][-1]["held_out_loss"]


def propensity(run):
    return train_shoppers(SALES, {}, 30, PropensityConfig(history_steps=30), run).metrics["network"]["auc"]


def paper_propensity(run):
    return train_shoppers(SALES, {}, 30, PaperPropensityConfig(epochs=2), run).metrics["network"]["auc"]


def main():
    found, crossings, proxy = {"models": {}}, {}, StandIn()

    def callback(stage, step, _):
        crossings.setdefault(stage, {})[step] = proxy.crossings

    for train in (recommender, generator, paper_baskets, propensity, paper_propensity):
        before = proxy.operations
        with proxy:
            there = train(Run(device=proxy.device, progress=callback))
        found["models"][train.__name__] = there, train(Run()), proxy.operations - before
    found["crossings"] = {
        stage: crossings[stage][8] - crossings[stage][1]
        for stage in ("Training the auto-encoder", "Fitting the generator")
    }
    found["refusals"] = []
    with proxy:
        held = torch.ones(2, device=proxy.device)
        for slip in (held.numpy, lambda: held + torch.ones(2), lambda: torch.ones(2)[held.long()]):
            try:
                slip()
            except (RuntimeError, TypeError) as refusal:
                found["refusals"].append(str(refusal))
    print(json.dumps(found))


if __name__ == "__main__":
    main()
