"""Time cuFINUFFT on the workloads, and print for each: its name, forward ms, adjoint ms.

It gets its fastest setting whose error against the exact sum is within 1e-4. Planning and transfers are left out,
as they are for Volute. Needs the cufinufft wheel, and CuPy or PyTorch for the arrays.
"""

import importlib.util
import math
import sys
import time
from collections.abc import Callable

if not all(map(importlib.util.find_spec, ("numpy", "cufinufft"))):
    sys.exit("cuFINUFFT's Python wheel is not installed.")

import cufinufft
import numpy as np
from workloads import WORKLOADS, Workload

ERROR = 1e-4
RUNS = 10
PROBES = 32
TOLERANCES = (8e-4, 4e-4, 2e-4, 1e-4, 5e-5, 2.5e-5, 1e-5)
# Its two oversamplings, each with its own choice of spreading method and with the plain one.
SETTINGS = [{"upsampfac": sigma, **method} for sigma in (2.0, 1.25) for method in ({}, {"gpu_method": 1})]


def array_library() -> tuple[Callable, Callable, Callable]:
    """Return the functions to_device, to_host and wait."""
    if importlib.util.find_spec("cupy"):
        cupy = importlib.import_module("cupy")
        return cupy.asarray, cupy.asnumpy, cupy.cuda.runtime.deviceSynchronize
    if importlib.util.find_spec("torch"):
        torch = importlib.import_module("torch")
        return (lambda x: torch.from_numpy(x).cuda()), (lambda x: x.cpu().numpy()), torch.cuda.synchronize
    sys.exit("cuFINUFFT needs CuPy or PyTorch, and neither is installed.")


to_device, to_host, wait = array_library()


def exact_sample(image: np.ndarray, point: np.ndarray) -> np.ndarray:
    for frequency in point.astype(np.float64):
        size = image.shape[0]
        image = np.tensordot(np.exp(-1j * frequency * (np.arange(size) - size // 2)), image, 1)
    return image


def best_ms(plan: cufinufft.Plan, data: object, out: object) -> float:
    times = []
    for _ in range(RUNS + 1):
        start = time.perf_counter()
        plan.execute(data, out=out)
        wait()
        times.append(1e3 * (time.perf_counter() - start))
    return min(times[1:])


def time_workload(work: Workload) -> tuple[float, float]:
    rng = np.random.default_rng(0)
    k = work.trajectory().reshape(-1, len(work.matrix))
    host_images = rng.standard_normal((work.coils, *work.matrix, 2), np.float32).view(np.complex64)[..., 0]
    probes = rng.choice(len(k), PROBES, replace=False)
    exact = np.array([exact_sample(host_images[-1], point) for point in k[probes]])
    images, back = to_device(host_images), to_device(np.empty_like(host_images))
    samples = to_device(np.empty((work.coils, len(k)), np.complex64))
    axes = [to_device(np.ascontiguousarray(axis)) for axis in k.T]

    def plan(kind: int, tolerance: float, setting: dict) -> cufinufft.Plan:
        sign = -1 if kind == 2 else 1
        made = cufinufft.Plan(kind, work.matrix, work.coils, tolerance, sign, "complex64", **setting)
        made.setpts(*axes)
        return made

    forward = adjoint = math.inf
    for setting in SETTINGS:
        try:
            for tolerance in TOLERANCES:
                milliseconds = best_ms(plan(2, tolerance, setting), images, samples)
                if np.linalg.norm(to_host(samples)[-1, probes] - exact) <= ERROR * np.linalg.norm(exact):
                    forward = min(forward, milliseconds)
                    adjoint = min(adjoint, best_ms(plan(1, tolerance, setting), samples, back))
                    break
        except RuntimeError as error:
            print(f"cuFINUFFT refused {setting}: {error}", file=sys.stderr)
    return forward, adjoint


def main() -> None:
    print(f"Timing cuFINUFFT {cufinufft.__version__}", file=sys.stderr)
    for name, work in WORKLOADS.items():
        forward, adjoint = time_workload(work)
        if math.isfinite(forward + adjoint):
            print(name, forward, adjoint, flush=True)


if __name__ == "__main__":
    main()
