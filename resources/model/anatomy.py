"""Random complex objects: parts of real pictures under new contrasts, and synthetic tissue.

Each is drawn on a grid that is twice as fine as the image.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import nibabel
import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation

Real = NDArray[np.float32]
Complex = NDArray[np.complex64]
Shape = tuple[int, ...]
Random = np.random.Generator
TEMPLATES = Path("/usr/share/mricron/templates")
VALIDATION_HEARTS = ("SC-HF-I-12", "SC-HF-NI-36", "SC-HYP-40", "SC-N-11")


@dataclass(frozen=True)
class Source:
    draw: Callable[[Random, Shape], Real]
    share: float
    has_depth: bool


def positions(shape: Shape) -> list[Real]:
    """Along each axis, from -1 to 1."""
    return list(
        np.meshgrid(*[np.linspace(-1, 1, side, dtype=np.float32) for side in shape], indexing="ij", sparse=True)
    )


def field(rng: Random, shape: Shape, width: float, stretch: float = 1, slope: float = 0) -> Real:
    """Noise of deviation 1, smoothed over `width` cells, and more along one direction. `slope` makes it fractal."""
    k = list(np.meshgrid(*[fft.fftfreq(side).astype(np.float32) for side in shape], indexing="ij", sparse=True))
    k[-1] = abs(k[-1][..., : shape[-1] // 2 + 1])
    direction = rng.standard_normal(len(shape)).astype(np.float32)
    along = sum(part * axis for part, axis in zip(direction / np.linalg.norm(direction), k, strict=True))
    squared = sum(axis**2 for axis in k) + (stretch**2 - 1) * along**2
    gains = np.exp(-np.minimum(2 * (np.pi * width) ** 2 * squared, 40)) * (squared + 1e-4) ** (-slope / 2)
    spectrum = rng.standard_normal((*gains.shape, 2), np.float32).view(np.complex64)[..., 0]
    values = fft.irfftn(spectrum * gains.astype(np.float32), shape)
    return np.asarray((values - values.mean()) / (values.std() + 1e-20))


def between(rng: Random, least: float, most: float) -> float:
    """Uniform in its logarithm."""
    return float(least * (most / least) ** rng.random())


def cut_from(arrays: list[Real], zooms: tuple[float, float], rng: Random, shape: Shape) -> Real:
    """At a random place and angle, with so many of the array's voxels to one of the image's."""
    values = arrays[rng.integers(len(arrays))]
    sides = np.array(values.shape)
    if sides.min() < sides.max() / 3 or values.ndim == 2:
        angle = rng.uniform(0, 7) if rng.random() < 0.6 else np.pi / 2 * rng.integers(4)
        turn = Rotation.from_euler("z", angle).as_matrix() * [rng.choice([-1, 1]), 1, 1]
    else:
        turn = Rotation.from_quat(rng.standard_normal(4)).as_matrix()
    steps = turn[: values.ndim, : len(shape)] * between(rng, *zooms) / 2
    centre = sides * (0.5 + rng.uniform(-0.25, 0.25, values.ndim))
    places = np.tensordot(steps, np.indices(shape), 1).T + centre - steps @ shape / 2
    order = 3 if values.ndim == 2 and rng.random() < 0.5 else 1
    return np.asarray(np.maximum(ndimage.map_coordinates(values, places.T, order=order), 0))


def recontrast(rng: Random, values: Real) -> Real:
    """Air stays dark, and tissues may change their order."""
    knots = np.sort(np.r_[0, 0.15, rng.uniform(0.25, 0.9, rng.integers(1, 3)), 1.3])
    levels = np.r_[0, rng.uniform(0.1, 0.5), rng.uniform(0.2, 1, len(knots) - 2)]
    return np.interp(values, knots, levels).astype(np.float32)


def inverted(image: Real, depth: int) -> Real:
    """From T1 to something like T2: well inside the body, what was dark is bright."""
    body = ndimage.binary_fill_holes(ndimage.gaussian_filter(image, 2) > 0.08)
    inside = ndimage.gaussian_filter((ndimage.distance_transform_edt(body) > depth).astype(np.float32), 1)
    return np.asarray(image + inside * (np.interp(image, [0.1, 0.45, 0.9], [1.3, 0.5, 0.25]) - image), np.float32)


def texture(rng: Random, shape: Shape) -> Real:
    """A factor near 1: as of a parenchyma, of muscle fibres, of trabeculae or of small vessels."""
    kind = rng.integers(4)
    if kind == 0:
        return 1 + rng.uniform(0, 0.15) * field(rng, shape, between(rng, 0.5, 3), slope=rng.uniform(0.5, 1.5))
    if kind == 1:
        fibres = field(rng, shape, between(rng, 0.7, 2), rng.uniform(3, 12))
        return np.asarray(1 + rng.uniform(0, 0.4) * np.maximum(fibres - rng.uniform(-1, 1.5), 0))
    if kind == 2:
        return 1 + rng.uniform(0, 0.15) * field(rng, shape, between(rng, 0.7, 2), rng.uniform(1, 2))
    vessels = field(rng, shape, between(rng, 1.2, 4), rng.uniform(1, 5), slope=0.5) > rng.uniform(1.6, 2.6)
    return np.asarray(1 + rng.choice([-0.7, 1.2]) * rng.random() * vessels, np.float32)


def organs(rng: Random, shape: Shape) -> Real:
    """Bent shapes that lie on each other, with textures, and with rims as of fat, cartilage or bone."""
    bend = between(rng, 0.01, 0.12)
    places = [axis + bend * field(rng, shape, between(rng, 6, 25)) for axis in positions(shape)]
    textures = [texture(rng, shape) for _ in range(4)]
    image = np.zeros(shape, np.float32)
    for index, size in enumerate([rng.uniform(0.7, 1.4), *np.sort(0.04 * 18 ** rng.random(rng.integers(6, 30)))[::-1]]):
        turn = np.linalg.qr(rng.standard_normal((len(shape),) * 2))[0].astype(np.float32)
        offsets = [axis - (index > 0) * rng.uniform(-0.75, 0.75) for axis in places]
        radii = size * np.r_[1, rng.uniform(0.25 if index else 0.7, 1, len(shape) - 1)].astype(np.float32)
        squared = sum(
            (sum(map(np.multiply, row, offsets)) / radius) ** 2 for row, radius in zip(turn, radii, strict=True)
        )
        for _ in range(rng.integers(1, 4)):
            inside = (squared < 1) & ((image > 0) | (index == 0))
            image = np.where(inside, (0.03 + rng.random() ** 1.5) * textures[rng.integers(4)], image)
            squared = squared * (1 + between(rng, 2, 14) / float(size * shape[0] / 4))
    return np.asarray(ndimage.gaussian_filter(np.maximum(image, 0), rng.uniform(0.4, 1.4)))


def phantom(rng: Random, shape: Shape) -> Real:
    """Uniform shapes, in which nothing may appear."""
    image = np.zeros(shape, np.float32)
    for index in range(rng.integers(1, 8)):
        size, power = (rng.uniform(0.5, 0.9) if index == 0 else between(rng, 0.03, 0.4)), rng.choice([2, 2, 2, 12])
        centre = rng.uniform(-1, 1, len(shape)) * (0.95 - size) * 0.7
        distance = sum(
            ((axis - at) / size / rng.uniform(0.6, 1)) ** power
            for axis, at in zip(positions(shape), centre, strict=True)
        )
        image[distance < 1] = 1 if index == 0 else rng.choice([0, 1, rng.uniform(0.3, 1.6)])
    return np.asarray(ndimage.gaussian_filter(image, rng.choice([0, 0.5, 0.5, 2])))


def read_sources(folder: Path, validation: bool) -> list[Source]:
    """No subject serves both for training and for validation."""

    def scaled(values: NDArray[np.generic]) -> Real:
        floats = np.asarray(values, np.float32)
        return floats / float(np.quantile(floats[floats > 0], 0.99))

    def pictures(*names: str) -> list[Real]:
        every = [scaled(image) for name in names for image in np.load(folder / f"{name}.npz")["images"]]
        return [image for image in every if (image > 0.1).mean() > 0.12]

    def volume(path: Path) -> list[Real]:
        return [scaled(np.asarray(nibabel.load(path).dataobj))]

    def source(arrays: list[Real], zooms: tuple[float, float], share: float) -> Source:
        return Source(partial(cut_from, arrays, zooms), share, arrays[0].ndim == 3)

    stored = np.load(folder / "heart_sunnybrook.npz")
    hearts = [scaled(image) for image in stored["images"][np.isin(stored["subject"], VALIDATION_HEARTS) == validation]]
    if validation:
        return [
            source(hearts, (1.1, 1.7), 0.4),
            source(pictures("brain2_tumour"), (1.1, 1.7), 0.4),
            source(volume(TEMPLATES / "inia19-t1-brain.nii.gz"), (1, 1.5), 0.2),
        ]
    heads, (head,) = pictures("brain_t1_ax", "brain_t1_cor", "brain_t1_sag"), volume(TEMPLATES / "ch2.nii.gz")
    brain = ndimage.binary_dilation(volume(TEMPLATES / "ch2bet.nii.gz")[0] > 0, iterations=2)
    bright_fluid = np.where(brain, np.interp(head, [0.15, 0.4, 0.65], [1.4, 0.55, 0.3]), head).astype(np.float32)
    return [
        source(hearts, (1.1, 2.4), 0.17),
        source(heads, (1.6, 3.4), 0.18),
        source([inverted(picture, 22) for picture in heads], (1.6, 3.4), 0.05),
        source(pictures("brain1_tumour"), (1.1, 2.2), 0.12),
        source([head], (1.1, 2.4), 0.15),
        source([bright_fluid], (1.1, 2.4), 0.11),
        source(volume(folder / "t2.nii.gz"), (1, 2), 0.07),
        Source(organs, 0.1, True),
        Source(phantom, 0.11, True),
    ]


def with_lesions(rng: Random, image: Real) -> Real:
    cells = np.indices(image.shape, np.float32, sparse=True)
    for _ in range(rng.integers(3, 20)):
        distance = sum((axis - rng.uniform(0, side)) ** 2 for axis, side in zip(cells, image.shape, strict=True))
        change = rng.choice([-1, 1, 1]) * between(rng, 0.02, 0.2)
        image = np.maximum(image + np.float32(change) * (distance < between(rng, 2.5, 9) ** 2), 0)
    return image


def random_object(rng: Random, sources: list[Source], shape: Shape) -> tuple[Complex, bool]:
    """And whether it is a phantom."""
    usable = [source for source in sources if source.has_depth or len(shape) == 2]
    shares = np.array([source.share for source in usable])
    source = usable[rng.choice(len(usable), p=shares / shares.sum())]
    while ((image := source.draw(rng, shape)) > 0.1).mean() < 0.2:
        pass
    if source.draw is not phantom:
        image = recontrast(rng, image) if rng.random() < 0.25 else image ** rng.uniform(0.75, 1.3)
        image = image * np.exp(rng.uniform(0, rng.choice([0.2, 0.2, 0.2, 0.6])) * field(rng, shape, shape[0] / 6))
    if rng.random() < 0.7:
        image = with_lesions(rng, image)
    # Most objects fade before the border of the field of view. Some lie in much air, and some fill it all.
    power, size = rng.choice([2, 2, 6]), rng.uniform(0.5, 0.8) if rng.random() < 0.12 * len(shape) - 0.12 else 1
    size = rng.uniform(1, 1.8) if rng.random() < 0.15 else size
    radius = sum((axis / size / rng.uniform(0.85, 0.98)) ** power for axis in positions(shape)) ** (1 / power)
    image = image * np.clip((1 - radius) / between(rng, 0.04, 0.25), 0, 1)
    if image.max() < 0.1:
        return random_object(rng, sources, shape)
    phase = rng.uniform(0, 0.8) * field(rng, shape, shape[0] / 5)
    if rng.random() < 0.25:
        # As from flow, fat and susceptibility: some of it follows the anatomy.
        phase += rng.uniform(0, 0.4) * field(rng, shape, between(rng, 4, 12))
        phase += rng.uniform(-1.5, 1.5) * recontrast(rng, image)
    return np.asarray(image * np.exp(1j * phase), np.complex64), source.draw is phantom
