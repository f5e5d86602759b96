"""A reconstructed image."""

import functools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from volute import _native
from volute._findings import Finding, warnings_among
from volute._options import Path, encoded


class Axis(str):
    """The name of an axis, which also knows its size, its coordinates if there are any, and their unit.

    The names are x, y, z, slice, echo, heart, breathing and frame. In a cyclic axis the first index follows the last.
    """

    size: int
    coordinates: NDArray[np.float64] | None
    unit: str
    cyclic: bool

    def __new__(
        cls, name: str, size: int = 1, coordinates: Sequence[float] = (), unit: str = "", cyclic: bool = False
    ) -> "Axis":
        axis = super().__new__(cls, name)
        axis.size, axis.unit, axis.cyclic = size, unit, cyclic
        axis.coordinates = np.array(coordinates) if len(coordinates) else None
        return axis


class Image:
    """The result of `reconstruct`. In Jupyter it shows itself.

    Attributes
    ----------
    values
        Complex64 and finite, as an export to .npy has them: x first, and no axis of size 1.
    axes
        An `Axis` for each axis of the values.
    affine
        From (x, y, z or slice) to RAS millimetres, as in NIfTI. None if the scan does not say where it lies.
    voxel_mm
        A voxel's size, or None. In 2D the third number is the slice's thickness, or 0.
    quantity, unit
        Of the values, such as "T1" and "ms". Signal has no unit.
    findings
        Every note and warning.
    saved
        The arrays that `save` named, as .npy would hold them.
    recipe
        The options as TOML, without paths.
    """

    def __init__(self, outcome: _native.Outcome) -> None:
        facts = outcome.describe()
        self._outcome: _native.Outcome | None = outcome
        self._method: str = facts["method"]
        self.voxel_mm: tuple[float, ...] | None = facts["voxel_mm"] and tuple(facts["voxel_mm"])
        axes = []
        for name, size, step in zip("xyz", facts["matrix"], self.voxel_mm or (0, 0, 0), strict=True):
            millimetres = [(index - size // 2) * step for index in range(size if step else 0)]
            axes.append(Axis(name, size, millimetres, "mm" if step else ""))
        axes += [Axis(*axis) for axis in facts["axes"]]
        self.axes: tuple[Axis, ...] = tuple(axis for axis in axes if axis.size > 1)
        self.values: NDArray[np.complex64] = outcome.values().reshape([axis.size for axis in self.axes], order="F")
        self.affine: NDArray[np.float64] | None = None
        if facts["lps"]:
            self.affine = np.vstack([np.transpose(facts["lps"]) * [[-1], [-1], [1]], [0, 0, 0, 1]]) + 0.0
        self.quantity: str = facts["quantity"]
        self.unit: str = facts["unit"]
        self.findings: tuple[Finding, ...] = tuple(outcome.findings())
        self.saved: dict[str, NDArray[Any]] = outcome.take_saved()
        self.recipe: str = facts["recipe"]
        # `save` writes the job's own result, which these must not seem to change.
        self.values.flags.writeable = False

    @functools.cached_property
    def report(self) -> dict[str, Any]:
        """What `volute recon --report` writes. The first use reads the input files again, for their SHA-256."""
        return dict(json.loads(self._job().report()))

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        """Writes .nii, .nii.gz, .dcm (a folder), .h5, .npy, .cfl or .png: whole or not at all, and over no input."""
        self._job().save(encoded(path), overwrite)

    def _job(self) -> _native.Outcome:
        if self._outcome is None:
            raise RuntimeError("a copied or pickled image has its values alone; save the one that the job made")
        return self._outcome

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "report": self.report, "_outcome": None}

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{axis}={axis.size}" for axis in self.axes)
        codes = ", ".join(finding.code for finding in warnings_among(self.findings))
        return f"<volute.Image of {self.quantity} by {self._method}: {sizes}; warnings: {codes or 'none'}>"

    def _repr_png_(self) -> bytes | None:
        return self._outcome.png() if self._outcome else None
