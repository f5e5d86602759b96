"""Pictures and spokes for the examples."""

import math

import torch
from torch import Tensor


def ellipses(count: int, side: int) -> Tensor:
    """Random pictures of (count, side, side), from 0 to 1."""
    x, y = torch.meshgrid(torch.linspace(-1, 1, side), torch.linspace(-1, 1, side), indexing="ij")
    centre_x, centre_y, width, height, level = torch.rand(5, count, 8, 1, 1)
    radius = ((x - centre_x + 0.5) / (0.05 + 0.4 * width)) ** 2 + ((y - centre_y + 0.5) / (0.05 + 0.4 * height)) ** 2
    return (0.5 * level * (radius < 1)).sum(1).clamp(max=1)


def spokes(count: int, samples: int) -> Tensor:
    """(count, samples, 2) in radians per pixel."""
    angle = torch.arange(count) * math.pi / count
    radius = (torch.arange(samples) - samples // 2) * 2 * math.pi / samples
    return radius[:, None] * torch.stack([angle.cos(), angle.sin()], -1)[:, None]
