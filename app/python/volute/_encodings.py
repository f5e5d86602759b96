"""The operators that hold a NUFFT."""

import importlib
import math
import operator
import os
import threading
import weakref
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from volute import _native
from volute._arrays import (
    Array,
    beside,
    card_of,
    complex_values,
    constant,
    copy_of,
    empty_beside,
    is_tensor,
    lent,
    on_host,
    stream_of,
)
from volute._findings import Refused
from volute._operator import Operator, batch_of

Way: TypeAlias = Literal["forward", "adjoint", "normal", "toeplitz"]


class _Processors(threading.local):
    """The operators that a thread plans share its workers and scratch memory, which go with the last of them."""

    def __init__(self) -> None:
        self._open = weakref.WeakValueDictionary[tuple[int, int | None, int], _native.Processor]()

    def get(self, card: int | None, threads: int) -> _native.Processor:
        key = os.getpid(), card, threads
        return self._open.get(key) or self._open.setdefault(key, _native.Processor(card, threads))


_processors = _Processors()


def _finite(array: Array, name: str, dtype: type[np.floating[Any]]) -> NDArray[Any]:
    given = on_host(array)
    if given.dtype.kind not in "biuf":
        raise Refused(f"`{name}` holds {given.dtype}", "Give real numbers.")
    values = np.array(given, dtype, order="C")
    if not np.isfinite(values).all():
        bad = np.argwhere(~np.isfinite(values))
        raise Refused(
            f"{len(bad)} of the values of `{name}` are not finite, the first at {bad[0].tolist()}",
            "Leave those samples out, or mend what made them.",
        )
    return values


def checked_points(k: Array, matrix: Sequence[int]) -> tuple[NDArray[np.float64], tuple[int, ...]]:
    try:
        sides = tuple(operator.index(side) for side in matrix)
    except TypeError:
        sides = ()
    if len(sides) not in (2, 3) or not all(1 <= side <= 65536 for side in sides):
        raise Refused(f"{matrix!r} is not a matrix", "Give two or three whole numbers from 1 to 65536.")
    points = _finite(k, "k", np.float64)
    if points.ndim < 2 or points.shape[-1] != len(sides) or points.size == 0:
        raise Refused(
            f"`k` has the shape {points.shape}, and the matrix is {sides}",
            f"Give it as (samples, {len(sides)}) or (readouts, samples, {len(sides)}), with at least one sample.",
        )
    return points, sides


def checked_threads(threads: int) -> int:
    if not 0 <= operator.index(threads) <= 1024:
        raise Refused(f"`threads={threads}` is out of range", "Give 1 to 1024, or 0 for every core.")
    return threads


def _over(array: Array | None, name: str, shape: tuple[int, ...], repeats: bool = True) -> NDArray[np.float32] | None:
    """Flat, with a value for each place of the shape. If it `repeats`, it may lack leading axes."""
    if array is None:
        return None
    values = _finite(constant(array, name), name, np.float32)
    if values.shape != (shape[-values.ndim :] if repeats else shape):
        raise Refused(f"`{name}` has the shape {values.shape}", f"Give it the shape {shape}.")
    return np.broadcast_to(values, shape).ravel()


class Encoding(Operator):
    """A = F S, whose normal operator may have weights. The public classes each take what they need of it."""

    def __init__(
        self,
        k: Array,
        matrix: Sequence[int],
        tolerance: float,
        threads: int,
        *,
        maps: Array | None = None,
        weights: Array | None = None,
        field_map: Array | None = None,
        times: Array | None = None,
    ) -> None:
        points, self.domain = checked_points(constant(k, "k"), matrix)
        if not 1e-5 <= tolerance <= 1e-2:
            raise Refused(f"`tolerance={tolerance}` is not supported", "Give a number from 1e-5 to 1e-2.")
        if (field_map is None) != (times is None):
            raise Refused("off-resonance needs both `field_map` and `times`", "Give them in Hz and in seconds.")
        self._maps = None if maps is None else copy_of(complex_values(constant(maps, "maps")))
        coils = () if self._maps is None else tuple(self._maps.shape[:1])
        if self._maps is not None and (tuple(self._maps.shape[1:]) != self.domain or coils == (0,)):
            raise Refused(f"`maps` has the shape {tuple(self._maps.shape)}", f"Give them as (coils, *{self.domain}).")
        self.range = self._samples = (*coils, *points.shape[:-1])
        self._k = points.reshape(-1, len(self.domain))
        self._tolerance, self._threads = float(tolerance), checked_threads(threads)
        self._lists = (
            _over(weights, "weights", points.shape[:-1]),
            _over(field_map, "field_map", self.domain, repeats=False),
            _over(times, "times", points.shape[:-1]),
        )
        self._plans: dict[tuple[int, int | None], _native.Plan] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_plans": {}}

    def _plan_beside(self, array: Array) -> _native.Plan:
        # A forked process plans anew, since another thread may have been using the parent's plan.
        key = _, card = os.getpid(), card_of(array)
        if key not in self._plans:
            maps = None if self._maps is None else lent(beside(array, self._maps))
            processor = _processors.get(card, self._threads)
            self._plans[key] = _native.Plan(
                processor, self._k, self.domain, self._tolerance, *self._lists, maps, stream_of(array)
            )
        return self._plans[key]

    def _as_images(self, array: Array) -> object:
        return lent(array.reshape(-1, *self.domain))

    def _as_lists(self, array: Array) -> object:
        return lent(array.reshape(-1, len(self._k)))

    def compute(self, way: Way, values: Array) -> Array:
        """Without a gradient."""
        batch = batch_of(values, self._samples if way == "adjoint" else self.domain)
        result = empty_beside(values, batch + (self._samples if way == "forward" else self.domain))
        if math.prod(batch) > 0:
            given = self._as_lists(values) if way == "adjoint" else self._as_images(values)
            out = self._as_lists(result) if way == "forward" else self._as_images(result)
            getattr(self._plan_beside(values), way)(given, out, stream_of(values))
        return result

    def pull_back(self, images: Array, cotangent: Array) -> Array:
        """The gradient of Re Σ conj(cotangent) · F images for k, as (samples, axes). Both are tensors."""
        shape, in_numpy = self._k.shape[::-1], card_of(images) is None  # for the reason in `copy_of`
        gradient: Array = np.zeros(shape, np.complex64) if in_numpy else images.new_zeros(shape)
        if images.numel() > 0:
            arrays = self._as_images(images), self._as_lists(cotangent), lent(gradient)
            self._plan_beside(images).pull_back(*arrays, stream_of(images))
        return beside(images, np.stack(list(gradient.real[::-1]), -1)) if in_numpy else gradient.real.flip(0).T

    def _apply(self, way: Way, values: Array) -> Array:
        if is_tensor(values):
            return importlib.import_module("volute._autograd").Transform.apply(values, None, self, way)
        return self.compute(way, values)

    def _forward(self, x: Array) -> Array:
        return self._apply("forward", x)

    def _adjoint(self, y: Array) -> Array:
        return self._apply("adjoint", y)

    def _normal(self, x: Array) -> Array:
        return self._apply("normal", x)


class Nufft(Encoding):
    """y[j] = V^(-1/2) · Σ x[n] · exp(-i k[j]·(n - c)), with c = floor(N/2) and V voxels. See `Operator`.

    Parameters
    ----------
    k
        (samples, axes) or (readouts, samples, axes), in radians per pixel. Any finite value folds, as in the sum.
    matrix
        (nx, ny[, nz]), which are the image's last axes.
    field_map, times
        Hz for each voxel and seconds for each sample, for a further factor exp(-2πi f[n] t[j]).
    tolerance
        The relative error, from 1e-5 to 1e-2. The factor of a field map adds about 2e-3.
    threads
        0 means every core. The result does not depend on it.
    """

    def __init__(
        self,
        k: Array,
        matrix: Sequence[int],
        *,
        field_map: Array | None = None,
        times: Array | None = None,
        tolerance: float = 1e-4,
        threads: int = 0,
    ) -> None:
        super().__init__(k, matrix, tolerance, threads, field_map=field_map, times=times)


class Sense(Encoding):
    """`Nufft` after `CoilMaps`, from (nx, ny[, nz]) to (coils, samples), without ever holding all coil images."""

    def __init__(
        self,
        k: Array,
        maps: Array,
        *,
        field_map: Array | None = None,
        times: Array | None = None,
        tolerance: float = 1e-4,
        threads: int = 0,
    ) -> None:
        shape = tuple(np.shape(maps))
        if len(shape) not in (3, 4):
            raise Refused(f"`maps` has the shape {shape}", "Give them as (coils, nx, ny[, nz]).")
        super().__init__(k, shape[1:], tolerance, threads, maps=maps, field_map=field_map, times=times)


class Toeplitz(Encoding):
    """Aᴴ W A as one convolution, whose cost does not depend on the number of samples. It is its own adjoint.

    A is `Nufft(k, matrix)`, or with maps `Sense(k, maps)`. W has a real weight for each sample, or else is 1.
    """

    def __init__(
        self,
        k: Array,
        matrix: Sequence[int],
        *,
        weights: Array | None = None,
        maps: Array | None = None,
        tolerance: float = 1e-4,
        threads: int = 0,
    ) -> None:
        super().__init__(k, matrix, tolerance, threads, maps=maps, weights=weights)
        self.range = self.domain

    def _forward(self, x: Array) -> Array:
        return self._apply("toeplitz", x)

    def _adjoint(self, y: Array) -> Array:
        return self._forward(y)

    def _normal(self, x: Array) -> Array:
        return self._forward(self._forward(x))
