"""Scans and trajectories as arrays."""

import math
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volute import _native
from volute._arrays import Array, on_host
from volute._findings import Finding, warn
from volute._options import Path, Progress, Value, request

_NUMBERS = ("field_tesla", "frequency_hz", "repetition_ms", "flip_degrees", "weight_kg")
_LISTS = ("echo_ms", "inversion_ms")


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The result of `normalise`.

    Attributes
    ----------
    points
        In radians per pixel of the matrix, with the components last.
    used
        False for each point that a reconstruction would leave out, such as one that is beyond ±π or not finite.
    matrix
        As it was given, or else as the points imply.
    units, evidence
        The unit that the points were in, and why that was concluded.
    """

    points: NDArray[np.float32] = field(repr=False)
    used: NDArray[np.bool_] = field(repr=False)
    matrix: tuple[int, ...]
    units: str
    evidence: str
    findings: tuple[Finding, ...] = field(repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """The result of `read`. Where readouts differ in length, (readouts, samples) below is one flat axis.

    Attributes
    ----------
    samples
        (coils, readouts, samples), in all coils and on the file's scale. Bad values are left as they are.
    trajectory
        (readouts, samples, axes), in radians per pixel of `matrix`. None if the scan has none yet.
    used
        (readouts, samples): False where a reconstruction would leave the position out.
    times
        (readouts, samples): for how many seconds off-resonance has acted, but for a constant. None without a dwell.
    matrix, fov
        Of the image, the second in millimetres. None where they are not known.
    readouts
        A record for each: its index in the file, its first position and its number of samples, its counters (slice,
        echo, phase, repetition, set, segment, average, line, partition), time_stamp and dwell_us.
    noise
        (coils, samples) of the noise scan, which may be empty.
    header
        What the file states of the scanner, the sequence and the study.
    """

    samples: NDArray[np.complex64]
    trajectory: NDArray[np.float32] | None
    used: NDArray[np.bool_]
    times: NDArray[np.float32] | None
    matrix: tuple[int, ...] | None
    fov: tuple[float, ...] | None
    readouts: NDArray[np.void]
    noise: NDArray[np.complex64]
    header: dict[str, Any]
    findings: tuple[Finding, ...]

    def __repr__(self) -> str:
        return f"<volute.Scan from {self.header['format']}: samples {self.samples.shape}, matrix {self.matrix}>"


def _layout(facts: dict[str, Any]) -> tuple[int, ...]:
    lengths = facts["readouts"]["samples"]
    return (len(lengths), int(lengths[0])) if lengths.min() == lengths.max() else (int(lengths.sum()),)


def _records(columns: dict[str, NDArray[Any]]) -> NDArray[np.void]:
    return np.rec.fromarrays(columns.values(), [(name, column.dtype) for name, column in columns.items()])


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _header(texts: dict[str, str]) -> dict[str, Any]:
    header: dict[str, Any] = {key: text for key, text in texts.items() if text}
    header |= {key: _number(header[key]) for key in _NUMBERS if key in header}
    return header | {key: np.array([_number(one) for one in header[key].split(",")]) for key in _LISTS if key in header}


def read(scan: Path | Array, *, recipe: Path | None = None, progress: Progress = None, **options: Value) -> Scan:
    """Reads a scan of any format into arrays, and screens it as a reconstruction would.

    It takes the options of `reconstruct`. Those that select readouts, move the trajectory or change the samples' phase
    take effect; coils are never mixed.
    """
    with request(scan, "kspace", options, recipe, progress) as asked:
        facts = _native.read(asked)
    warn(facts["findings"])
    layout, axes, has_points = _layout(facts), len(facts["matrix"]), facts["points"].size > 0
    return Scan(
        samples=facts["samples"].reshape(facts["coils"], *layout),
        trajectory=facts["points"].reshape(*layout, axes) if has_points else None,
        used=facts["used"].view(bool).reshape(layout) if has_points else np.ones(layout, bool),
        times=facts["seconds"].reshape(layout) if facts["seconds"].size else None,
        matrix=tuple(facts["matrix"]) if has_points else None,
        fov=facts["fov"] and tuple(facts["fov"][:axes]),
        readouts=_records(facts["readouts"]),
        noise=facts["noise"].reshape(facts["coils"], facts["noise"].size // facts["coils"]),
        header=_header(facts["header"]),
        findings=tuple(facts["findings"]),
    )


def normalise(trajectory: Path | Array, *, recipe: Path | None = None, **options: Value) -> Trajectory:
    """Works out a trajectory's unit, and brings it into radians per pixel.

    It takes an array, its file, or a scan, with the options of `reconstruct`, such as `matrix`, `fov`, `traj_units`
    and `delays`. An array whose components are last keeps its other axes, unless readouts are left out or
    trimmed. Any other becomes (readouts, samples, axes).
    """
    shape = None
    if not isinstance(trajectory, str | bytes | os.PathLike):
        trajectory = on_host(trajectory)
        if not np.iscomplexobj(trajectory) and trajectory.ndim > 1 and trajectory.shape[-1] in (2, 3):
            trajectory, shape = np.ascontiguousarray(trajectory), list(trajectory.shape[:-1])
    with request(trajectory, "trajectory", options, recipe, None) as asked:
        facts = _native.normalise(asked)
    warn(facts["findings"])

    def laid_out(flat: NDArray[Any], *components: int) -> NDArray[Any]:
        if shape is None or math.prod(shape) != facts["used"].size or (axis := facts["sample_axis"]) is None:
            return flat.reshape(*_layout(facts), *components)
        by_readout = flat.reshape(*shape[:axis], *shape[axis + 1 :], shape[axis], *components)
        return np.moveaxis(by_readout, len(shape) - 1, axis)

    return Trajectory(
        points=laid_out(facts["points"], -1),
        used=laid_out(facts["used"].view(bool)),
        matrix=tuple(facts["matrix"]),
        units=facts["units"],
        evidence=facts["evidence"],
        findings=tuple(facts["findings"]),
    )
