"""A denoiser and data consistency in turn (MoDL, Aggarwal et al. 2019): unrolled_network.py [STEPS]"""

import sys

import torch
from phantoms import ellipses, spokes
from torch import Tensor, nn

import volute.torch

torch.manual_seed(0)
side = 48
k = spokes(12, 2 * side)
weights = volute.density_weights(k, (side, side)).clamp(max=1)
denoiser = nn.Sequential(
    nn.Conv2d(2, 16, 3, padding=1),
    nn.ReLU(),
    nn.Conv2d(16, 16, 3, padding=1),
    nn.ReLU(),
    nn.Conv2d(16, 2, 3, padding=1),
)
log_lambda = nn.Parameter(torch.tensor(-2.0))


def reconstruct(samples: Tensor, rounds: int = 3) -> Tensor:
    x = volute.torch.nufft_adjoint(weights * samples, k, (side, side))
    for _ in range(rounds):
        real, imaginary = denoiser(torch.stack([x.real, x.imag], 1)).unbind(1)
        z = x + torch.complex(real, imaginary)
        x = volute.torch.data_consistency(z, samples, k, log_lambda.exp(), weights=weights, iterations=6)
    return x


def loss_on(truth: Tensor) -> Tensor:
    samples = volute.torch.nufft(truth, k)
    return (reconstruct(samples + 0.01 * torch.randn_like(samples)) - truth).abs().square().mean()


unseen = ellipses(16, side)
print(f"error before: {loss_on(unseen).sqrt():.4f}")
optimiser = torch.optim.Adam([*denoiser.parameters(), log_lambda], 3e-3)
for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 500):
    optimiser.zero_grad()
    loss_on(ellipses(4, side)).backward()
    optimiser.step()
print(f"error after: {loss_on(unseen).sqrt():.4f}")
