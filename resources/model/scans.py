"""Simulated scans, and the steps of `--method learned` on them, as docs/learned.md gives them.

Outside the mask they shrink by the whole of wavelet's lambda, where Volute takes a part.
"""

from dataclasses import dataclass

import finufft
import numpy as np
import torch
from anatomy import Complex, Real, positions, smooth_field
from scipy import ndimage
from torch import Tensor


def random_trajectory(rng: np.random.Generator, side: int) -> Complex:
    """As kx + i·ky, in radians per pixel."""
    acceleration = np.exp(rng.uniform(np.log(2), np.log(14)))
    along = (np.arange(2 * side) - side + 0.5) * np.pi / side
    kind = rng.random()
    if kind < 0.65:
        spokes = round(np.pi / 2 * side / max(acceleration, rng.uniform(2, 8)))
        step = np.pi * (np.sqrt(5) - 1) / 2 if kind < 0.45 else np.pi / spokes
        return np.asarray(np.outer(np.exp(1j * (step * np.arange(spokes) + rng.uniform(0, 7))), along).ravel())
    if kind < 0.87:
        arms = int(rng.integers(2, 12))
        time = np.linspace(0, 1, round(2.5 * side**2 / acceleration**0.7 / arms)) ** 0.6
        turns = side / 2 / acceleration**0.7 / arms
        arm = np.pi * time ** rng.uniform(1.2, 2.2) * np.exp(2j * np.pi * turns * time)
        return np.asarray(np.outer(np.exp(2j * np.pi * np.arange(arms) / arms), arm).ravel())
    index = np.arange(side) - side // 2
    lines = index[(abs(index) < 6) | (index % rng.integers(1, 5) == 0)]
    return np.asarray(np.add.outer(1j * lines, index).ravel() * 2 * np.pi / side)


def random_maps(rng: np.random.Generator, side: int, coils: int) -> Complex:
    x, y = positions(side)
    angles = 2 * np.pi * (np.arange(coils) + rng.uniform(-0.3, 0.3, coils)) / coils + rng.uniform(0, 7)
    offsets = x + 1j * y - (rng.uniform(1.5, 2, coils) * np.exp(1j * angles))[:, None, None]
    maps = np.conj(offsets) / abs(offsets) ** rng.uniform(1.8, 3.2)
    return np.asarray(maps / np.linalg.norm(maps, axis=0))


def adjoint(k: Complex, values: Complex, side: int) -> Complex:
    return np.asarray(finufft.nufft2d1(k.real.copy(), k.imag.copy(), values, (side, side), eps=1e-4, nthreads=1))


def forward(k: Complex, images: Complex) -> Complex:
    return np.asarray(finufft.nufft2d2(k.real.copy(), k.imag.copy(), images, eps=1e-4, nthreads=1))


def preconditioning_weights(k: Complex, side: int) -> Real:
    """Shares of k-space in cells, which stop growing at about 1."""
    triangle = 1 - abs(np.arange(2 * side) - side) / side
    weights = np.ones(len(k))
    for _ in range(3):
        weights /= (
            abs(forward(k, np.outer(triangle, triangle) * adjoint(k, weights.astype(complex), 2 * side))) / side**2
        )
    return weights


def imperfect_samples(k: Complex, images: Complex, rng: np.random.Generator) -> Complex:
    """With gradient delays, and with readouts that differ a little in gain, phase and the object's position."""
    side, severity = images.shape[-1], rng.random() ** 2
    step = np.gradient(k)
    delayed = k + severity * rng.uniform(-0.4, 0.4) * np.where(abs(step) < 4 * np.pi / side, step, 0)
    readout = np.arange(len(k)) // (2 * side)
    gain, phase, x, y = severity * rng.random((4, 1)) * rng.standard_normal((4, readout[-1] + 1))[:, readout]
    return np.asarray(forward(delayed, images) * np.exp(0.06 * gain + 0.08j * phase + 0.3j * (x * k.real + y * k.imag)))


def inner(a: Tensor, b: Tensor) -> float:
    return float(torch.vdot(a.flatten(), b.flatten()).real)


def shrink_wavelets(image: Tensor, strength: float, step: int = 1) -> Tensor:
    """Soft thresholding of three levels of undecimated Haar details."""

    def split(values: Tensor, axis: int) -> Tensor:
        ahead = values.roll(-step, axis)
        return torch.cat([values + ahead, values - ahead]) / 2

    def join(bands: Tensor, axis: int) -> Tensor:
        low, high = bands.chunk(2)
        return (low + high + (low - high).roll(step, axis)) / 2

    bands = split(split(image[None], 1), 2)
    squares = bands[1:].real ** 2 + bands[1:].imag ** 2
    bands[1:] *= (1 - strength / (2 * step) * (squares + 1e-20).rsqrt()).clamp(min=0)
    if step < 4:
        bands[0] = shrink_wavelets(bands[0], strength, 2 * step)
    return join(join(bands, 2), 1)[0]


@dataclass
class Scan:
    """Known by its normal equations, with the point-spread function's spectrum in `gains`."""

    maps: Tensor
    gains: Tensor
    back_projection: Tensor
    noise: float
    coverage: float
    excess: float
    wavelet_strength: float = 0

    @staticmethod
    def of(
        truth: Complex, k: Complex, maps: Complex, noise: float, rng: np.random.Generator, imperfect: bool = False
    ) -> "Scan":
        side = len(truth)
        samples = forward(k, maps * truth).reshape(len(maps), -1) / side
        fault = imperfect_samples(k, maps * truth, rng) / side - samples if imperfect else 0 * samples
        samples += fault + noise * (
            rng.standard_normal(samples.shape) + 1j * rng.standard_normal(samples.shape)
        ) / np.sqrt(2)
        weights = preconditioning_weights(k, side) * rng.uniform(0.9, 1.3)
        # The solver's maps are never quite the true ones.
        errors = [smooth_field(rng, side, 2) + 1j * smooth_field(rng, side, 2) for _ in maps]
        known = maps * (1 + 0.015 * rng.random() ** 3 * np.array(errors) * (len(maps) > 1))
        back = (np.conj(known) * adjoint(k, samples * weights, side)).sum(0) / side
        gains = np.fft.fft2(np.fft.ifftshift(adjoint(k, weights.astype(complex), 2 * side))).real / side**2
        coverage = min(1.0, float(weights.sum()) / (np.pi / 4 * side**2))
        # Volute raises the noise that it expects by the root of how far its first image misses the data.
        excess = (1 + float((weights * abs(fault) ** 2).mean() / weights.mean()) / noise**2) ** 0.25
        return Scan(
            torch.tensor(known).cfloat(),
            torch.tensor(gains).float(),
            torch.tensor(back).cfloat(),
            noise,
            coverage,
            excess,
        )

    def normal(self, image: Tensor) -> Tensor:
        side = len(image)
        spread = torch.fft.ifft2(torch.fft.fft2(self.maps * image, self.gains.shape) * self.gains)
        return torch.sum(self.maps.conj() * spread[:, :side, :side], 0)

    def wavelet_image(self, steps: int) -> Tensor:
        scale = float(self.back_projection.abs().square().mean().sqrt())
        noise = self.noise / scale
        wanted = noise * np.sqrt(self.coverage) * min(0.5, 0.2 + 4 * noise) + 0.0007 * (1 - self.coverage)
        probe = torch.randn_like(self.back_projection)
        for _ in range(4):
            probe = self.normal(probe / probe.norm())
        length = 1 / (1.3 * float(probe.norm()))
        image = ahead = torch.zeros_like(probe)
        for step in range(1, steps + 1):
            strength = scale * wanted * max(1, 0.04 / wanted) ** max(0, 1 - step / 15)
            before = image
            image = shrink_wavelets(ahead + length * (self.back_projection - self.normal(ahead)), length * strength)
            ahead = image + (step - 1) / (step + 2) * (image - before)
        self.wavelet_strength = scale * wanted
        return image

    def correction(self, proposal: Tensor, coupling: float, steps: int = 4) -> Tensor:
        """Conjugate gradients on ‖A (z + d) - y‖² + μ ‖d‖², for d."""
        direction = residual = self.back_projection - self.normal(proposal)
        change, squared = torch.zeros_like(proposal), inner(residual, residual)
        for _ in range(steps):
            mapped = self.normal(direction) + coupling * direction
            length = squared / inner(direction, mapped)
            change, residual = change + length * direction, residual - length * mapped
            before, squared = squared, inner(residual, residual)
            direction = residual + squared / before * direction
        return change


def level_of(image: Complex) -> float:
    """The mean magnitude weighted by itself, which air does not lower."""
    return float((abs(image) ** 2).sum() / abs(image).sum())


def smooth_phase(image: Complex) -> Complex:
    return np.asarray(np.exp(1j * np.angle(ndimage.gaussian_filter(image, 3, mode="constant", truncate=3))))


def support_of(image: Complex, threshold: float) -> Real:
    found = ndimage.gaussian_filter(abs(image), 1.5, mode="constant") > threshold * level_of(image)
    return np.asarray(ndimage.maximum_filter(found, 9), dtype=float)
