"""What gating and low rank gain on scans that FINUFFT simulates, and the memory of a large gated stack.

lung    A breathing chest on 3D centre-out spokes. The error is taken round the diaphragm, against a scan of the same
        spokes in which the chest stays exhaled.
echoes  A head with decay and off-resonance, on eight echoes of 16 spokes each. The score is the PSNR of the echoes.
grasp   A golden-angle stack of stars that takes up contrast: 40 partitions of 128x128, 8 coils and 20 frames of 21
        spokes. `temporal-tv` is timed and scored, also with the program that --earlier names.
stack   The forecast for 40 partitions of 256x256, 16 coils and 20 x 4 bins, and forecast and peak on a part of that.

Needs: pip install numpy scipy finufft
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import finufft
import numpy as np
from gauntlet import GOLDEN, IMAGES, coil_maps, pairs, places
from scipy import ndimage


def recon(volute: str, folder: Path, options: str) -> dict:
    words = f"recon data.npy --traj k.npy --device cpu --force --quiet -o out.npy --report out.json {options}"
    subprocess.run([volute, *words.split()], cwd=folder, check=True)
    return json.loads((folder / "out.json").read_text())


def image_of(volute: str, folder: Path, data: np.ndarray, options: str) -> np.ndarray:
    np.save(folder / "data.npy", data.astype(np.complex64))
    recon(volute, folder, options)
    return np.load(folder / "out.npy")


def noise(rng: np.random.Generator, shape: tuple[int, ...], deviation: float) -> np.ndarray:
    return deviation * (rng.standard_normal(shape, np.float32) + 1j * rng.standard_normal(shape, np.float32))


def cycles(rng: np.random.Generator, seconds: np.ndarray, period: float, spread: float) -> np.ndarray:
    ends = np.cumsum(period * (1 + spread * rng.standard_normal(int(2 * seconds.max() / period) + 9))) - 1.3 * period
    return np.interp(seconds, ends, np.arange(len(ends)))


def seen_at_half(fine: np.ndarray) -> np.ndarray:
    """What spokes of half the resolution show of (image, x, y), as (x, y, image)."""
    n = fine.shape[1] // 2
    centre = np.fft.fftshift(np.fft.fft2(fine), (1, 2))[:, n // 2 : -n // 2, n // 2 : -n // 2]
    return abs(np.fft.ifft2(np.fft.ifftshift(centre * (np.hypot(*places(n)) <= 0.5), (1, 2)))).transpose(1, 2, 0) / 4


def psnr(image: np.ndarray, truth: np.ndarray) -> float:
    """Of the magnitude at its best scale, for a peak of 1."""
    got = abs(image).astype(float)
    return float(-10 * np.log10(np.mean((got * (got * truth).sum() / (got * got).sum() - truth) ** 2)))


def lung(volute: str, folder: Path, rng: np.random.Generator) -> None:
    n, spokes, levels = 64, 40000, 12
    x, y, z = (np.mgrid[: 2 * n, : 2 * n, : 2 * n] - n) / (2 * n)
    vessels = ndimage.gaussian_filter(rng.standard_normal(x.shape), 2)
    vessels = vessels > 1.7 * vessels.std()

    def chest(depth: float) -> np.ndarray:
        """The diaphragm sinks by up to five voxels, and the lung stretches with it."""
        drop = 5 / n * depth * np.clip((0.3 - z) / 0.35, 0, 1)
        dome = -0.03 - 2 * ((abs(x) - 0.17) ** 2 + y**2)
        air = (((abs(x) - 0.18) / 0.14) ** 2 + (y / 0.2) ** 2 + (z / 0.36) ** 4 < 1) & (z + drop > dome)
        moved = ndimage.map_coordinates(vessels, 2 * n * np.array([x, y, z + drop]) + n, order=0)
        return ((x / 0.42) ** 2 + (y / 0.3) ** 2 + (z / 0.45) ** 6 < 1) * np.where(air, 0.1 + 0.5 * moved, 0.8)

    corners = 0.45 * (np.array(list(np.ndindex(2, 2, 2))) * 2 - 1) * [0.7, 1, 0.6]
    maps = (
        np.array(
            [
                np.exp(1j * (c[0] * 3 * y + c[2] * x)) / (0.1 + (x - c[0]) ** 2 + (y - c[1]) ** 2 + (z - c[2]) ** 2)
                for c in corners
            ]
        )
        / 8
    )
    index = np.arange(spokes)
    height, turn = 2 * (index * 0.4656 % 1) - 1, np.exp(2j * np.pi * 0.6823 * index)
    k = np.c_[pairs(np.sqrt(1 - height**2) * turn), height][:, None] * (np.arange(n) / (2 * n))[:, None]
    level = np.rint((levels - 1) * np.sin(np.pi * cycles(rng, 0.004 * index, 4, 0.1)) ** 4)

    def sampled(depth: float, points: np.ndarray) -> np.ndarray:
        values = finufft.nufft3d2(*(np.pi * points.reshape(-1, 3).T).copy(), maps * chest(depth), isign=-1, eps=1e-4)
        return values.reshape(len(maps), -1, n) / (8 * n**1.5)

    data = np.zeros((len(maps), spokes, n), complex)
    for step in range(levels):
        data[:, level == step] = sampled(step / (levels - 1), k[level == step])
    np.save(folder / "k.npy", k)
    common = f"--axes coil,readout,sample --matrix {n}x{n}x{n} --method wavelet --repetition-time 4"
    still = abs(image_of(volute, folder, sampled(0, k) + noise(rng, data.shape, 0.01), common))
    data += noise(rng, data.shape, 0.01)
    moving = ndimage.binary_dilation((abs(chest(0) - chest(1)) > 0.6)[::2, ::2, ::2], iterations=2)
    for options in ("", "--gating breathing=1", "--gating breathing=1,soft"):
        error = abs(image_of(volute, folder, data, f"{common} {options}")) - still
        print(f"{options or 'ungated':28} error {np.linalg.norm(error[moving]) / np.linalg.norm(still[moving]):.3f}")


def echoes(volute: str, folder: Path, rng: np.random.Generator, picture: str) -> None:
    n, count, spokes = 128, 8, 16
    x, y = places(2 * n)
    head = abs(np.load(IMAGES / f"benchmark/{picture}.npy"))
    head, ms = head / np.percentile(head, 99.5), 2 + 4 * np.arange(count)
    decay, hertz = 15 + 60 * ndimage.gaussian_filter(head, 1), 50 * x + 200 * y**2 - 20
    fine = head * np.exp(-ms[:, None, None] * (1 / decay + 2e-3j * np.pi * hertz))
    k = pairs(np.exp(1j * GOLDEN * np.arange(count * spokes)).reshape(count, spokes, 1) * np.arange(-n, n) / (2 * n))
    maps = coil_maps(8, n, rng)
    data = np.array(
        [
            finufft.nufft2d2(*(np.pi * own.reshape(-1, 2).T).copy(), maps * image, isign=-1)
            for own, image in zip(k, fine, strict=True)
        ]
    )
    data = data.reshape(count, 8, spokes, -1) / (4 * n) + noise(rng, (count, 8, spokes, 2 * n), 0.01)
    np.save(folder / "k.npy", k)
    common = f"--axes echo,coil,readout,sample --matrix {n}x{n} --echo-times {','.join(map(str, ms))} --method"
    for method in ("wavelet", "temporal-tv", "low-rank", "subspace", "subspace --basis decay"):
        got = image_of(volute, folder, data, f"{common} {method}")
        print(f"{method:28} PSNR {psnr(got, seen_at_half(fine)):.2f} dB")


def write_grasp(folder: Path, rng: np.random.Generator, picture: str, partitions: int = 40) -> np.ndarray:
    """Returns the truth as (x, y, z, frame). The head shrinks towards both ends, and three lesions enhance in it."""
    n, frames, spokes = 128, 20, 21
    x, y = places(2 * n)
    head = abs(np.load(IMAGES / f"benchmark/{picture}.npy"))
    sizes = np.sqrt(1 - (1.8 * (np.arange(partitions) - partitions // 2) / partitions) ** 2)
    slices = np.array([ndimage.map_coordinates(head, 2 * n * np.array([x, y]) / size + n, order=1) for size in sizes])
    slices /= np.percentile(head, 99.5)
    lesions = [np.hypot(x - a, y - b) < 0.04 for a, b in rng.uniform(-0.15, 0.15, (3, 2))]
    angles = GOLDEN * np.arange(frames * spokes).reshape(frames, spokes, 1)
    plane = pairs(np.exp(1j * angles) * np.arange(-n, n) / (2 * n))
    maps = coil_maps(8, n, rng)
    data, truth = np.empty((8, frames, spokes, partitions, 2 * n), np.complex64), np.empty((n, n, partitions, frames))
    for frame in range(frames):
        uptake = [1 - np.exp(-max(0, frame - start) / rise) for start, rise in ((3, 1.5), (5, 4), (7, 9))]
        fine = slices * (1 + 0.2 * uptake[2] + sum(mask * level for mask, level in zip(lesions, uptake, strict=True)))
        points = (np.pi * plane[frame].reshape(-1, 2).T).copy()
        planes = np.array([finufft.nufft2d2(*points, maps * image, isign=-1, eps=1e-5) for image in fine]) / (4 * n)
        planes = np.fft.fftshift(np.fft.fft(np.fft.ifftshift(planes, 0), axis=0, norm="ortho"), 0)
        data[:, frame] = planes.reshape(partitions, 8, spokes, -1).transpose(1, 2, 0, 3)
        truth[..., frame] = seen_at_half(fine)
    k = np.zeros((frames * spokes, partitions, 2 * n, 3), np.float32)
    k[..., :2] = plane.reshape(-1, 1, 2 * n, 2)
    k[..., 2] = (np.arange(partitions)[:, None] - partitions // 2) / partitions
    np.save(folder / "k.npy", k)
    np.save(folder / "data.npy", (data + noise(rng, data.shape, 0.01)).reshape(8, *k.shape[:3]))
    return truth


def grasp(programs: list[str], folder: Path, rng: np.random.Generator, picture: str) -> None:
    truth = write_grasp(folder, rng, picture)
    options = "--axes coil,readout,partition,sample --matrix 128x128x40 --readouts-per-frame 21 --method temporal-tv"
    for program in programs:
        started = time.perf_counter()
        solver = recon(program, folder, options)["solver"]
        seconds = time.perf_counter() - started
        score = psnr(np.load(folder / "out.npy"), truth)
        print(f"{seconds:6.1f} s, PSNR {score:.2f} dB, {solver['converged']} of 40 converged: {program}")


def stack(volute: str, folder: Path, rng: np.random.Generator) -> None:
    """The samples are those of a blob that beats and breathes, since only their number matters."""
    n, spokes, coils = 256, 1500, 16
    for partitions, extra in ((40, "--dry-run"), (4, "--iterations 3")):
        plane = pairs(np.outer(np.exp(1j * GOLDEN * np.arange(spokes)), np.arange(-n, n) / (2 * n)))
        k = np.zeros((spokes, partitions, 2 * n, 3), np.float32)
        k[..., :2], k[..., 2] = plane[:, None], (np.arange(partitions)[:, None] - partitions // 2) / partitions
        np.save(folder / "k.npy", k)
        seconds = 0.12 * np.arange(spokes)[:, None, None]
        motion = np.sin(np.pi * cycles(rng, seconds, 4, 0.1)) ** 4, np.cos(2 * np.pi * cycles(rng, seconds, 0.9, 0.03))
        data = np.lib.format.open_memmap(folder / "data.npy", "w+", np.complex64, (coils, *k.shape[:3]))
        for coil in range(coils):
            place, gains = rng.uniform(-50, 50, 2).astype(np.float32), 0.05 * rng.standard_normal(2)
            blob = np.exp(-2j * np.pi * k[..., :2] @ place) / (1 + 4e4 * (k**2).sum(-1)) ** 0.75
            data[coil] = blob * (1 + gains[0] * motion[0] + gains[1] * motion[1]) + noise(rng, blob.shape, 1e-4)
        data.flush()
        memory = recon(
            volute,
            folder,
            f"--axes coil,readout,partition,sample --matrix {n}x{n}x{partitions} --memory 7G "
            f"--repetition-time {120 / partitions} --gating heart=20,breathing=4 --method temporal-tv "
            f"--virtual-coils {coils} {extra}",
        )["memory"]
        forecast, measured = (memory[key]["host"] / 2**20 for key in ("forecast_bytes", "measured_bytes"))
        print(f"{partitions} partitions {extra:16} forecast {forecast:.0f} MiB, measured {measured:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["lung", "echoes", "grasp", "stack"])
    parser.add_argument("--volute", type=os.path.abspath, required=True, help="path of the volute program")
    parser.add_argument("--earlier", type=os.path.abspath, help="path of an earlier one, for grasp")
    parser.add_argument("--picture", default="brain-axial")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        common = Path(folder), np.random.default_rng(args.seed)
        if args.job == "grasp":
            grasp([program for program in (args.volute, args.earlier) if program], *common, args.picture)
        elif args.job == "echoes":
            echoes(args.volute, *common, args.picture)
        else:
            {"lung": lung, "stack": stack}[args.job](args.volute, *common)


if __name__ == "__main__":
    main()
