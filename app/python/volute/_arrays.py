"""Arrays of any library, as NumPy's, PyTorch's or CuPy's."""

import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeAlias

import numpy as np
from numpy.typing import NDArray

from volute._findings import Refused

Array: TypeAlias = Any
"""A NumPy array, a tensor, or any other array that has DLPack."""

Arguments = ParamSpec("Arguments")

_DLPACK_CUDA = (2, 13)


def uncompiled(function: Callable[Arguments, Array]) -> Callable[Arguments, Array]:
    """As `torch.compiler.disable`, without importing PyTorch or its compiler."""

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Array:
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_compiling():
            return torch.compiler.disable(function)(*arguments, **keywords)
        return function(*arguments, **keywords)

    return call


def is_tensor(array: object) -> bool:
    return isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))


def card_of(array: Array) -> int | None:
    """The number of its GPU, or None on the host."""
    if is_tensor(array):
        return int(array.device.index) if array.is_cuda else None
    kind, number = array.__dlpack_device__() if hasattr(array, "__dlpack_device__") else (None, 0)
    return int(number) if kind in _DLPACK_CUDA else None


def stream_of(array: Array) -> int:
    """The CUDA stream in which its library now queues work."""
    card = card_of(array)
    if card is None:
        return 0
    if is_tensor(array):
        return int(sys.modules["torch"].cuda.current_stream(card).cuda_stream)
    return int(sys.modules["cupy"].cuda.get_current_stream(card).ptr)


def _known(array: Array) -> Array:
    if is_tensor(array):
        return array
    if isinstance(array, np.ndarray):
        if np.ma.is_masked(array):
            raise Refused("the array has a mask, which would be lost", "Fill it, or leave those values out.")
        return np.asarray(array)
    if card_of(array) is not None:
        cupy = importlib.import_module("cupy")
        return array if isinstance(array, cupy.ndarray) else cupy.from_dlpack(array)
    return np.from_dlpack(array) if hasattr(array, "__dlpack__") else np.asarray(array)


def on_host(array: Array) -> NDArray[Any]:
    if is_tensor(array):
        is_half = array.is_floating_point() and array.element_size() < 4
        return np.asarray((array.float() if is_half else array).numpy(force=True))
    array = _known(array)
    return np.asarray(array if card_of(array) is None else array.get())


def complex_values(array: Array) -> Array:
    """As complex64 with strides that the kernels take. It is copied only if it is not so already."""
    array = _known(array)
    if is_tensor(array):
        if array.device.type not in ("cpu", "cuda"):
            raise Refused(f"the tensor is on {array.device}", "Move it to the CPU or to a CUDA device.")
        return array.to(sys.modules["torch"].complex64).resolve_conj().resolve_neg()
    if array.dtype.kind not in "biufc":
        raise Refused(f"the array holds {array.dtype}, and not numbers", "Give a numeric array.")
    address = array.ctypes.data if isinstance(array, np.ndarray) else array.data.ptr
    if array.dtype == np.complex64 and all(step >= 0 and step % 8 == 0 for step in (address, *array.strides)):
        return array
    return array.astype(np.complex64)


def constant(array: Array, name: str) -> Array:
    """Of what an operator keeps."""
    if is_tensor(array) and array.requires_grad:
        raise Refused(
            f"`{name}` requires a gradient, which an operator would not give it",
            "Use the functions of `volute.torch`, or detach it.",
        )
    return _known(array)


def copy_of(array: Array) -> Array:
    """A tensor on the host becomes NumPy's. PyTorch's own work would leave its threads spinning on Volute's cores."""
    if is_tensor(array):
        return array.clone() if array.is_cuda else on_host(array).copy()
    return array.copy()


def equals_copy(array: Array, copy: Array) -> bool:
    """Of a tensor, and one that `copy_of` took on the same device."""
    if is_tensor(copy):
        return bool(array.equal(copy))
    host = on_host(array)
    some = slice(None, None, host.size // 64 + 1)  # which tell most trajectories apart
    return np.array_equal(host.flat[some], copy.flat[some]) and np.array_equal(host, copy)


def empty_beside(model: Array, shape: Sequence[int]) -> Array:
    if is_tensor(model):
        return model.new_empty(tuple(shape))
    if isinstance(model, np.ndarray):
        return np.empty(shape, np.complex64)
    with model.device:
        return sys.modules["cupy"].empty(shape, np.complex64)


def beside(model: Array, array: Array) -> Array:
    """In the model's library and on its device."""
    if is_tensor(model):
        if not is_tensor(array):
            host = on_host(array)
            is_plain = host.flags.writeable and host.flags.forc
            array = sys.modules["torch"].from_numpy(host if is_plain else host.copy())
        return array.to(model.device)
    if isinstance(model, np.ndarray):
        return on_host(array)
    with model.device:
        return sys.modules["cupy"].asarray(on_host(array) if is_tensor(array) else array)


def lent(array: Array) -> object:
    """For the native module, with no wait for any stream."""
    if is_tensor(array):
        return sys.modules["torch"].utils.dlpack.to_dlpack(array.detach())
    return array if isinstance(array, np.ndarray) else array.__dlpack__(stream=-1)


def returned_as(given: Array, result: Array) -> Array:
    """In the library of the array that was given, if that follows the array API standard."""
    if isinstance(given, type(result)) or not hasattr(given, "__array_namespace__"):
        return result
    return given.__array_namespace__().from_dlpack(result)
