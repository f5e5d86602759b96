"""The derivatives of an encoding, for PyTorch."""

import sys
from collections.abc import Callable

import torch
from torch import Tensor

from volute._arrays import complex_values
from volute._encodings import Encoding, Way
from volute._findings import Refused

_ADJOINT: dict[Way, Way] = {"forward": "adjoint", "adjoint": "forward", "normal": "normal", "toeplitz": "toeplitz"}


def _differentiable_pull_back(encoding: Encoding, k: Tensor, images: Tensor, cotangent: Tensor) -> Tensor:
    """What `Encoding.pull_back` gives, from steps that have derivatives of their own.

    ∂y[j] / ∂k[j][axis] = F(-i (n - c)[axis] · x)[j] (Wang and Fessler 2023). Being a transform itself, it is finite
    for every finite k.
    """
    parts = []
    for axis, side in enumerate(encoding.domain):
        offsets = torch.arange(side, device=images.device) - side // 2
        ramp = -1j * offsets.reshape(side, *[1] * (len(encoding.domain) - 1 - axis))
        slopes = Transform.apply(images * ramp, k, encoding, "forward")
        parts.append((cotangent.conj() * slopes).real.reshape(-1, k.numel() // k.shape[-1]).sum(0))
    return torch.stack(parts, -1)


class Transform(torch.autograd.Function):
    """apply(values, k, encoding, way). `k` is the tensor that the encoding was made from, or None for no gradient."""

    @staticmethod
    def forward(values: Tensor, k: Tensor | None, encoding: Encoding, way: Way) -> Tensor:
        tracer = sys.modules.get("torch.fx.experimental.proxy_tensor")
        if getattr(tracer, "get_proxy_mode", lambda: None)():
            raise Refused("a trace would hold an empty tensor in place of the NUFFT", "Trace the parts round it.")
        return encoding.compute(way, complex_values(values))

    @staticmethod
    def setup_context(
        ctx: torch.autograd.function.FunctionCtx, inputs: tuple[Tensor, Tensor | None, Encoding, Way], output: Tensor
    ) -> None:
        values, k, ctx.encoding, ctx.way = inputs
        ctx.save_for_backward(*((values, k) if ctx.needs_input_grad[1] else (None, None)))

    @staticmethod
    def backward(
        ctx: torch.autograd.function.FunctionCtx, gradient: Tensor
    ) -> tuple[Tensor | None, Tensor | None, None, None]:
        values, k = ctx.saved_tensors
        for_values = for_k = None
        if ctx.needs_input_grad[0]:
            for_values = Transform.apply(gradient, k, ctx.encoding, _ADJOINT[ctx.way])
        if ctx.needs_input_grad[1]:
            images, cotangent = (values, gradient) if ctx.way == "forward" else (gradient, values)
            if torch.is_grad_enabled():
                for_k = _differentiable_pull_back(ctx.encoding, k, images, cotangent)
            else:
                for_k = ctx.encoding.pull_back(complex_values(images), complex_values(cotangent))
            for_k = for_k.reshape(k.shape).to(k)
        return for_values, for_k, None, None

    @staticmethod
    def vmap(
        info: object, axes: tuple[int | None, ...], values: Tensor, k: Tensor | None, encoding: Encoding, way: Way
    ) -> tuple[Tensor, int]:
        return Transform.apply(values.movedim(axes[0], 0), k, encoding, way), 0


class Unwrapped(torch.autograd.Function):
    """apply(function, *tensors) calls it with what `torch.func` has wrapped. Its result must be no tensor."""

    @staticmethod
    def forward(function: Callable[..., object], *tensors: Tensor) -> object:
        return function(*tensors)

    @staticmethod
    def setup_context(ctx: object, inputs: object, output: object) -> None:
        pass

    @staticmethod
    def vmap(*unused: object) -> None:
        raise Refused("`vmap` cannot go over `k`", "Call the transform once for each trajectory.")
