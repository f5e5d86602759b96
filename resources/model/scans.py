"""Simulated scans of random objects, each with its truth, as Volute poses them to a model."""

import warnings
from dataclasses import dataclass

import numpy as np
from anatomy import Complex, Random, Real, Shape, Source, between, field, positions, random_object
from scipy import fft
from torch import Tensor
from unet import METADATA

import volute
import volute.torch

GOLDEN = np.pi * (np.sqrt(5) - 1) / 2
SHARES = {"spokes": 0.47, "half-spokes": 0.1, "spiral": 0.31, "rosette": 0.04, "lines": 0.08}
SLAB = (32, 32, 12)


@dataclass(frozen=True)
class Example:
    problem: volute.torch.Problem
    truth: Tensor


def plane_trajectory(rng: Random, kind: str, side: int, coils: int) -> Complex:
    """(readouts, samples) of kx + i·ky, in cycles per pixel."""
    fewer = between(rng, 1.5, 7) if coils < 3 else between(rng, 2.5, 12)
    fewer = between(rng, 0.8, 2.5) if rng.random() < 0.12 else fewer
    if kind == "lines":
        index = np.arange(side) - side // 2
        lines = index[(abs(index) < 9) | (index % rng.integers(1, min(coils, 4) + 1) == 0)]
        return np.asarray(np.add.outer(1j * lines, index) / side)
    if kind == "spokes":
        count, samples = round(np.pi / 2 * side / fewer), side * rng.choice([1, 2, 2, 2])
        step, shape = rng.choice([GOLDEN, GOLDEN, np.pi / count]), np.arange(samples) / samples - 0.5
    elif kind == "half-spokes":
        count, step, shape = round(np.pi * side / fewer), 2 * GOLDEN, np.arange(side) / (2 * side)
    elif kind == "rosette":
        turn = np.arange(4 * side) * np.pi / (4 * side)
        count, step, shape = round(1.3 * side / fewer), 2 * GOLDEN, 0.499 * np.sin(turn) * np.exp(1j * turn)
    else:
        count = int(rng.integers(3, 17))
        time = np.linspace(0, 1, round(rng.uniform(1, 2.2) * side**2 / count))
        turned = time / np.sqrt(0.05 + 0.95 * time)
        # The gap between turns grows from this share of its mean at the centre.
        gap = fewer ** rng.uniform(0.1, 0.6)
        inner = min(1, rng.uniform(0.25, 1.2) / gap)
        radius = 0.499 * (inner * turned + (1 - inner) * turned**2)
        step, shape = 2 * np.pi / count, radius * np.exp(1j * np.pi * side / count / gap * turned)
    return np.asarray(np.outer(np.exp(1j * (step * np.arange(count) + rng.uniform(0, 7))), shape))


def random_trajectory(rng: Random, matrix: Shape, coils: int) -> tuple[Real, bool]:
    """(readouts, samples, axes) in cycles per pixel, and whether it fills the corners of k-space."""
    if len(matrix) == 3:
        index = np.arange(round(np.pi * matrix[0] ** 2 / between(rng, 5, 50)))
        height = 2 * (index * 0.4656 % 1) - 1
        across = np.sqrt(1 - height**2) * np.exp(2j * np.pi * 0.6823 * index)
        directions = np.stack([across.real, across.imag, height], -1)
        return np.asarray(directions[:, None] * (np.arange(matrix[0]) / (2 * matrix[0]))[:, None]), False
    kind = str(rng.choice(list(SHARES), p=list(SHARES.values())))
    k = plane_trajectory(rng, kind, matrix[0], coils)
    return np.stack([k.real, k.imag], -1), kind == "lines"


def random_maps(rng: Random, shape: Shape, coils: int) -> Complex:
    """Of loops round the object or along one side of it, with a root sum of squares of 1."""
    if coils == 1:
        return np.ones((1, *shape), np.complex64)
    x, y, *rest = positions(shape)
    arc = 2 * np.pi * rng.choice([1, 1, 1, 0.6])
    angles = arc * (np.arange(coils) + rng.uniform(-0.3, 0.3, coils)) / coils + rng.uniform(0, 7)
    places = (rng.uniform(1.45, 2.6) * rng.uniform(1, 1.2, coils) * np.exp(1j * angles)).astype(np.complex64)
    offsets = np.array([x + 1j * y - place + 0 * sum(rest) for place in places])
    maps = np.conj(offsets) * abs(offsets) ** -rng.uniform(2.3, 4)
    return np.asarray(maps / np.linalg.norm(maps, axis=0))


def samples_of(rng: Random, k: Real, images: Complex, flawed: bool) -> Complex:
    """With flaws: delays, off-resonance, decay, flow, and readouts that differ in gain, phase and position."""
    shape = images.shape[1:]
    delay, detuning, unrest, decay, flow = flawed * (rng.random(5) < 0.4) * rng.random(5) ** 2
    played = k + delay * rng.uniform(-0.4, 0.4, k.shape[-1]) * np.gradient(k, axis=1)
    turns = 0.15 * detuning * field(rng, shape, shape[0] / 8) if detuning else None
    times = np.broadcast_to(np.linspace(0, 1, k.shape[1]), k.shape[:2]) if detuning else None
    transform = volute.Nufft(np.pi * played, shape, field_map=turns, times=times, threads=1)
    gain, phase, x, y = unrest * rng.random((4, 1, 1)) * rng.standard_normal((4, len(k), 1))
    factors = np.exp(0.06 * gain + 0.08j * phase + 2j * (x * k[..., 0] + y * k[..., 1]))
    samples = transform(images)
    if flow:
        patches = np.clip(field(rng, shape, between(rng, 3, 10)) - 0.7, 0, 1) * np.exp(1j * rng.uniform(0, 7))
        samples = samples + 0.5 * flow * rng.standard_normal((len(k), 1)) * transform(images * patches)
    factors = factors * (1 + 0.4 * decay * np.linspace(1, -1, len(k))[:, None])
    return np.asarray(samples * factors / 2 ** (len(shape) / 2))


def as_scanned(images: Complex, reach: float, corners: bool) -> Complex:
    """On the image's grid, and fading beyond the trajectory's reach, so that nothing is learnt from out there."""
    axes = tuple(range(1, images.ndim))
    cells = np.ix_(*[fft.fftfreq(side // 2, 2 / side).round().astype(int) for side in images.shape[1:]])
    radius = np.sqrt(sum((4 * cell / side) ** 2 for cell, side in zip(cells, images.shape[1:], strict=True)))
    window = corners | (radius <= 1)
    window = window * np.cos(np.pi / 2 * np.clip((radius / reach - 1) / 0.6, 0, reach < 1)) ** 2
    return np.asarray(fft.ifftn(fft.fftn(images, axes=axes)[:, *cells] * window, axes=axes) / 2 ** len(axes))


def random_example(rng: Random, sources: list[Source], side: int) -> Example:
    is_slab = rng.random() < 0.13
    matrix = SLAB if is_slab else (side, side)
    fine = tuple(2 * length for length in matrix)
    coils = 1 if rng.random() < (0.55 if is_slab else 0.3) else int(rng.choice([2, 4, 6, 8], p=[0.05, 0.2, 0.15, 0.6]))
    k, corners = random_trajectory(rng, matrix, coils)
    reach = 0.45 + 0.45 * rng.random() ** 2 if rng.random() < (0.4 if is_slab else 0.1) and not corners else 1
    (body, is_phantom), maps = random_object(rng, sources, fine), random_maps(rng, fine, coils)
    level = (abs(body) ** 2).sum() / abs(body).sum()
    if rng.random() < 0.35:
        # The air of a real scan is not empty, and a network that learnt otherwise would erase what the samples hold.
        haze = [field(rng, fine, between(rng, 1.5, 6), rng.uniform(1, 4)) for _ in range(2)]
        body = body + between(rng, 0.005, 0.06) * level * (haze[0] + 1j * haze[1])
    # A phantom's edges tell what the corners of k-space hold. Most are made of voxels, as users simulate them.
    corners = corners or is_phantom
    if is_phantom and rng.random() < 0.7:
        body = body * (np.indices(fine) % 2 == 0).all(0) * 2 ** len(fine)
    samples = samples_of(rng, reach * k, maps * body, rng.random() < 0.15)
    noise = (
        between(rng, 0.1, 3) if rng.random() < (0.5 if is_slab else 0.14) else np.exp(rng.normal(np.log(0.03), 0.85))
    )
    noise *= level / np.sqrt(2)
    # Real coils differ in their noise, and share some of it.
    mixing = (
        np.eye(coils) + (rng.random() < 0.3) * rng.uniform(0, 0.5) * rng.standard_normal((coils, coils)) / coils**0.5
    )
    samples = samples + noise * np.tensordot(mixing, rng.standard_normal((*samples.shape, 2)) @ [1, 1j], 1)

    given = None
    if coils > 1 and (rng.random() < 0.55 or is_slab):
        # A small scan calibrates worse than one of a usual size, so some get their maps: good ones, or wrong ones.
        errors = [field(rng, matrix, matrix[0] / 8) + 1j * field(rng, matrix, matrix[0] / 8) for _ in maps]
        given = maps[:, *[slice(None, None, 2)] * len(matrix)] * (1 + 0.04 * rng.random() ** 4 * np.array(errors))
        given = np.moveaxis(given / np.linalg.norm(given, axis=0), 0, -1)
    try:
        with warnings.catch_warnings(action="ignore", category=volute.FindingWarning):
            (problem,) = volute.torch.problems(
                samples.astype(np.complex64),
                metadata=METADATA,
                traj=reach * k,
                traj_units="cycles-per-pixel",
                axes="coil,readout,sample",
                matrix=matrix,
                maps=given,
                check=False,
                threads=1,
            )
    except volute.Refused as refusal:
        if "metadata" in str(refusal):
            raise
        return random_example(rng, sources, side)
    if problem.maps.shape != (coils, *matrix):  # Volute has widened the field of view
        return random_example(rng, sources, side)
    return Example(problem, problem.channels(as_scanned(maps * body, reach, corners)))
