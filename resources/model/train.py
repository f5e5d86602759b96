"""Train the model of `--method learned` on the states that it meets itself.

Scans are simulated and reconstructed with the network as it stands. Each state of each reconstruction goes into a pool,
and the network learns to take pieces of those states to the truth. So no gradient passes through the solver.
"""

import argparse
import copy
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from anatomy import SIDE, Complex, Volume, random_image, read_volumes
from scans import Scan, level_of, random_maps, random_trajectory, shrink_wavelets, smooth_phase, support_of
from scipy import ndimage
from torch import Tensor
from unet import INPUT_GAINS, OUTPUT_GAIN, UNet

BATCH, PIECE = 8, 64
POOL = 640
STEPS_PER_SCAN = 10


@dataclass(frozen=True)
class Phase:
    steps: int
    # The step at which the rates, which fall in a line from `pace`, would reach 0.
    horizon: int
    pace: float
    # From this step on, batch norm uses its stored statistics, as it does in Volute.
    frozen_from: int
    # Softer images, imperfect scans and long reconstructions. Without them the network learns to invent texture.
    rough: bool


PHASES = (Phase(7250, 11_000, 1, 5500, rough=False), Phase(5000, 5000, 0.6, 0, rough=True))


def channels_of(*images: Tensor) -> Tensor:
    return torch.stack([part for image in images for part in (image.real, image.imag)])


@torch.no_grad()
def reconstruct(
    net: UNet, scan: Scan, iterations: int, threshold: float, noise_error: float
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """For each iteration: the network's inputs with the mask last, the factor into their units, and the new image."""
    proposal = scan.wavelet_image(20)
    start = proposal.numpy()
    level = level_of(start)
    inward = torch.tensor(np.conj(smooth_phase(start)) / level).cfloat()
    mask = torch.tensor(support_of(start, threshold)).float()
    strength = 0.02 + (20 * noise_error * scan.excess * scan.noise / level) ** 2
    coupling = strength / (1 + 2 * strength)
    for _ in range(iterations):
        correction = scan.correction(proposal, coupling)
        image = proposal + correction
        inputs = torch.cat(
            [channels_of(image * inward, correction * inward), torch.full_like(mask, strength**0.5)[None]]
        )
        inputs *= torch.tensor(INPUT_GAINS)[:, None, None]
        change = OUTPUT_GAIN * net(inputs[None].contiguous(memory_format=torch.channels_last), mask[None, None])[0]
        outside = shrink_wavelets(image, scan.wavelet_strength / coupling)
        proposal = torch.where(mask > 0, image + torch.complex(change[0], change[1]) / inward, outside)
        yield torch.cat([inputs, mask[None]]), inward, proposal


def random_scan(rng: np.random.Generator, truth: Complex, rough: bool) -> Scan:
    coils = int(rng.choice([1, 2, 4, 6, 8], p=[0.05, 0.05, 0.25, 0.35, 0.3]))
    noise = level_of(truth) * np.exp(rng.normal(np.log(0.028 if rough else 0.022), 0.8)).clip(0.002, 0.25)
    return Scan.of(
        truth, random_trajectory(rng, SIDE), random_maps(rng, SIDE, coils), noise, rng, rough and rng.random() < 0.5
    )


def states_of(
    net: UNet, rng: np.random.Generator, volumes: list[Volume], rough: bool
) -> Iterator[tuple[Tensor, float]]:
    """The inputs, the mask and the wanted output of each iteration, with a weight that makes all scans count alike."""
    truth = random_image(rng, volumes)
    if rough and rng.random() < 0.3:
        truth = ndimage.gaussian_filter(truth, rng.uniform(0.4, 1))
    threshold = -1 if rng.random() < 0.3 else rng.uniform(0.03, 0.1)
    longest, share, spread = (20, 0.3, 0.22) if rough else (14, 0.15, 0.15)
    iterations = longest if rng.random() < share else 7
    first = 0.0
    for inputs, inward, _ in reconstruct(
        net, random_scan(rng, truth, rough), iterations, threshold, np.exp(rng.normal(0, spread))
    ):
        wanted = (channels_of(torch.tensor(truth).cfloat() * inward) - inputs[:2]) * inputs[-1] / OUTPUT_GAIN
        error = float(wanted.square().sum() / inputs[-1].sum())
        first = first or error
        if not error < 10 * first:
            return
        yield torch.cat([inputs, wanted]), 1 / max(error, 0.02)


def random_piece(rng: np.random.Generator, state: Tensor) -> Tensor:
    x, y = rng.integers(0, SIDE - PIECE + 1, 2)
    piece = state[:, x : x + PIECE, y : y + PIECE].rot90(int(rng.integers(4)), (1, 2))
    sign = float(rng.choice([-1, 1]))
    conjugation = torch.tensor([1, sign, 1, sign, 1, 1, 1, sign])[:, None, None]
    return (piece.mT if rng.random() < 0.5 else piece) * conjugation


class Muon:
    """Momentum, with each update made nearly orthogonal (Jordan et al. 2024). It needs far fewer steps than Adam."""

    def __init__(self, weights: list[Tensor]) -> None:
        self.weights = weights
        self.momenta = [torch.zeros_like(weight) for weight in weights]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weight, momentum in zip(self.weights, self.momenta, strict=True):
            assert weight.grad is not None
            momentum.lerp_(weight.grad, 0.08)
            update = weight.grad.lerp(momentum, 0.92).reshape(len(weight), -1)
            update = update / (update.norm() + 1e-12)
            for _ in range(5):
                gram = update @ update.T
                update = 3.4445 * update + (-4.775 * gram + 2.0315 * gram @ gram) @ update
            weight.mul_(1 - 0.02 * rate).sub_(update.reshape(weight.shape), alpha=rate)


def train(volumes: list[Volume], phase: Phase, seed: int, weights: Path) -> None:
    """A phase that starts frozen goes on from the weights that are there."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    net = UNet().to(memory_format=torch.channels_last)
    if phase.frozen_from == 0:
        net.load_state_dict(torch.load(weights))
    average = copy.deepcopy(net).eval()
    inner = {name for name, weight in net.named_parameters() if weight.ndim == 4 and min(weight.shape[:2]) > 8}
    muon = Muon([weight for name, weight in net.named_parameters() if name in inner])
    adam = torch.optim.Adam([weight for name, weight in net.named_parameters() if name not in inner], betas=(0.9, 0.98))
    pool: deque[tuple[Tensor, float]] = deque(maxlen=POOL)
    losses = []
    for step in range(phase.steps):
        while step % STEPS_PER_SCAN == 0:
            pool.extend(states_of(average, rng, volumes, phase.rough))
            if len(pool) >= 8 * BATCH:
                break
        chosen = [pool[index] for index in rng.integers(len(pool), size=BATCH)]
        batch = torch.stack([random_piece(rng, state) for state, _ in chosen])
        inputs, mask, wanted = (
            part.contiguous(memory_format=torch.channels_last) for part in batch.split([5, 1, 2], 1)
        )
        net.train(step < phase.frozen_from)
        errors = (net(inputs, mask) - wanted).square().sum(1).mean((1, 2))
        loss = (errors * torch.tensor([weight for _, weight in chosen])).mean()
        net.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(net.parameters(), 1)
        pace = phase.pace * min((step + 1) / 50, 1 - step / phase.horizon) * (1 if net.training else 0.6)
        muon.step(0.012 * pace)
        adam.param_groups[0]["lr"] = 2e-3 * pace
        adam.step()
        for kept, own in zip(average.state_dict().values(), net.state_dict().values(), strict=True):
            if own.is_floating_point():
                kept.lerp_(own, max(0.005, 10 / (step + 10)))
        losses.append(loss.item())
        if (step + 1) % 250 == 0:
            print(f"step {step + 1}: loss {np.mean(losses[-250:]):.4f}", flush=True)
            torch.save(average.state_dict(), weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("volumes", type=Path, help="a folder of NIfTI volumes, used beside those of mricron-data")
    parser.add_argument("output", type=Path, help="where the weights are saved, for export.py")
    parser.add_argument("--from-phase", type=int, choices=(1, 2), default=1, help="2 goes on from saved weights")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    volumes = read_volumes(arguments.volumes)
    for number in range(arguments.from_phase, len(PHASES) + 1):
        train(volumes, PHASES[number - 1], number, arguments.output)


if __name__ == "__main__":
    main()
