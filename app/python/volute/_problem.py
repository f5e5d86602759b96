"""The problems that `--method learned` poses, and the layers through which an unrolled network meets their samples."""

import copy
import importlib
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from os import PathLike
from typing import Any

import torch
from torch import Tensor, nn

from volute import _native
from volute._arrays import Array
from volute._consistency import conjugate_gradients
from volute._encodings import Sense, Toeplitz
from volute._findings import Finding, Refused, warn
from volute._options import Path, Value, request

_CONDITIONS = ("noise", "misfit", "coverage", "reach")
# The problem, the support, and the axis that the planes lie across.
_running: ContextVar[tuple["Problem", Tensor | None, int]] = ContextVar("problem")


def _input_names(metadata: Mapping[str, str]) -> list[str]:
    return [name.strip().lower() for name in metadata.get("volute.inputs", "image").split(",")]


class Problem:
    """One image that is to be solved for, as a model meets it in Volute. See `problems`.

    A model takes channels as (planes, channels, nx, ny), or with `dimensions=3` as (1, channels, nx, ny, nz).

    Attributes
    ----------
    start
        The first image, as two channels.
    support
        1 where Volute would run the model, as one channel.
    seen
        The factor from a value in the channels to the image's, over its largest, as one channel. It is 0 where no coil
        sees, and so suits a loss as its weight.
    maps
        (coils, nx, ny[, nz]), for the coils that are solved with.
    noise, misfit, coverage, reach
        The inputs of these names.
    """

    def __init__(self, facts: dict[str, Any], metadata: Mapping[str, str], dimensions: int) -> None:
        self.matrix: tuple[int, ...] = tuple(side for side in facts["matrix"] if side > 1)
        if not 2 <= dimensions <= len(self.matrix):
            raise Refused(f"`dimensions={dimensions}` does not suit a matrix of {self.matrix}", "Give 2.")
        self._by_planes = dimensions == 2
        self._names = _input_names(metadata)
        self._residual = metadata.get("volute.residual", "").strip().lower() == "true"
        self._iterations = int(metadata.get("volute.iterations", 1))
        self._axes = tuple(facts["slicing_axes"]) if self._by_planes else (2,)

        def over_image(name: str) -> Tensor:
            values = torch.from_numpy(facts[name]).reshape(*self.matrix[::-1], -1)
            return values.permute(*reversed(range(values.ndim)))

        gain, phase, to_image = facts["gain"], over_image("phase")[0], over_image("to_image")[0]
        self.maps = over_image("maps")
        self._outward = to_image * phase * (facts["unit"] / gain)
        self._start = over_image("start")[0] * phase.conj() * gain
        self.start = self._as_channels(self._start)
        self.support = self._as_channels(over_image("support")[0] + 0j)[:, :1]
        self.seen = self._as_channels(to_image.abs() / to_image.abs().max() + 0j)[:, :1]
        self.noise, self.misfit = gain * facts["noise"], gain * facts["misfit"]
        self.coverage, self.reach = facts["coverage"], facts["reach"]

        k, weights = facts["points"].reshape(-1, 3)[:, : len(self.matrix)], facts["weights"]
        maps, threads = self.maps * (to_image * phase), torch.get_num_threads()
        weighted = torch.from_numpy(facts["samples"].reshape(len(k), -1).T * (gain * weights))
        self._back_projection = Sense(k, maps, threads=threads).H(weighted)
        self._normal = Toeplitz(k, self.matrix, weights=weights, maps=maps, threads=threads)

    def _as_channels(self, image: Tensor) -> Tensor:
        parts = torch.view_as_real(image.cfloat())
        if not self._by_planes:
            return parts.movedim(-1, 0)[None].contiguous()
        return parts.reshape(*self.matrix[:2], -1, 2).permute(2, 3, 0, 1).contiguous()

    def _over_image(self, channels: Tensor) -> Tensor:
        """With the channels last."""
        if channels[:, :1].shape != self.support.shape:
            raise Refused(f"the model made a tensor of {tuple(channels.shape)}", "Keep the size of its input.")
        return (channels.permute(2, 3, 0, 1) if self._by_planes else channels.movedim(1, -1)).reshape(*self.matrix, -1)

    def _as_complex(self, channels: Tensor) -> Tensor:
        if channels.shape[1] != 2:
            raise Refused(f"{channels.shape[1]} channels are no image", "Give the real and the imaginary part.")
        return torch.view_as_complex(self._over_image(channels).contiguous())

    def channels(self, image: Array) -> Tensor:
        """From an image, such as the truth, to a model's two channels.

        It must have the scale and the phase that `reconstruct` gives. Estimated maps have a phase of their own, so with
        those give the coil images as (coils, nx, ny[, nz]), for the coils that are solved with.
        """
        image = torch.as_tensor(image)
        if image.shape == self.maps.shape:
            image = (self.maps.conj() * image).sum(0) / self.maps.abs().square().sum(0).clamp_min(1e-20)
        elif tuple(image.shape) != self.matrix:
            raise Refused(
                f"the image has the shape {tuple(image.shape)}",
                f"It must be {self.matrix}, or coil images of {tuple(self.maps.shape)}.",
            )
        elif (
            len(self.maps) > 1 and (turns := image * self.image(self.start).conj()).real.sum() < 0.9 * turns.abs().sum()
        ):
            message = "The image does not have the phase that the coil maps give the problem's."
            warn(
                [Finding("warning", "other-phase", message, "Give the coil images, or pose the problem with `maps=`.")]
            )
        return self._as_channels(torch.where(self._outward != 0, image / self._outward, 0))

    def image(self, channels: Tensor) -> Tensor:
        """The other way, from the first two channels."""
        return self._as_complex(channels[:, :2]) * self._outward

    def _input(self, name: str, last: Tensor, start: Tensor) -> Tensor:
        image = last[:, :2]
        if name in _CONDITIONS:
            return torch.full_like(image[:, :1], getattr(self, name))
        if name == "neighbours":
            if not self._by_planes:
                return (
                    torch.cat([image[..., :1], image[..., :-1]], -1) + torch.cat([image[..., 1:], image[..., -1:]], -1)
                ) / 2
            return (torch.cat([image[:1], image[:-1]]) + torch.cat([image[1:], image[-1:]])) / 2
        if name.startswith("state:"):
            state = last[:, 2:]
            return state if state.numel() else image.new_zeros(len(image), int(name[6:]), *image.shape[2:])
        if name not in ("image", "start"):
            raise Refused(f"an unrolled model cannot have the input '{name}'", "docs/models.md lists the inputs.")
        return image if name == "image" else start

    def step(
        self, model: Callable[..., Tensor], last: Tensor | None = None, *, sparse: bool = False, axis: int = 2
    ) -> Tensor:
        """One iteration, from the one before or from the start. Its first two channels are the image.

        With `sparse`, the model also gets the support, and must multiply by it after each layer. A 2D model sees the
        planes of a volume across `axis`. The result always has them across z.
        """
        if axis not in (0, 1, 2) or (axis != 2 and not (self._by_planes and len(self.matrix) == 3)):
            raise Refused(f"`axis={axis}` does not suit this problem", "Give 0, 1 or 2, for a 2D model in a volume.")
        start, support = _across(axis, self.start), _across(axis, self.support)
        last = start if last is None else _across(axis, last)
        inputs = torch.cat([self._input(name, last, start) for name in self._names], 1)
        token = _running.set((self, support if sparse else None, axis))
        try:
            output = model(inputs * support, support) if sparse else model(inputs)
        finally:
            _running.reset(token)
        image = output[:, :2] + last[:, :2] if self._residual else output[:, :2]
        return _back(axis, torch.cat([torch.lerp(start, image, support) if sparse else image, output[:, 2:]], 1))

    def steps(self, model: Callable[..., Tensor], *, sparse: bool = False) -> Iterator[Tensor]:
        """Each of the iterations that the metadata allows, whatever its tolerance is.

        If they take all planes in turn, each is the mean of the last three.
        """
        recent: list[Tensor] = []
        for iteration in range(self._iterations):
            axis = self._axes[iteration % len(self._axes)]
            recent.append(self.step(model, recent[-1] if recent else None, sparse=sparse, axis=axis))
            del recent[: -len(self._axes)]
            yield torch.stack(recent).mean(0)

    def _meet(self, z: Tensor, support: Tensor | None, axis: int, change: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        """change(z, Aᴴ W (y - A z)), where z is the start outside the support."""
        z = z if support is None else torch.lerp(_across(axis, self.start), z, support)
        image = self._as_complex(_back(axis, z))
        result = _across(axis, self._as_channels(change(image, self._back_projection - self._normal(image))))
        return result if support is None else result * support


def _across(axis: int, channels: Tensor) -> Tensor:
    """From (z, channel, x, y) to the planes across this axis."""
    return channels if axis == 2 else channels.permute(2 + axis, 1, 3 - axis, 0)


def _back(axis: int, channels: Tensor) -> Tensor:
    return channels if axis == 2 else channels.permute(3, 1, 2 * axis, 2 - 2 * axis)


def _met() -> tuple[Problem, Tensor | None, int]:
    if (running := _running.get(None)) is None:
        raise Refused("this layer needs a scan's samples", "Run the model through `Problem.step` or `Problem.steps`.")
    return running


def _node(name: str, *inputs: Tensor, **attributes: int) -> Tensor:
    return torch.onnx.ops.symbolic(
        f"volute::{name}", inputs, attributes, dtype=inputs[0].dtype, shape=inputs[0].shape, version=1
    )


class DataConsistency(nn.Module):
    """From z, so many steps of conjugate gradients on ‖W^½ (A x - y)‖² + Σ lambda_ · |x - z|².

    z is two channels, and lambda_ is one channel or one number. Gradients pass through the steps themselves.
    """

    def __init__(self, iterations: int = 4) -> None:
        super().__init__()
        self.iterations = iterations

    def forward(self, z: Tensor, lambda_: Tensor | float) -> Tensor:
        lambda_ = torch.as_tensor(lambda_, dtype=z.dtype)
        if torch.onnx.is_in_onnx_export():
            return _node("DataConsistency", z, lambda_, iterations=self.iterations)
        problem, support, axis = _met()
        if (lambda_ < 0).any():
            raise Refused("`lambda_` is negative", "If it is learned, learn its logarithm.")
        weight = lambda_.expand_as(z[:, :1])
        weight = weight if support is None else torch.where(support > 0, weight, 1)
        weight = problem._over_image(_back(axis, weight))[..., 0]

        def solve(image: Tensor, descent: Tensor) -> Tensor:
            axes = tuple(range(image.ndim))
            return image + conjugate_gradients(
                lambda x: problem._normal(x) + weight * x, descent, axes, self.iterations
            )

        return problem._meet(z, support, axis, solve)


class DataGradient(nn.Module):
    """Aᴴ W (A z - y), for a z of two channels."""

    def forward(self, z: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():
            return _node("DataGradient", z)
        problem, support, axis = _met()
        return problem._meet(z, support, axis, lambda _, descent: -descent)


def problems(
    scan: Path | Array,
    *,
    metadata: Mapping[str, str] | None = None,
    dimensions: int = 2,
    recipe: Path | None = None,
    **options: Value,
) -> list[Problem]:
    """Prepares a scan as `--method learned` would for a model with this metadata, on the CPU.

    It takes the options of `reconstruct`, and gives a `Problem` for each slice, echo and frame that has samples.
    """
    metadata = dict(metadata or {})
    with request(scan, "kspace", {**options, "method": "wavelet", "device": "cpu"}, recipe, None) as asked:
        posed, findings = _native.pose(asked, metadata)
    warn(findings)
    return [Problem(facts, metadata, dimensions) for facts in posed]


@torch.no_grad()
def _require_any_size(model: nn.Module, traced: nn.Module, shape: tuple[int, ...]) -> None:
    """The exporter drops its own assumptions about the size. This finds them, but only in a model without samples."""
    inputs = torch.rand(shape, generator=torch.Generator().manual_seed(0))
    try:
        wanted = model(inputs)
    except (Refused, RuntimeError):
        return
    try:
        found = traced(inputs)
    except (AssertionError, RuntimeError):
        found = inputs[:0]
    if found.shape != wanted.shape or (found - wanted).norm() > 1e-3 * wanted.norm():
        raise Refused(
            "PyTorch has built the example's size into the export, as it does for adaptive pooling to several cells",
            "Pool by a fixed window, or to one cell.",
        )


def export(
    model: nn.Module, path: str | PathLike[str], metadata: Mapping[str, str] | None = None, *, dimensions: int = 2
) -> None:
    """Writes the model for `--model`, as one file that takes images of any size. It needs the package onnxscript."""
    metadata = dict(metadata or {})
    pairs = ("image", "start", "neighbours", "correction")
    channels = sum(
        int(name[6:]) if name.startswith("state:") else 1 + (name in pairs) for name in _input_names(metadata)
    )
    model = copy.deepcopy(model).eval()
    program = torch.onnx.export(
        model,
        (torch.zeros(1, channels, *[64] * dimensions),),
        dynamic_shapes=({2 + axis: torch.export.Dim.DYNAMIC for axis in range(dimensions)},),
        optimize=False,  # which keeps each batch norm a layer of its own
        verbose=False,
    )
    _require_any_size(
        model, program.exported_program.module(), (1, channels, *[96 if dimensions < 3 else 32] * dimensions)
    )
    optimizer = importlib.import_module("onnxscript.optimizer")
    optimizer.fold_constants(program.model)
    optimizer.remove_unused_nodes(program.model)
    program.model.metadata_props.update(metadata)
    for node in program.model.graph:
        node.metadata_props.clear()  # the paths of source files
    program.save(path, external_data=False)
