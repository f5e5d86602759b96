"""The NUFFT for PyTorch, with gradients for the image, the samples and the trajectory.

    y = volute.torch.nufft(x, k)
    x = volute.torch.nufft_adjoint(y, k, matrix)

The transform is that of `volute.Nufft`. It runs on the device of x or y, in single precision, and for CUDA in the
current stream's order. Plans are kept for the latest trajectories, which are known by their values.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from volute._arrays import complex_values, uncompiled
from volute._autograd import Transform
from volute._consistency import data_consistency
from volute._plans import forget_plans, matrix_of, plans
from volute._problem import DataConsistency, DataGradient, Problem, export, problems

__all__ = [
    "DataConsistency",
    "DataGradient",
    "Problem",
    "data_consistency",
    "export",
    "forget_plans",
    "nufft",
    "nufft_adjoint",
    "problems",
]


@uncompiled
def nufft(x: Tensor, k: Tensor, *, tolerance: float = 1e-4) -> Tensor:
    """From images (..., nx, ny[, nz]) to samples (..., samples), for k (samples, axes) in radians per pixel.

    Any finite k folds, as in the sum. A k of (readouts, samples, axes) gives (..., readouts, samples).
    """
    x, k = torch.as_tensor(x), torch.as_tensor(k)
    return Transform.apply(complex_values(x), k, plans.find(k, matrix_of(x, k), tolerance), "forward")


@uncompiled
def nufft_adjoint(y: Tensor, k: Tensor, matrix: Sequence[int], *, tolerance: float = 1e-4) -> Tensor:
    """The adjoint of `nufft`, from samples to images of this matrix. It applies no density weights."""
    y, k = torch.as_tensor(y), torch.as_tensor(k)
    return Transform.apply(complex_values(y), k, plans.find(k, matrix, tolerance), "adjoint")
