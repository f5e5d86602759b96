"""Bends spokes so that images score a better multi-scale SSIM: learn_trajectory.py [STEPS]"""

import sys

import torch
from phantoms import ellipses, spokes
from torch import Tensor
from torch.nn import functional

import volute.torch


def ms_ssim(a: Tensor, b: Tensor, scales: int = 3) -> Tensor:
    """Of pictures from 0 to 1 (Wang et al. 2003), with a square window and all scales counting alike."""
    a, b, terms = a[:, None], b[:, None], []
    for scale in range(scales):
        mean_a, mean_b, aa, bb, ab = (functional.avg_pool2d(one, 7, 1) for one in (a, b, a * a, b * b, a * b))
        term = (2 * (ab - mean_a * mean_b) + 0.03**2) / (aa - mean_a**2 + bb - mean_b**2 + 0.03**2)
        if scale == scales - 1:
            term = term * (2 * mean_a * mean_b + 0.01**2) / (mean_a**2 + mean_b**2 + 0.01**2)
        # A root has no finite slope at 0, and no value below it.
        terms.append(term.mean((1, 2, 3)).clamp_min(1e-4) ** (1 / scales))
        a, b = functional.avg_pool2d(a, 2), functional.avg_pool2d(b, 2)
    return torch.stack(terms).prod(0).mean()


torch.manual_seed(0)
side = 48
straight = spokes(8, 2 * side)
bends = torch.zeros(8, 2, 12, requires_grad=True)  # a few knots along each spoke keep it smooth


def loss_on(truth: Tensor) -> Tensor:
    k = straight + functional.interpolate(bends, 2 * side, mode="linear", align_corners=True).mT
    samples = volute.torch.nufft(truth, k)
    image = volute.torch.data_consistency(torch.zeros_like(truth), samples, k, 0.1, residual=1e-3)
    return 1 - ms_ssim(image.abs(), truth)


unseen = ellipses(16, side)
print(f"1 - MS-SSIM before: {loss_on(unseen):.4f}")
optimiser = torch.optim.Adam([bends], 1e-2)
for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 300):
    optimiser.zero_grad()
    loss_on(ellipses(8, side)).backward()
    optimiser.step()
print(f"1 - MS-SSIM after: {loss_on(unseen):.4f}")
