"""other_mishaps.py VOLUTE [FIRST_SEED [SCANS]] runs the gauntlet with mishaps that it does not have itself."""

import os
import sys

import numpy as np
from gauntlet import RADIAL, Mishap, Scan, pairs, places, run, shared_pictures
from scipy import ndimage

MIXED = ("golden", "tiny-golden", "centre-out", "rosette")


def times(scan: Scan) -> np.ndarray:
    return np.arange(len(scan.k)) / len(scan.k)


def shift(scan: Scan, pixels: np.ndarray) -> None:
    scan.data *= np.exp(-2j * np.pi * (scan.k * pixels[:, None]).sum(-1))


def turned_half_way(scan: Scan) -> None:
    body = ndimage.rotate(scan.body, scan.rng.uniform(10, 30), reshape=False, order=1)
    scan.data[:, len(scan.k) // 2 :] = scan.sample(body=body)[:, len(scan.k) // 2 :]


def drifting_body(scan: Scan) -> None:
    shift(scan, np.outer(times(scan), scan.rng.choice([-1, 1], 2) * scan.rng.uniform(3, 7, 2)))


def shaking_body(scan: Scan) -> None:
    shift(scan, 2.5 * scan.rng.normal(size=(len(scan.k), 2)))


def rf_spoiling_left_in(scan: Scan) -> None:
    count = np.arange(len(scan.k))
    scan.data *= np.exp(1j * np.deg2rad(117) * count * (count + 1) / 2)[:, None]


def shifted_echo(scan: Scan) -> None:
    scan.data = scan.sample(scan.k + scan.rng.choice([-1, 1]) * scan.rng.integers(4, 12) * np.gradient(scan.k, axis=1))


def unknown_angle(scan: Scan) -> None:
    """A step under which the spokes still cover the circle."""
    step = np.pi / ((1 + np.sqrt(5)) / 2 + scan.rng.integers(1, 6))
    scan.data = scan.sample(pairs(np.outer(np.exp(1j * step * np.arange(len(scan.k))), scan.k[0] @ [1, 1j])))


def bipolar_gradients(scan: Scan) -> None:
    scan.data = scan.sample(scan.k * (-1.0) ** np.arange(len(scan.k))[:, None, None])


def unlabelled_slices(scan: Scan) -> None:
    x, _ = places(2 * scan.n)
    other = scan.sample(body=np.rot90(scan.body) * np.exp(4j * x))
    scan.data, scan.k, scan.images = np.concatenate([scan.data, other], 1), np.concatenate([scan.k] * 2), 2


def spoilt_readouts(scan: Scan) -> None:
    scan.data[:, scan.rng.choice(len(scan.k), 1 + len(scan.k) // 10, replace=False)] *= -2


def shuffled_readouts(scan: Scan) -> None:
    scan.data = scan.data[:, scan.rng.permutation(len(scan.k))]


def conjugated_readouts(scan: Scan) -> None:
    scan.data[:, 1::2] = scan.data[:, 1::2].conj()


MISHAPS = [
    Mishap(turned_half_way, MIXED),
    Mishap(drifting_body, MIXED, mendable=True),
    Mishap(shaking_body),
    Mishap(rf_spoiling_left_in, mendable=True),
    Mishap(shifted_echo, RADIAL, mendable=True),
    Mishap(unknown_angle, RADIAL, mendable=True),
    Mishap(bipolar_gradients, RADIAL, mendable=True),
    Mishap(unlabelled_slices, mendable=True),
    Mishap(spoilt_readouts),
    Mishap(shuffled_readouts),
    Mishap(conjugated_readouts),
]

if __name__ == "__main__":
    first, scans = (int(word) for word in [*sys.argv[2:], *["0", "300"][len(sys.argv) - 2 :]])
    run(os.path.abspath(sys.argv[1]), range(first, first + scans), shared_pictures(), MISHAPS)
