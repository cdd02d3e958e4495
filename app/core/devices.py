"""Choosing where networks run, and sending tensors there."""

import os
from typing import Any, NamedTuple, TypeVar

import torch

from app.core.errors import BadInput

_Tensors = TypeVar("_Tensors")
CPU = torch.device("cpu")


class DeviceChoice(NamedTuple):
    device: torch.device
    explanation: str


def choose_device(name: str) -> DeviceChoice:
    """`auto` takes a GPU if one works."""
    if name == "cpu":
        return DeviceChoice(CPU, "Device: the CPU, as asked.")
    if not (fault := _gpu_fault()):
        return DeviceChoice(torch.device("cuda"), f"Device: {torch.cuda.get_device_name()}.")
    if name == "cuda":
        raise BadInput(f"{fault}. Install a CUDA build that suits the GPU and driver, or use `--device cpu`.")
    return DeviceChoice(CPU, f"Device: the CPU. {fault}.")


def _gpu_fault() -> str | None:
    if not torch.cuda.is_available():
        return "PyTorch finds no CUDA GPU"
    processes, gpus = int(os.environ.get("LOCAL_WORLD_SIZE", 1)), torch.cuda.device_count()
    if processes > gpus:
        raise BadInput(
            f"torchrun started {processes} processes on this machine, and each needs a GPU of its own, but "
            f"there are {gpus}. Give torchrun --nproc-per-node {gpus}, or train with `--device cpu`."
        )
    _use_prebuilt_kernels()
    try:
        if processes > 1:
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        # PyTorch lists a GPU even if it has no kernels for it, so only a computation can tell.
        ones = torch.ones(2, 2, 1, device="cuda")
        ones.bmm(ones.mT).sum().item()
    except (RuntimeError, AssertionError) as failure:
        cause = str(failure).strip().partition("\n")[0]
        return f"PyTorch {torch.__version__} cannot use the GPU ({cause})"
    return None


def _use_prebuilt_kernels() -> None:
    """Newer releases of PyTorch compile some kernels on first use, which fails with no C compiler."""
    if native := getattr(torch.backends, "python_native", None):
        for language in native.all_dsls:
            getattr(native, language).enabled = False


def upload(tensors: _Tensors, device: torch.device) -> _Tensors:
    """Copy a tensor, or named tuples that hold tensors, without waiting for the device to finish its work."""
    moved: Any = tensors
    if isinstance(tensors, torch.Tensor) and tensors.device.type != device.type:
        moved = (tensors.pin_memory() if device.type == "cuda" else tensors).to(device, non_blocking=True)
    elif isinstance(tensors, tuple):
        moved = type(tensors)(*(upload(part, device) for part in tensors))
    return moved  # type: ignore[no-any-return]
