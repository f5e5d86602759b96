"""What operators need, and is estimated from a scan."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from volute import _native
from volute._arrays import Array, beside, complex_values, returned_as
from volute._encodings import checked_points, checked_threads
from volute._findings import Refused, warn
from volute._image import Image
from volute._options import Path, Progress, Value, request


def density_weights(k: Array, matrix: Sequence[int], *, density: str = "auto", threads: int = 0) -> Array:
    """Each sample's share of k-space in Cartesian cells, so that `Nufft.adjoint(weights * samples)` is the image.

    `k` is (samples, axes) or (..., samples of a readout, axes), in radians per pixel. `density` is auto, pipe, jackson,
    voronoi or analytic. The weights have k's library and device, and no gradient.
    """
    points, matrix = checked_points(k, matrix)
    flat = points.reshape(-1, len(matrix))
    weights, findings = _native.density(flat, points.shape[-2], matrix, density, checked_threads(threads))
    warn(findings)
    return returned_as(k, beside(complex_values(k), weights.reshape(points.shape[:-1])))


def coil_maps(
    scan: Path | Array, *, recipe: Path | None = None, progress: Progress = None, **options: Value
) -> NDArray[np.complex64]:
    """Estimates coil maps from the centre of k-space, as (coils, nx, ny[, nz]), or with slices (slices, coils, nx, ny).

    It takes a scan and options as `reconstruct` does, and `maps` is auto, espirit or joint. The maps are those of the
    file's own coils, as `read` gives them.
    """
    if unused := sorted({"method", "iterations"} & options.keys()):
        raise Refused(f"coil maps do not depend on `{unused[0]}`", "Leave it out. `maps` chooses how they are found.")
    with request(scan, "kspace", {**options, "method": "sense", "iterations": 1}, recipe, progress) as asked:
        image = Image(_native.reconstruct(asked, ["maps"], False, b"", False))
    warn(finding for finding in image.findings if finding.stage != "method")
    space = [axis.size for axis in image.axes if axis in ("x", "y", "z")]
    slices = [axis.size for axis in image.axes if axis == "slice"]
    maps = image.saved["maps"].reshape([*space, -1, *slices], order="F")
    return np.ascontiguousarray(maps.transpose(*range(maps.ndim - 1, len(space) - 1, -1), *range(len(space))))
