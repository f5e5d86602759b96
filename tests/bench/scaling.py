"""How much of a job is serial, and how its time and memory grow with ten times the samples, frames, slices or coils."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import finufft
import numpy as np
from workloads import koosh, radial


def write_scan(folder: Path, k: np.ndarray, side: int, coils: int = 8, slices: int = 1) -> str:
    """Of a textured ellipsoid inside a ring of wires. Returns the options that describe it."""
    axes = np.meshgrid(*[np.linspace(-1, 1, side)] * k.shape[2], indexing="ij", sparse=True)
    body = (sum(axis**2 for axis in axes) < 0.6) * (0.7 + 0.3 * np.sign(np.sin(9 * axes[0] + 1) * np.sin(11 * axes[1])))
    plan = finufft.Plan(2, body.shape, eps=1e-5, isign=-1)
    plan.setpts(*np.ascontiguousarray(k.reshape(-1, body.ndim).T, dtype=float))
    wires = 1.7 * np.exp(2j * np.pi * np.arange(coils) / coils)
    data = np.array([plan.execute(body / (axes[0] + 1j * axes[1] - wire)) for wire in wires]) / np.sqrt(body.size)
    noise = np.random.default_rng(0).standard_normal((slices, coils, *k.shape[:2], 2), np.float32).view(np.complex64)
    np.save(folder / "data.npy", (data.reshape(coils, *k.shape[:2]) + 0.004 * noise[..., 0]).astype(np.complex64))
    np.save(folder / "k.npy", k)
    return f"--axes slice,coil,readout,sample --traj-units radians --matrix {'x'.join([str(side)] * body.ndim)}"


def measure(folder: Path, options: str) -> dict:
    """The fastest of three runs."""
    words = [sys.argv[1], *f"bench job data.npy --traj k.npy --device cpu --json {options}".split()]
    runs = [json.loads(subprocess.run(words, cwd=folder, check=True, capture_output=True).stdout) for _ in range(3)]
    return min(runs, key=lambda run: run["wall_ms"])


def main() -> None:
    sys.argv[1] = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shares = {
            "256x256, 402 spokes": (radial(402, 512), 256, 1, ["gridding"]),
            "256x256, 48 spokes": (radial(48, 512), 256, 1, ["sense", "wavelet"]),
            "20 slices of 402 spokes": (radial(402, 512), 256, 20, ["gridding"]),
            "128x128x128, 16384 spokes": (koosh(16384, 128), 128, 1, ["gridding", "sense --iterations 5"]),
        }
        for title, (k, side, slices, methods) in shares.items():
            scan = write_scan(folder, k, side, slices=slices)
            for method in methods:
                run = measure(folder, f"{scan} --method {method}")
                print(f"{title:26} {method:21} {run['wall_ms']:7.0f} ms, serial {run['serial_share']:.1%}", flush=True)

        def sense(spokes: int = 64, frames: int = 2, slices: int = 2, coils: int = 8) -> dict:
            scan = write_scan(folder, radial(spokes * frames, 256), 128, coils, slices)
            return measure(folder, f"{scan} --method sense --iterations 10 --readouts-per-frame {spokes}")

        base = sense()
        for what, tenfold in {"spokes": 640, "frames": 20, "slices": 20, "coils": 80}.items():
            run = sense(**{what: tenfold})
            growth = [run[key] / base[key] for key in ("wall_ms", "peak_bytes")]
            print(f"ten times the {what}: {growth[0]:.1f} times the time, {growth[1]:.1f} times the memory", flush=True)


if __name__ == "__main__":
    main()
