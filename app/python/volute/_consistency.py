"""The data-consistency step of an unrolled network."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from volute._arrays import complex_values, uncompiled
from volute._autograd import Transform
from volute._findings import Finding, Refused, warn
from volute._plans import matrix_of, plans


def conjugate_gradients(
    system: Callable[[Tensor], Tensor],
    right: Tensor,
    axes: tuple[int, ...],
    iterations: int | None,
    residual: float = 0,
) -> Tensor:
    """Each image of the batch has its own steps, and rests once it has converged."""

    def dot(a: Tensor, b: Tensor) -> Tensor:
        return (a.conj() * b).real.sum(axes, keepdim=True)

    # So that no square overflows or vanishes.
    scale = right.detach().abs().amax(axes, keepdim=True).clamp_min(1e-30)
    left = direction = right / scale
    solution = torch.zeros_like(right)
    squared = dot(left, left)
    enough = squared * (residual if iterations is None else 1e-7) ** 2
    most = 200 if iterations is None else iterations
    for _ in range(most):
        if iterations is None and not (squared > enough).any():
            break
        mapped = system(direction)
        energy = dot(direction, mapped)
        rests = (squared <= enough) | (energy <= 0)  # which a NaN does not, so that it shows
        step = torch.where(rests, 0, squared / torch.where(rests, 1, energy))
        solution = solution + step * direction
        left = left - step * mapped
        before, squared = squared, dot(left, left)
        direction = left + torch.where(rests, 0, squared / torch.where(rests, 1, before)) * direction
    if iterations is None and (squared > enough).any():
        message = f"Conjugate gradients did not reach `residual={residual}` in {most} steps, so gradients are inexact."
        warn([Finding("warning", "not-converged", message, "Raise `lambda_` or `residual`, or state `iterations`.")])
    return solution * scale


class _Minimiser(torch.autograd.Function):
    """Gives x the derivative that keeps its residual r at zero: dx = N⁻¹ dr."""

    @staticmethod
    def forward(
        ctx: torch.autograd.function.FunctionCtx,
        residual: Tensor,
        x: Tensor,
        solve: Callable[..., Tensor],
        *system: Tensor | None,
    ) -> Tensor:
        ctx.solve = solve
        ctx.save_for_backward(*system)
        return x.clone()

    @staticmethod
    def backward(ctx: torch.autograd.function.FunctionCtx, gradient: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise Refused("`data_consistency` has no second derivative", "Leave `create_graph` out.")
        return ctx.solve(gradient, *ctx.saved_tensors), None, None, None, None


@uncompiled
def data_consistency(
    z: Tensor,
    y: Tensor,
    k: Tensor,
    lambda_: float | Tensor,
    *,
    maps: Tensor | None = None,
    weights: Tensor | None = None,
    iterations: int | None = None,
    residual: float = 1e-4,
    tolerance: float = 1e-4,
) -> Tensor:
    """The x that minimises Σ weights · |nufft(maps · x, k) - y|² + Σ lambda_ · |x - z|², by conjugate gradients from z.

    Every tensor gets the exact minimiser's gradient, from one more solve. Memory does not grow with the iterations.

    Parameters
    ----------
    z
        (..., nx, ny[, nz])
    y
        (..., samples), or with maps (..., coils, samples).
    lambda_
        A number that is not negative, or a tensor with as many axes as z.
    maps
        (coils, nx, ny[, nz]), perhaps with z's batch axes in front.
    weights
        A real number for each sample, which is not negative.
    iterations, residual
        So many steps, none of which waits for a GPU. By default the solve goes on until its residual has
        fallen by that factor, and warns if 200 steps do not get there.
    """
    z, k = complex_values(torch.as_tensor(z)), torch.as_tensor(k)
    y = complex_values(torch.as_tensor(y, device=z.device))
    matrix = matrix_of(z, k)
    axes, coil_axis = tuple(range(-len(matrix), 0)), -len(matrix) - 1
    maps = None if maps is None else complex_values(torch.as_tensor(maps, device=z.device))
    weights = None if weights is None else torch.as_tensor(weights, device=z.device).float()
    lambda_ = torch.as_tensor(lambda_, dtype=torch.float32)
    for name, values in (("lambda_", lambda_), ("weights", weights)):
        if values is not None and not ((values >= 0) & values.isfinite()).all():
            raise Refused(f"`{name}` is negative or not finite", "If it is learned, learn its logarithm.")
    if iterations is not None and iterations < 1:
        raise Refused(f"`iterations={iterations}` takes no step", "Give 1 or more.")
    lambda_ = lambda_.to(z.device)
    _require_shapes(z, y, k, lambda_, maps)
    encoding = plans.find(k, matrix, tolerance, weights)

    def to_coils(x: Tensor, by: Tensor | None) -> Tensor:
        return x if by is None else by * x.unsqueeze(coil_axis)

    def combined(coil_images: Tensor, by: Tensor | None) -> Tensor:
        return coil_images if by is None else (by.conj() * coil_images).sum(coil_axis)

    def descent(x: Tensor) -> Tensor:
        misfit = y - Transform.apply(to_coils(x, maps), k, encoding, "forward")
        weighted = misfit if weights is None else weights * misfit
        return combined(Transform.apply(weighted, k, encoding, "adjoint"), maps)

    def solve(right: Tensor, maps: Tensor | None, lambda_: Tensor) -> Tensor:
        def system(x: Tensor) -> Tensor:
            return combined(encoding.compute("normal", complex_values(to_coils(x, maps))), maps) + lambda_ * x

        return conjugate_gradients(system, right, axes, iterations, residual)

    with torch.no_grad():
        x = z + solve(descent(z), maps, lambda_)
    if not torch.is_grad_enabled():
        return x
    learns_model = any(tensor is not None and tensor.requires_grad for tensor in (y, k, maps, weights))
    return _Minimiser.apply(lambda_ * (z - x) + (descent(x) if learns_model else 0), x, solve, maps, lambda_)


def _require_shapes(z: Tensor, y: Tensor, k: Tensor, lambda_: Tensor, maps: Tensor | None) -> None:
    """Broadcasting would hide most mistakes."""
    matrix = matrix_of(z, k)
    batch = tuple(z.shape[: -len(matrix)])
    coils: tuple[int, ...] = ()
    if maps is not None:
        front, coils = maps.shape[: -len(matrix) - 1], tuple(maps.shape[-len(matrix) - 1 : -len(matrix)])
        if not coils or tuple(maps.shape[-len(matrix) :]) != matrix or not _spreads(front, batch):
            raise Refused(f"`maps` has the shape {tuple(maps.shape)}", f"Give them as (coils, *{matrix}).")
    if tuple(y.shape) != (wanted := (*batch, *coils, *k.shape[:-1])):
        raise Refused(f"`y` has the shape {tuple(y.shape)}", f"For this z, k and maps it must be {wanted}.")
    if lambda_.ndim > z.ndim or (lambda_.numel() != 1 and not _spreads(lambda_.shape, z.shape)):
        raise Refused(f"`lambda_` has the shape {tuple(lambda_.shape)}", "Give a number, or a tensor with z's axes.")


def _spreads(shape: Sequence[int], over: Sequence[int]) -> bool:
    return not shape or (len(shape) == len(over) and all(a in (1, b) for a, b in zip(shape, over, strict=True)))
