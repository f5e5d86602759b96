"""A network from position to value, fitted to one scan's samples: coordinate_network.py SCAN OUTPUT.npy [STEPS]"""

import math
import sys

import numpy as np
import torch
from torch import Tensor, nn

import volute

torch.manual_seed(0)
scan = volute.read(sys.argv[1])
assert scan.matrix is not None
matrix = scan.matrix
maps = volute.coil_maps(sys.argv[1])
encoding = volute.Sense(scan.trajectory, maps)
samples = torch.from_numpy(scan.samples)
weights = torch.from_numpy(volute.density_weights(scan.trajectory, matrix)).clamp(max=1)

# The input transform: Fourier features of the position (Tancik et al. 2020).
positions = torch.stack(torch.meshgrid([torch.linspace(-1, 1, side) for side in matrix], indexing="ij"), -1)
angles = math.pi * positions @ (max(matrix) / 24 * torch.randn(len(matrix), 64))
features = torch.cat([angles.sin(), angles.cos()], -1)
network = nn.Sequential(nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 2))

# The output transform: two channels as one complex value, on the scan's scale, and 0 where no coil sees.
scale = encoding.adjoint(weights * samples).abs().max() * torch.from_numpy(np.abs(maps).sum(0) > 0)


def image() -> Tensor:
    return scale * torch.view_as_complex(network(features))


def misfit() -> Tensor:
    return (weights * (encoding(image()) - samples).abs().square()).sum() / (weights * samples.abs().square()).sum()


print(f"misfit before: {misfit().sqrt():.4f}")
optimiser = torch.optim.Adam(network.parameters(), 5e-3)
for _ in range(int(sys.argv[3]) if len(sys.argv) > 3 else 1000):
    optimiser.zero_grad()
    misfit().backward()
    optimiser.step()
print(f"misfit after: {misfit().sqrt():.4f}")
np.save(sys.argv[2], image().numpy(force=True))
