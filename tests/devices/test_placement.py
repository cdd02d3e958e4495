"""The trainers away from the CPU's memory, as on a GPU."""

import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def found():
    command = [sys.executable, "-m", "tests.devices.trials"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_stand_in_refuses_what_a_gpu_would(found):
    assert len(found["refusals"]) == 3


@pytest.mark.parametrize(
    "model", ["recommender", "generator", "paper_baskets", "walkback", "propensity", "paper_propensity"]
)
def test_a_model_trains_on_the_device_as_well_as_on_the_cpu(found, model):
    there, here, operations = found["models"][model]
    assert operations > 1_000
    assert there == pytest.approx(here, rel=0.02)


def test_the_stand_in_counts_each_way_of_waiting(found):
    assert found["known_waits"] == 5


@pytest.mark.parametrize(
    "stage",
    [
        "recommender: Training the auto-encoder",
        "recommender: Fitting the ranker",
        "generator: Fitting the generator",
        "paper_baskets: Fitting on all purchases",
        "propensity: Training the propensity network",
        "paper_propensity: Training the propensity network",
    ],
)
def test_a_training_step_never_waits_for_the_device(found, stage):
    assert found["waits"][stage] == {}
