from collections import Counter

import numpy as np
import polars as pl
import pytest
import torch

from app.database.bulk import training_data_from_lines
from training.baskets.config import RecommenderConfig
from training.baskets.corruption import Corrupter
from training.baskets.recommender.autoencoder import AutoencoderTrainer
from training.baskets.recommender.item_features import TrainingWindow
from training.baskets.recommender.neighbours import describe
from training.run import Run

SALES = training_data_from_lines(pl.DataFrame({"transaction_id": [1, 2, 2, 2], "item": list("zabc")}))


def test_every_number_and_choice_of_hidden_items_is_equally_likely():
    drawn = Corrupter(SALES.baskets, np.array([1.0, 3.0])).draw(40_000, torch.Generator().manual_seed(0))
    masks = torch.zeros(40_000, dtype=torch.long).index_add(0, drawn.rows, drawn.hidden * 2**drawn.items)
    shares = {mask: count / 40_000 for mask, count in Counter(masks.tolist()).items()}
    assert shares == pytest.approx(
        {0b1000: 1 / 4, 0b111: 1 / 4} | dict.fromkeys(range(1, 7), 1 / 12), abs=0.01
    )


def test_the_compiled_step_learns_what_the_plain_one_does(monkeypatch):
    # Traced as for a GPU, but run without generating code, which needs a compiler and half a minute.
    compile_ = torch.compile
    monkeypatch.setattr(
        torch,
        "compile",
        lambda step, **options: compile_(step, backend="aot_eager", fullgraph=True, **options),
    )
    plain, compiled = (
        AutoencoderTrainer(describe(SALES.items, {}).terms, RecommenderConfig(compiled=flag), Run()).learn(
            TrainingWindow.of(SALES), 3
        )
        for flag in (False, True)
    )
    np.testing.assert_allclose(compiled.arrays["vectors"], plain.arrays["vectors"], atol=2e-3)
