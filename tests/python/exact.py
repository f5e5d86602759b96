"""The manual's sum, term by term and in double precision."""

import numpy as np


def offsets(matrix):
    """n - c, as (voxels, axes)."""
    return np.stack(np.meshgrid(*[np.arange(side) - side // 2 for side in matrix], indexing="ij"), -1).reshape(
        -1, len(matrix)
    )


def fourier_matrix(k, matrix):
    """(samples, voxels)"""
    return np.exp(-1j * k.reshape(-1, len(matrix)).astype(float) @ offsets(matrix).T) / np.sqrt(np.prod(matrix))


def noise(shape, seed):
    rng = np.random.default_rng(seed)
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)).astype(np.complex64)


def points(count, axes, reach=np.pi, seed=0):
    return np.random.default_rng(seed).uniform(-reach, reach, (count, axes)).astype(np.float32)


def radial(spokes, samples):
    angle = np.arange(spokes) * np.pi / spokes
    radius = (np.arange(samples) - samples // 2) * 2 * np.pi / samples
    return (radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], -1)[:, None]).astype(np.float32)


def error(got, wanted):
    got, wanted = (one.numpy(force=True) if hasattr(one, "numpy") else np.asarray(one) for one in (got, wanted))
    assert got.shape == wanted.shape
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)
