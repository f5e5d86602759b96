"""Train the shipped model through Volute's own data consistency, on scans that are simulated as it goes.

Several reconstructions are under way at a time. Each update takes two of them a few iterations further, with gradients
through those iterations. A checkpoint that is there is resumed.
"""

import argparse
import copy
import multiprocessing
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import onnx
import torch
from anatomy import Random, Source, read_sources
from scans import Example, random_example
from torch import Tensor
from unet import Step

ITERATIONS = 6
SIDES = (80, 96, 96, 112)
UNDER_WAY = 24


@dataclass
class Reconstruction:
    example: Example
    sparse: bool
    left: int
    last: Tensor | None = None


def error_of(output: Tensor, example: Example) -> Tensor:
    """The mean of the squared errors of the complex image and of its magnitude."""
    image, truth = output[:, :2], example.truth
    sizes = [(both.square().sum(1, keepdim=True) + 1e-8).sqrt() for both in (image, truth)]
    squares = (image - truth).square().sum(1, keepdim=True) + (sizes[0] - sizes[1]).square()
    return (squares * example.problem.seen.square()).mean() / 2


class Muon:
    """Momentum, with each update made nearly orthogonal (Jordan et al. 2024). It needs far fewer steps than Adam."""

    def __init__(self, weights: list[Tensor]) -> None:
        self.weights = weights
        self.momenta = [torch.zeros_like(weight) for weight in weights]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weight, momentum in zip(self.weights, self.momenta, strict=True):
            momentum.lerp_(weight.grad, 0.08)
            update = weight.grad.lerp(momentum, 0.92).reshape(len(weight), -1)
            update = update / (update.norm() + 1e-12)
            for _ in range(5):
                gram = update @ update.T
                update = 3.4445 * update + (-4.775 * gram + 2.0315 * gram @ gram) @ update
            weight.mul_(1 - 0.02 * rate).sub_(update.reshape(weight.shape), alpha=rate)


def simulate(sources: list[Source], seed: int, pipe: Connection) -> None:
    rng = np.random.default_rng(seed)
    while True:
        example = random_example(rng, sources, int(rng.choice(SIDES)))
        sparse = bool(rng.random() < 0.4 and example.problem.support.mean() < 0.9)
        # Some go on for longer, so that more iterations do no harm.
        iterations = ITERATIONS * int(rng.choice([1, 2, 3], p=[0.9, 0.07, 0.03]))
        pipe.send_bytes(pickle.dumps(Reconstruction(example, sparse, iterations)))


def reconstructions(sources: list[Source], seed: int) -> Iterator[Reconstruction]:
    """From a second process, which stays one ahead."""
    ours, its = multiprocessing.Pipe()
    multiprocessing.Process(target=simulate, args=(sources, seed, its), daemon=True).start()
    its.close()
    while True:
        yield pickle.loads(ours.recv_bytes())


def advance(model: Step, reconstruction: Reconstruction, iterations: int) -> None:
    """Adds to the gradients. The logarithm makes every scan count by its decibels."""
    example, losses = reconstruction.example, []
    last = example.problem.start if reconstruction.last is None else reconstruction.last
    for _ in range(iterations):
        last = example.problem.step(model, last, sparse=reconstruction.sparse)
        losses.append((error_of(last, example) + 1e-5).log())
    (losses[-1] + 0.15 * sum(losses[:-1])).backward()
    reconstruction.last, reconstruction.left = last.detach(), reconstruction.left - iterations


def iterates_of(model: Step, example: Example) -> Iterator[Tensor]:
    last = None
    for _ in range(ITERATIONS):
        yield (last := example.problem.step(model, last))


@torch.no_grad()
def gains_of(model: Step, examples: list[Example]) -> Tensor:
    """Over the `wavelet` image, in dB, after each iteration."""
    errors = [[error_of(x, one) for x in (one.problem.start, *iterates_of(model, one))] for one in examples]
    decibels = 10 * torch.tensor(errors).log10().mean(0)
    return decibels[0] - decibels[1:]


@torch.no_grad()
def first_model(rng: Random, sources: list[Source]) -> Step:
    """A batch is one scan, so the batch norms get their statistics here, once, and learn only their scale and shift."""
    model = Step()
    model.to(memory_format=torch.channels_last)
    for _ in range(16):
        list(iterates_of(model, random_example(rng, sources, SIDES[0])))
    model.eval()
    return model


@torch.no_grad()
def load_exported(model: Step, path: Path) -> None:
    stored = {tensor.name: tensor for tensor in onnx.load(path).graph.initializer}
    for name, values in model.state_dict().items():
        if values.is_floating_point():
            values.copy_(torch.tensor(onnx.numpy_helper.to_array(stored[name])))


def train(folder: Path, checkpoint: Path, updates: int, rate: float, exported: Path | None) -> None:
    sources, held = read_sources(folder, validation=False), read_sources(folder, validation=True)
    rng = np.random.default_rng(0)
    validation = [random_example(rng, held, 128) for _ in range(24)]
    torch.manual_seed(0)
    model = first_model(rng, sources)
    if exported is not None:
        load_exported(model, exported)
    average = copy.deepcopy(model)
    inner = {name for name, weight in model.named_parameters() if weight.ndim == 4 and min(weight.shape[:2]) > 8}
    muon = Muon([weight for name, weight in model.named_parameters() if name in inner])
    adam = torch.optim.Adam(
        [weight for name, weight in model.named_parameters() if name not in inner], betas=(0.9, 0.98)
    )
    parts, done = {"model": model, "average": average, "adam": adam}, 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        done, muon.momenta = saved["done"], saved["muon"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    rng, fresh = np.random.default_rng(1 + done), reconstructions(sources, 2 + done)
    under_way = [next(fresh) for _ in range(UNDER_WAY)]
    for update in range(done + 1, updates + 1):
        model.zero_grad()
        for index in rng.choice(UNDER_WAY, 2, replace=False):
            advance(model, under_way[index], int(rng.integers(2, 5)))
            if under_way[index].left < 2:
                under_way[index] = next(fresh)
        if not torch.nn.utils.clip_grad_norm_(model.parameters(), 2).isfinite():
            raise FloatingPointError(f"update {update} has a gradient that is not finite")
        pace = rate * min(update / 50, 1, (1 - update / updates) / 0.7)
        muon.step(pace)
        adam.param_groups[0]["lr"] = pace / 4
        adam.step()
        with torch.no_grad():
            for kept, own in zip(average.parameters(), model.parameters(), strict=True):
                kept.lerp_(own, max(0.003, 15 / (update + 15)))
        if update % 500 == 0 or update == updates:
            print(f"update {update}: validation gain {gains_of(average, validation).numpy().round(2)} dB", flush=True)
            state = {name: part.state_dict() for name, part in parts.items()} | {"done": update, "muon": muon.momenta}
            torch.save(state, unfinished := checkpoint.with_suffix(".part"))
            unfinished.replace(checkpoint)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, help="the folder that the README describes")
    parser.add_argument("checkpoint", type=Path, help="for export.py")
    parser.add_argument("--updates", type=int, default=13000)
    parser.add_argument("--rate", type=float, default=0.008)
    parser.add_argument("--from-model", type=Path, help="an exported model to start from; lower the rate for it")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    train(arguments.pictures, arguments.checkpoint, arguments.updates, arguments.rate, arguments.from_model)


if __name__ == "__main__":
    main()
