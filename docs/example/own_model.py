"""From PyTorch to --model, for a network with its own weights in each step: own_model.py MODEL.onnx [UPDATES]"""

import sys
import warnings

import torch
from phantoms import ellipses, spokes
from torch import Tensor, nn

import volute.torch

SIDE = 48
METADATA = {"volute.normalise": "level", "volute.phase": "remove"}


class Unrolled(nn.Module):
    def __init__(self, steps: int = 3) -> None:
        super().__init__()
        self.denoisers = nn.ModuleList(
            nn.Sequential(nn.Conv2d(2, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 2, 3, padding=1))
            for _ in range(steps)
        )
        self.log_lambdas = nn.Parameter(torch.full((steps,), -2.0))
        self.consistency = volute.torch.DataConsistency(iterations=4)

    def forward(self, image: Tensor) -> Tensor:
        for step, denoiser in enumerate(self.denoisers):
            image = self.consistency(image + 0.1 * denoiser(image), self.log_lambdas[step].exp())
        return image


def example(truth: Tensor) -> tuple[volute.torch.Problem, Tensor]:
    k = spokes(12, 2 * SIDE)
    samples = volute.torch.nufft(truth, k)
    (problem,) = volute.torch.problems(
        samples + 0.01 * torch.randn_like(samples),
        traj=k,
        traj_units="radians",
        matrix=(SIDE, SIDE),
        metadata=METADATA,
    )
    return problem, problem.channels(truth)


def loss_on(examples: list[tuple[volute.torch.Problem, Tensor]]) -> Tensor:
    return torch.stack([(problem.step(model) - truth).square().mean() for problem, truth in examples]).mean()


torch.manual_seed(0)
warnings.simplefilter("ignore", volute.FindingWarning)
model = Unrolled()
training, unseen = ([example(truth) for truth in ellipses(count, SIDE)] for count in (32, 8))
print(f"error before: {loss_on(unseen).sqrt():.4f}")
optimiser = torch.optim.Adam(model.parameters(), 1e-2)
for update in range(int(sys.argv[2]) if len(sys.argv) > 2 else 1000):
    optimiser.zero_grad()
    loss_on([training[update % len(training)]]).backward()
    optimiser.step()
print(f"error after: {loss_on(unseen).sqrt():.4f}")
volute.torch.export(model, sys.argv[1], METADATA)
