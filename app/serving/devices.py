"""Where networks run."""

import torch

from app.core.errors import BadInput

CPU = torch.device("cpu")


def choose_device(name: str) -> torch.device:
    """`auto` takes a GPU when there is one."""
    if name == "cuda" and not torch.cuda.is_available():
        raise BadInput("PyTorch finds no CUDA GPU. Install its CUDA build and a driver, or use --device cpu.")
    return torch.device("cuda") if name != "cpu" and torch.cuda.is_available() else CPU
