"""Linear operators, and those that need no transform."""

import importlib
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from volute._arrays import Array, beside, complex_values, constant, copy_of, returned_as, uncompiled
from volute._findings import Refused

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator


def batch_of(array: Array, shape: tuple[int, ...]) -> tuple[int, ...]:
    """The axes in front of those that an operator takes."""
    given = tuple(array.shape)
    if given[-len(shape) :] != shape:
        raise Refused(
            f"the array has the shape {given}, and its last axes must be {shape}", "Put any batch axes in front."
        )
    return given[: -len(shape)]


class Operator(ABC):
    """A linear map A from arrays that end in the axes `domain` to those that end in `range`.

    Any axes in front of those are a batch. An array may be NumPy's, PyTorch's or any other with DLPack, in any layout,
    on the host or a CUDA device. The result is complex64, in the same library and on the same device, and passes
    PyTorch's gradients on. `A(x)` is `A.forward(x)`, `A.H` is the adjoint, and `A @ B` applies B and then A.
    """

    domain: tuple[int, ...]
    range: tuple[int, ...]
    __array_ufunc__ = None

    @abstractmethod
    def _forward(self, x: Array) -> Array: ...

    @abstractmethod
    def _adjoint(self, y: Array) -> Array: ...

    def _normal(self, x: Array) -> Array:
        return self._adjoint(self._forward(x))

    @uncompiled
    def forward(self, x: Array) -> Array:
        """A x"""
        return returned_as(x, self._forward(complex_values(x)))

    @uncompiled
    def adjoint(self, y: Array) -> Array:
        """Aᴴ y"""
        return returned_as(y, self._adjoint(complex_values(y)))

    @uncompiled
    def normal(self, x: Array) -> Array:
        """Aᴴ A x, by the Toeplitz form where that is faster."""
        return returned_as(x, self._normal(complex_values(x)))

    def __call__(self, x: Array) -> Array:
        return self.forward(x)

    @property
    def H(self) -> "Operator":
        """The adjoint, as an operator."""
        return _Adjoint(self)

    def __matmul__(self, other: "Operator | Array") -> "Operator | Array":
        return _Product(self, other) if isinstance(other, Operator) else self.forward(other)

    def to_scipy(self, batch: Sequence[int] = ()) -> "LinearOperator":
        """A `scipy.sparse.linalg.LinearOperator` on flattened arrays, which have these batch axes in front."""
        domain, values = (*batch, *self.domain), (*batch, *self.range)
        return importlib.import_module("scipy.sparse.linalg").LinearOperator(
            shape=(math.prod(values), math.prod(domain)),
            dtype=np.complex64,
            matvec=lambda x: self.forward(np.asarray(x).reshape(domain)).ravel(),
            rmatvec=lambda y: self.adjoint(np.asarray(y).reshape(values)).ravel(),
        )

    def __repr__(self) -> str:
        return f"<volute.{type(self).__name__.lstrip('_')} from {self.domain} to {self.range}>"


class _Adjoint(Operator):
    def __init__(self, inner: Operator) -> None:
        self._inner, self.domain, self.range = inner, inner.range, inner.domain

    def _forward(self, x: Array) -> Array:
        return self._inner._adjoint(x)

    def _adjoint(self, y: Array) -> Array:
        return self._inner._forward(y)


class _Product(Operator):
    """Axes that only one of the two has between them are a batch to the other."""

    def __init__(self, second: Operator, first: Operator) -> None:
        shared = min(len(second.domain), len(first.range))
        if second.domain[-shared:] != first.range[-shared:]:
            raise Refused(f"{second!r} cannot follow {first!r}", "The last axes between them must be the same.")
        self._second, self._first = second, first
        self.domain = second.domain[:-shared] + first.domain
        self.range = first.range[:-shared] + second.range

    def _forward(self, x: Array) -> Array:
        return self._second._forward(self._first._forward(x))

    def _adjoint(self, y: Array) -> Array:
        return self._first._adjoint(self._second._adjoint(y))


class _Factors(Operator):
    """The factors stay where they were given, and are copied for each array on another device."""

    def __init__(self, factors: Array, name: str) -> None:
        self._factors = copy_of(complex_values(constant(factors, name)))
        self.range = tuple(self._factors.shape)


class Weights(_Factors):
    """Multiplies each sample by its weight, such as one of `density_weights`."""

    def __init__(self, weights: Array) -> None:
        super().__init__(weights, "weights")
        if not self.range:
            raise Refused("`weights` is a single number", "Give one weight for each sample.")
        self.domain = self.range

    def _forward(self, x: Array) -> Array:
        batch_of(x, self.domain)
        return x * beside(x, self._factors)

    def _adjoint(self, y: Array) -> Array:
        batch_of(y, self.range)
        return y * beside(y, self._factors).conj()


class CoilMaps(_Factors):
    """From an image to its coil images. The maps are (coils, nx, ny[, nz]), such as those of `coil_maps`."""

    def __init__(self, maps: Array) -> None:
        super().__init__(maps, "maps")
        if len(self.range) not in (3, 4):
            raise Refused(f"`maps` has the shape {self.range}", "Give them as (coils, nx, ny[, nz]).")
        self.domain = self.range[1:]

    def _forward(self, x: Array) -> Array:
        return x.reshape(*batch_of(x, self.domain), 1, *self.domain) * beside(x, self._factors)

    def _adjoint(self, y: Array) -> Array:
        return (y * beside(y, self._factors).conj()).sum(len(batch_of(y, self.range)))
