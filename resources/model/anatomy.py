"""Random complex training images: slices of real volumes under new contrasts, and synthetic ones."""

from dataclasses import dataclass
from pathlib import Path

import nibabel
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

Real = NDArray[np.float64]
Complex = NDArray[np.complex128]
SIDE = 128
TEMPLATES = Path("/usr/share/mricron/templates")


@dataclass(frozen=True)
class Volume:
    values: Real
    # Each region gets a contrast of its own; 0 is air.
    regions: NDArray[np.uint8]
    voxels_per_pixel: tuple[float, float]


def read(path: Path) -> Real:
    values = np.asarray(nibabel.load(path).dataobj, dtype=float)
    return values / float(np.quantile(values[values > 0], 0.995))


def read_volumes(folder: Path) -> list[Volume]:
    """The human head and brain of mricron-data, then those in `folder`. Its macaque is kept for validation."""
    head, brain = read(TEMPLATES / "ch2.nii.gz"), read(TEMPLATES / "ch2bet.nii.gz") > 0
    inside = ndimage.binary_erosion(np.stack([ndimage.binary_fill_holes(plane) for plane in (head > 0.12).T]).T)
    regions = np.where(ndimage.binary_dilation(brain, iterations=2), 2, inside).astype(np.uint8)
    volumes = [Volume(head, regions, (0.8, 1.9))]
    for path, zoom in [(TEMPLATES / "ch2better.nii.gz", (1.4, 3.2))] + [
        (path, (0.9, 1.7)) for path in sorted(folder.glob("*.nii.gz"))
    ]:
        values = read(path)
        volumes.append(Volume(values, np.zeros(values.shape, np.uint8), zoom))
    return volumes


def positions(side: int) -> Real:
    """x and y, from -1 to 1."""
    return np.asarray(np.indices((side, side)) * (2 / (side - 1)) - 1, dtype=float)


def smooth_field(rng: np.random.Generator, side: int, waves: float) -> Real:
    """Of deviation 1, with about this many waves across."""
    k = np.fft.fftfreq(side) * side
    spectrum = np.fft.rfft2(rng.standard_normal((side, side)))
    field = np.fft.irfft2(spectrum * np.exp(-(k[:, None] ** 2 + k[: side // 2 + 1] ** 2) / (2 * waves**2)))
    return np.asarray((field - field.mean()) / field.std())


def recontrast(rng: np.random.Generator, values: Real) -> Real:
    knots = np.sort(np.r_[0, rng.uniform(0.1, 0.9, rng.integers(1, 4)), 1.2])
    levels = rng.uniform(0.1, 1, len(knots)) ** 1.5
    return np.asarray(np.interp(values, knots, np.sort(levels)[::-1] if rng.random() < 0.5 else levels))


def slice_of(rng: np.random.Generator, volume: Volume, side: int) -> Real:
    shape = np.array(volume.values.shape)
    thin = shape.min() < shape.max() / 3
    turn = Rotation.from_euler("z", rng.uniform(0, 7)) if thin else Rotation.from_quat(rng.standard_normal(4))
    centre = shape * (0.5 + rng.uniform(-0.27, 0.27, 3))
    step = rng.uniform(*volume.voxels_per_pixel) * SIDE / side
    places = np.einsum("ap,pij->aij", turn.as_matrix()[:, :2], np.mgrid[:side, :side] - side / 2) * step
    places += centre[:, None, None]
    values: Real = ndimage.map_coordinates(volume.values, places, order=1)
    regions = ndimage.map_coordinates(volume.regions, places, order=0)
    if regions.any() and rng.random() < 0.7:
        scalp = values ** rng.uniform(0.8, 2) * rng.uniform(0.4, 1.2)
        return np.where(regions == 2, recontrast(rng, values), scalp)
    return np.asarray(values ** rng.uniform(0.7, 1.6))


def synthetic(rng: np.random.Generator, side: int) -> Real:
    """Overlapping bent ellipses of all sizes, some of them rings or thin like vessels."""
    bend = rng.uniform(0, 0.04)
    x, y = positions(side) + [bend * smooth_field(rng, side, 4) for _ in range(2)]
    body = (x / rng.uniform(0.5, 1)) ** 2 + (y / rng.uniform(0.5, 1)) ** 2 < 1
    image = np.full((side, side), rng.uniform(0.1, 0.6))
    for size in np.sort(0.02 * 30 ** rng.random(rng.integers(8, 50)))[::-1]:
        turned = (x + 1j * y - complex(*rng.uniform(-0.7, 0.7, 2))) * np.exp(1j * rng.uniform(0, 7))
        radius = (turned.real**2 + (turned.imag / rng.uniform(0.2, 1) ** 2) ** 2) / size**2
        image[(radius < 1) & (radius >= rng.choice([0, 0, 0, 0.8]))] = rng.random() ** 1.5
    texture = 1 + rng.uniform(0, 0.12) * smooth_field(rng, side, rng.uniform(3, 25))
    return np.asarray(ndimage.gaussian_filter(image * body * texture, rng.uniform(0, 1.2)))


def with_lesions(rng: np.random.Generator, image: Real) -> Real:
    x, y = np.mgrid[: len(image), : len(image)]
    for _ in range(rng.integers(0, 8)):
        centre, radius = rng.uniform(0, len(image), 2), rng.uniform(2, 8)
        image = image + rng.uniform(-0.08, 0.2) * (np.hypot(x - centre[0], y - centre[1]) < radius)
    return np.maximum(image, 0)


def random_image(rng: np.random.Generator, volumes: list[Volume]) -> Complex:
    """Drawn at twice the resolution, so that edges are partly filled voxels, or ring as they do in a scan."""
    side = 2 * SIDE
    while True:
        source = rng.choice(5, p=[0.5, 0.08, 0.05, 0.2, 0.17])
        fine = synthetic(rng, side) if source == 4 else slice_of(rng, volumes[source % len(volumes)], side)
        if (fine > 0.1).mean() > 0.1:
            break
    x, y = positions(side)
    # What reaches the border of the field of view fades there, mostly.
    fine = fine * np.clip((rng.uniform(0.95, 1.3) - np.hypot(x, y)) / rng.uniform(0.02, 0.2), 0, 1)
    fine = with_lesions(rng, fine / fine.max()) * np.exp(rng.uniform(0, 0.3) * smooth_field(rng, side, 1))
    if rng.random() < 0.5:
        image = fine.reshape(SIDE, 2, SIDE, 2).mean((1, 3))
    else:
        centre = slice(SIDE // 2, SIDE // 2 + SIDE)
        image = abs(np.fft.ifft2(np.fft.ifftshift(np.fft.fftshift(np.fft.fft2(fine))[centre, centre]))) / 4
    grain = ndimage.gaussian_filter(rng.standard_normal((2, SIDE, SIDE)), (0, *[rng.uniform(0, 0.7)] * 2))
    grain *= 0.014 * rng.random() ** 2 / grain.std()
    image = np.hypot(image + grain[0], grain[1] * rng.random())
    phase = rng.uniform(0, 1) * smooth_field(rng, SIDE, 1)
    if rng.random() < 0.3:
        # As from flow, fat and susceptibility: some of it follows the anatomy.
        phase += rng.uniform(0, 0.4) * smooth_field(rng, SIDE, rng.uniform(3, 10))
        phase += rng.uniform(-1.5, 1.5) * recontrast(rng, image)
    return np.asarray(image * np.exp(1j * phase))
