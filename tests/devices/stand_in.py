"""A torch device that computes on the CPU but, like a GPU, refuses NumPy and the CPU's own tensors.

Torch cannot forget a device, so use it in a process of its own. It cannot show speed or a GPU's rounding.
"""

from collections import Counter

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

aten = torch.ops.aten
_COPIES = (aten.copy_, aten._to_copy)
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
_TYPE = "standin"
_WAITING = (
    *(aten._local_scalar_dense, aten.item, aten.is_nonzero, aten.equal, aten.nonzero, aten.masked_select),
    *(aten.bincount, aten._unique2, aten.unique_consecutive, aten.unique_dim),
)
"""These give a number, or a shape that depends on the data."""


class Held(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, inner):
        held = cls._make_wrapper_subclass(
            cls, inner.shape, inner.stride(), inner.storage_offset(), dtype=inner.dtype, device=f"{_TYPE}:0"
        )
        held.inner = inner
        return held

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _run(operation, args, kwargs or {})


class StandIn(TorchDispatchMode):
    """While this is entered, tensors can be made on `device`."""

    def __init__(self):
        super().__init__()
        _setup_privateuseone_for_python_backend(_TYPE)
        torch.get_device_module(_TYPE).get_amp_supported_dtype = lambda: [torch.bfloat16]
        # `torch.tensor` passes by every mode.
        self._kernels = torch.library.Library("aten", "IMPL")
        self._kernels.impl("empty_strided", _empty, "PrivateUse1")
        self._kernels.impl("_copy_from", self._copy, "PrivateUse1")
        self.device = torch.device(_TYPE)
        self.operations = 0
        """Those that ran on the device."""
        self.waits = Counter()
        """The operations in which the CPU would wait for a GPU to finish its work, by name."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = _run(operation, args, kwargs or {})
        held = {
            isinstance(one, Held) for one in tree_leaves([args, result]) if torch.is_tensor(one) and one.dim()
        }
        self.operations += True in held
        if True in held or any(isinstance(one, Held) for one in args):
            self.waits[str(operation)] += _waits(operation, args, kwargs or {}, result)
        return result

    def _copy(self, source, target, non_blocking=False):
        self.waits["torch.tensor"] += 1
        target.inner.copy_(source)
        return target


def _waits(operation, args, kwargs, result):
    kind = operation.overloadpacket
    if kind in _COPIES:
        source = args[1] if kind is aten.copy_ else args[0]
        is_async = kwargs.get("non_blocking") or args[2:] == (True,)
        return isinstance(source, Held) != isinstance(result, Held) and not (
            is_async and isinstance(result, Held)
        )
    if kind in _INDEXING:
        indices = [index for index in args[1] if index is not None]
        on_device = all(isinstance(tensor, Held) for tensor in (*indices, *args[2:3]))
        return not on_device or any(index.dtype == torch.bool for index in indices)
    return kind in _WAITING or (kind is aten.repeat_interleave and "output_size" not in kwargs)


def _empty(size, stride, dtype=None, **_):
    return Held(torch.empty_strided(size, stride, dtype=dtype))


def _run(operation, args, kwargs):
    tensors = [leaf for leaf in tree_leaves([args, kwargs]) if torch.is_tensor(leaf)]
    held = any(isinstance(tensor, Held) for tensor in tensors)
    target = kwargs.get("device")
    there = held if target is None else target.type == _TYPE
    if not held and not there:
        return operation(*args, **kwargs)
    if held and operation.overloadpacket not in _COPIES:
        if operation.overloadpacket in _INDEXING:  # whose indices may come from the CPU
            tensors = [args[0], *args[2:3]]
        if any(tensor.dim() and not isinstance(tensor, Held) for tensor in tensors):
            raise RuntimeError(f"{operation} was given tensors of two devices")
    inner_args, inner_kwargs = tree_map_only(Held, lambda tensor: tensor.inner, (args, kwargs))
    if target is not None:
        inner_kwargs["device"] = torch.device("cpu")
    result = operation(*inner_args, **inner_kwargs)
    if operation.overloadpacket is aten.copy_:
        return args[0]
    if not there:
        return result
    return return_and_correct_aliasing(operation, args, kwargs, tree_map_only(torch.Tensor, Held, result))
