"""Which device a training takes, and the settings that it gets there."""

import pytest
import torch

from app.core.devices import choose_device
from app.core.errors import BadInput
from training.baskets.config import RecommenderConfig, gpu_settings


@pytest.fixture
def unusable_gpu(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", no_kernel)


def test_a_gpu_that_torch_cannot_use_is_passed_over_with_the_reason(unusable_gpu):
    device, explanation = choose_device("auto")
    assert (device.type, "(CUDA error: no kernel image is available)" in explanation) == ("cpu", True)
    with pytest.raises(BadInput, match="no kernel image"):
        choose_device("cuda")


def test_two_processes_cannot_share_one_gpu(unusable_gpu, monkeypatch):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    with pytest.raises(BadInput, match="--nproc-per-node 1"):
        choose_device("auto")
    assert choose_device("cpu").device.type == "cpu"


@pytest.mark.skipif(not hasattr(torch.backends, "python_native"), reason="this torch compiles no kernels")
def test_no_kernel_is_left_that_would_need_a_compiler(unusable_gpu):
    torch.backends.python_native.triton.enabled = True
    choose_device("auto")
    assert not torch.backends.python_native.triton.enabled


@pytest.mark.parametrize("orders", [1_000, 38_000, 50_000, 120_000, 204_800, 1_000_000, 3_000_000, 10**8])
def test_a_gpu_takes_no_fewer_steps_than_the_cpu_and_more_on_a_large_shop(orders):
    cpu, gpu = RecommenderConfig(), RecommenderConfig(**gpu_settings(orders)["recommender"])
    cpu_steps, gpu_steps = (min(c.epochs * orders / c.batch_size, c.most_steps) for c in (cpu, gpu))
    assert gpu_steps >= cpu_steps
    if orders >= 100_000:
        assert (gpu_steps > 2 * cpu_steps, gpu.width) == (True, 256)
