"""What `learned` costs beside `wavelet`: faint lesions that fade, blemishes in a uniform phantom, and time."""

import argparse
import os
import tempfile
import time

import gauntlet
import numpy as np
from learned_gain import CONDITIONS, DATA, N, reconstruct
from scipy import ndimage

METHODS = ("wavelet", "learned")
ARGUMENTS = ["data.npy", "--traj", "k.npy", "--axes", "coil,readout,sample", "--matrix", f"{N}x{N}"]


def scan_of(body: np.ndarray, family: str, undersampling: float, coils: int, noise: float) -> gauntlet.Scan:
    """It is written as the job's input. Its noise is the same for every body."""
    rng = np.random.default_rng(1)
    maps, k = gauntlet.coil_maps(coils, N, rng), gauntlet.trajectory(family, N, undersampling)
    scan = gauntlet.Scan(rng, N, family, "", body, maps, k, noise)
    np.save("data.npy", scan.sample().astype(np.complex64))
    np.save("k.npy", k)
    return scan


def lesions(volute: str, bodies: list[np.ndarray]) -> None:
    """Discs of either sign and a tenth of the brightest tissue, at 20 places in each picture."""
    x, y = gauntlet.places(2 * N) * N
    for name, condition in CONDITIONS.items():
        kept: dict[tuple[str, float], list[float]] = {}
        for body in bodies:
            lattice = [(i, j) for i in range(-60, 61, 15) for j in range(-60, 61, 15)]
            centres = [(i, j) for i, j in lattice if abs(body[np.hypot(x - i, y - j) < 4]).min() > 0.15]
            chosen = np.random.default_rng(2).permutation(centres)[:20]
            discs = [
                (radius, np.hypot(x - i, y - j) < radius) for (i, j), radius in zip(chosen, [1.5, 3] * 10, strict=False)
            ]
            change = sum(0.1 * (-1) ** (index // 2) * disc for index, (_, disc) in enumerate(discs))
            images = []
            for own in (body + change * np.exp(1j * np.angle(body)), body):
                truth = gauntlet.truth_of(scan_of(own, *condition))
                images.append(np.array([truth, *(reconstruct(volute, ARGUMENTS, method) for method in METHODS)]))
            for radius, disc in discs:
                true, *found = (images[0] - images[1])[:, disc[::2, ::2]].sum(1)
                for method, own in zip(METHODS, found, strict=True):
                    kept.setdefault((method, radius), []).append(own / true)
        figures = ", ".join(f"{method} r={radius} {np.mean(shares):.0%}" for (method, radius), shares in kept.items())
        print(f"contrast kept, {name}: {figures}")


def blemishes(volute: str) -> None:
    """The largest departure from the mean of a spot of about 4 voxels across, well inside the phantom."""
    body = (np.hypot(*gauntlet.places(2 * N)) < 0.4).astype(complex)
    inside = np.hypot(*gauntlet.places(N)) < 0.35
    for name, (family, undersampling, coils, _) in CONDITIONS.items():
        figures = []
        for noise in (0.002, 0.02, 0.1, 0.4, 1):
            scan_of(body, family, undersampling, coils, noise)
            spots = [ndimage.gaussian_filter(reconstruct(volute, ARGUMENTS, one), 1.5)[inside] for one in METHODS]
            figures.append(f"{noise}: " + " and ".join(f"{abs(one / one.mean() - 1).max():.1%}" for one in spots))
        print(f"blemish under wavelet and learned, as {name}, by noise: {', '.join(figures)}")


def times(volute: str, body: np.ndarray) -> None:
    """Of the whole process, as the best of five."""
    for name, condition in CONDITIONS.items():
        scan_of(body, *condition)
        runs = [("wavelet", []), ("learned", []), ("learned", ["--strength", 1])]
        seconds = np.full(len(runs), np.inf)
        for _ in range(5):
            for index, (method, more) in enumerate(runs):
                started = time.perf_counter()
                reconstruct(volute, ARGUMENTS + more, method)
                seconds[index] = min(seconds[index], time.perf_counter() - started)
        checked, unchecked = seconds[1:] / seconds[0]
        print(f"time, {name}: wavelet {seconds[0]:.2f} s, learned {checked:.1f}x, with its check off {unchecked:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["lesions", "blemishes", "times"])
    parser.add_argument("--volute", type=os.path.abspath, required=True)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    bodies = [gauntlet.anatomy(np.load(path), N, rng) for path in sorted(DATA.glob("images/benchmark/*.npy"))]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if "lesions" in arguments.parts:
            lesions(arguments.volute, bodies)
        if "blemishes" in arguments.parts:
            blemishes(arguments.volute)
        if "times" in arguments.parts:
            times(arguments.volute, bodies[0])


if __name__ == "__main__":
    main()
