"""Set the NUFFT's time beside this machine's limits of arithmetic and bandwidth, and say how well it divides."""

import json
import os
import subprocess
import sys
import tempfile
import timeit
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from workloads import WORKLOADS, Workload

MANY_THREADS = 64


def flops_per_second() -> float:
    matrix = np.ones((3000, 3000), np.float32)
    return 2 * len(matrix) ** 3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=4))


def bytes_per_second() -> float:
    """Read plus written, in a copy on every core."""
    cores = len(os.sched_getaffinity(0))
    source, target = np.ones((2, cores, 2**29 // cores), np.uint8)
    with ThreadPoolExecutor(cores) as pool:
        seconds = min(timeit.repeat(lambda: list(pool.map(np.copyto, target, source)), number=1, repeat=5))
    return 2 * source.size / seconds


def run_volute(program: str, workload: Workload, *more: str) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trajectory.npy"
        np.save(path, workload.trajectory())
        words = f"bench nufft --traj-units radians --device cpu --json --coils {workload.coils}".split()
        words += ["--traj", str(path), "--matrix", "x".join(map(str, workload.matrix)), *more]
        return json.loads(subprocess.run([program, *words], check=True, stdout=subprocess.PIPE).stdout)


def work_of(workload: Workload, run: dict) -> tuple[float, float]:
    """The operations and bytes of a forward and an adjoint transform."""
    grid = [int(side) for side in run["grid"].split("x")]
    cells = voxels = float(np.prod(workload.matrix))
    flops = 4.0 * run["samples"] * run["kernel_width"] ** len(grid)
    for side, padded in zip(workload.matrix, grid, strict=True):
        cells *= padded / side
        flops += 5 * cells * np.log2(padded)
    # The image that is padded along its last axis is written and read once.
    values = run["samples"] + voxels * (1 + 2 * grid[-1] / workload.matrix[-1])
    return 2 * workload.coils * flops, 2 * workload.coils * 8 * values


def main() -> None:
    arithmetic, bandwidth = flops_per_second(), bytes_per_second()
    print(f"{arithmetic / 1e9:.0f} GFLOP/s in a matrix product, {bandwidth / 1e9:.1f} GB/s in a copy")
    for name, workload in WORKLOADS.items():
        run = run_volute(sys.argv[1], workload)
        divided = run_volute(sys.argv[1], workload, "--threads", str(MANY_THREADS), "--runs", "1")
        flops, moved = work_of(workload, run)
        pair = run["forward_ms"] + run["adjoint_ms"]
        print(
            f"{name:9} {pair:6.1f} ms: {1e3 * flops / arithmetic / pair:.0%} of the arithmetic, "
            f"{1e3 * moved / bandwidth / pair:.0%} of the bandwidth; planning {run['plan_ms'] / pair:.2f} pairs; "
            f"on {MANY_THREADS} threads, largest task {divided['largest_task_share']:.1%}, "
            f"critical path {divided['critical_path_share']:.1%}"
        )


if __name__ == "__main__":
    main()
