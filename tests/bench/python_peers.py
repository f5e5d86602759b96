#!/usr/bin/env python3
"""Times Volute's Python package beside its peers, on the same arrays in the same process.

nufft: a forward plus an adjoint transform of coil-first NumPy arrays, beside FINUFFT and ducc.
training: one step that moves the trajectory, beside mri-nufft on FINUFFT and torchkbnufft.
"""

import argparse
import importlib.util
import time
import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from workloads import WORKLOADS

import volute

ERROR = 1e-4
ROUNDS = 3
Pair = Callable[[Tensor, Tensor], Tensor]


def compare_transforms(name: str, threads: int, runs: int) -> None:
    from nufft_peers import PROBES, best_ms, exact_forward, noise, time_peers

    work, rng = WORKLOADS[name], np.random.default_rng(0)
    k = work.trajectory().reshape(-1, len(work.matrix))
    images, samples = noise(rng, (work.coils, *work.matrix)), noise(rng, (work.coils, len(k)))
    nufft = volute.Nufft(k, work.matrix, tolerance=ERROR, threads=threads)
    # Each call makes a new array for its result, where the peers fill one that they were given.
    rows: list[dict[str, float]] = []
    forward, adjoint = [], []
    # The sides take turns, since a shared machine's speed drifts.
    for _ in range(ROUNDS):
        rows += time_peers(name, ERROR, threads, runs)
        forward.append(best_ms(nufft.forward, images, runs))
        adjoint.append(best_ms(nufft.adjoint, samples, runs))
    peers = min(row["forward_ms"] for row in rows) + min(row["adjoint_ms"] for row in rows)
    own = min(forward) + min(adjoint)
    probes = rng.choice(len(k), PROBES)
    exact = np.array(list(exact_forward(images[-1], k[probes]))) / np.sqrt(images[-1].size)
    error = np.linalg.norm(nufft(images)[-1, probes] - exact) / np.linalg.norm(exact)
    print(f"{name}: Volute {own:.1f} ms, the faster peer {peers:.1f} ms, {peers / own:.1f}x; error {error:.1e}")


def with_volute(matrix: tuple[int, ...], coils: int, k: Tensor) -> Pair:
    return lambda x, k: volute.torch.nufft_adjoint(volute.torch.nufft(x, k), k, matrix)


def with_finufft(sigma: float) -> Callable[[tuple[int, ...], int, Tensor], Pair]:
    def make(matrix: tuple[int, ...], coils: int, k: Tensor) -> Pair:
        from mrinufft import get_operator

        settings = {"n_coils": coils, "n_trans": coils, "eps": ERROR, "upsampfac": sigma, "squeeze_dims": False}
        operator = get_operator("finufft", wrt_data=True, wrt_traj=True)(k.numpy(force=True), matrix, **settings)

        def pair(x: Tensor, k: Tensor) -> Tensor:
            operator.samples = k
            return operator.adj_op(operator.op(x[None]))[0] * 2 ** len(matrix)

        return pair

    return make


def with_torchkbnufft(matrix: tuple[int, ...], coils: int, k: Tensor) -> Pair:
    import torchkbnufft

    forward, adjoint = (kind(matrix).to(k.device) for kind in (torchkbnufft.KbNufft, torchkbnufft.KbNufftAdjoint))
    return lambda x, k: adjoint(forward(x[None], k.T, norm="ortho"), k.T, norm="ortho")[0] * 2 ** len(matrix)


def time_training(
    name: str, make: Callable[[tuple[int, ...], int, Tensor], Pair], device: str, runs: int
) -> tuple[float, Tensor | None]:
    """The best step's milliseconds, and the first step's gradient for the trajectory."""
    work = WORKLOADS[name]
    torch.manual_seed(0)
    k = torch.tensor(0.99 * work.trajectory().reshape(-1, len(work.matrix)), device=device, requires_grad=True)
    x = torch.randn(work.coils, *work.matrix, dtype=torch.complex64).to(device).requires_grad_()
    pair, optimiser = make(work.matrix, work.coils, k), torch.optim.Adam([x, k], 1e-4)
    times, gradients = [], []
    for _ in range(runs + 1):
        start = time.perf_counter()
        optimiser.zero_grad()
        loss = torch.view_as_real(pair(x, k) - x).square().mean()
        loss.backward()
        optimiser.step()
        loss.item()
        times.append(1e3 * (time.perf_counter() - start))
        gradients.append(k.grad)
    return min(times[1:]), gradients[0]


def compare_training(name: str, device: str, runs: int) -> None:
    own, gradient = time_training(name, with_volute, device, runs)
    print(f"{name}: a step of Volute takes {own:.1f} ms on {device}")
    peers = [(f"mri-nufft, upsampfac {sigma}", with_finufft(sigma)) for sigma in (2.0, 1.25) if device == "cpu"]
    if importlib.util.find_spec("torchkbnufft"):
        peers.append(("torchkbnufft", with_torchkbnufft))
    else:
        print("  torchkbnufft is not installed")
    for label, make in peers:
        theirs, other = time_training(name, make, device, runs if label != "torchkbnufft" else 1 + runs // 4)
        agreement = "no gradient for k"
        if other is not None and gradient is not None:
            agreement = f"its gradient for k differs by {(other - gradient).norm() / gradient.norm():.1e}"
        print(f"  {label}: {theirs:.0f} ms, {theirs / own:.1f}x; {agreement}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["nufft", "training"])
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "Casting complex values to real")
    torch.set_num_threads(args.threads)
    for name in args.workloads:
        if args.what == "nufft":
            compare_transforms(name, args.threads, args.runs)
        else:
            compare_training(name, args.device, args.runs)


if __name__ == "__main__":
    main()
