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
    "model", ["recommender", "generator", "paper_baskets", "propensity", "paper_propensity"]
)
def test_a_model_trains_on_the_device_as_well_as_on_the_cpu(found, model):
    there, here, operations = found["models"][model]
    assert operations > 1_000
    assert there == pytest.approx(here, rel=0.02)


def test_the_steps_of_the_auto_encoders_copy_nothing_to_or_from_the_device(found):
    assert found["crossings"] == {"Training the auto-encoder": 0, "Fitting the generator": 0}
