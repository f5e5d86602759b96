"""The encodings that `volute.torch` keeps between calls."""

import math
import threading
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from volute._arrays import Array, copy_of, equals_copy
from volute._autograd import Unwrapped
from volute._encodings import Encoding
from volute._findings import Refused

_MOST_PLANS = 16
_MOST_SAMPLES = 1 << 23


class _Kept(NamedTuple):
    settings: tuple[object, ...]
    copies: list[Array]
    encoding: Encoding


class _Plans(threading.local):
    """The latest first. A tensor's version would miss a change through `.data` or NumPy, so values are compared."""

    def __init__(self) -> None:
        self.kept: list[_Kept] = []

    def find(self, k: Tensor, matrix: Sequence[int], tolerance: float, weights: Tensor | None = None) -> Encoding:
        tensors = [tensor.detach() for tensor in (k, weights) if tensor is not None]
        found: Encoding = Unwrapped.apply(lambda *plain: self._find(plain, matrix, tolerance), *tensors)
        return found

    def _find(self, tensors: Sequence[Tensor], matrix: Sequence[int], tolerance: float) -> Encoding:
        threads = torch.get_num_threads()
        settings = (*matrix, tolerance, threads, *((tensor.dtype, tensor.device) for tensor in tensors))
        for index, kept in enumerate(self.kept):
            if kept.settings == settings and all(map(equals_copy, tensors, kept.copies)):
                self.kept.insert(0, self.kept.pop(index))
                return kept.encoding
        k, weights, *_ = *tensors, None
        encoding = Encoding(k, matrix, tolerance, threads, weights=weights)
        self.kept.insert(0, _Kept(settings, list(map(copy_of, tensors)), encoding))
        while len(self.kept) > 1 and (len(self.kept) > _MOST_PLANS or self._samples() > _MOST_SAMPLES):
            self.kept.pop()
        return encoding

    def _samples(self) -> int:
        return sum(math.prod(kept.encoding.range) for kept in self.kept)


plans = _Plans()


def forget_plans() -> None:
    """Frees this thread's plans, with their memory on the host and on any GPU, once no graph needs them."""
    plans.kept.clear()


def matrix_of(x: Tensor, k: Tensor) -> tuple[int, ...]:
    if k.ndim < 2 or k.shape[-1] not in (2, 3) or x.ndim < k.shape[-1]:
        raise Refused(
            f"the image has the shape {tuple(x.shape)}, and `k` {tuple(k.shape)}",
            "Give them as (..., nx, ny) and (samples, 2), or as (..., nx, ny, nz) and (samples, 3).",
        )
    return tuple(x.shape[-k.shape[-1] :])
