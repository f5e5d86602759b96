"""What PyTorch exports gives the same in Volute as in PyTorch."""

import os
import subprocess

import numpy as np
import onnx
import pytest
import torch
from exact import error
from torch import nn
from torch.nn import functional

import volute
import volute.torch

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning", "ignore::UserWarning")


class Restorer(nn.Module):
    """The layers of common restoration networks."""

    def __init__(self, resizes):
        super().__init__()
        self.resizes = resizes
        self.enter = nn.Conv2d(2, 8, 3, padding=1, padding_mode="reflect")
        self.groups, self.layer = nn.GroupNorm(2, 8), nn.LayerNorm(8)
        self.excite, self.linear = nn.Conv2d(8, 8, 1), nn.Linear(8, 8)
        self.wrap = nn.Conv2d(8, 8, 3, padding=1, padding_mode="circular")
        self.gain = nn.Parameter(torch.tensor(0.1))
        with torch.no_grad():
            for values in self.parameters():
                values.add_(0.2 * torch.randn_like(values))

    def forward(self, x):
        y = functional.silu(functional.gelu(self.groups(self.enter(x))))
        y = y * self.excite(functional.adaptive_avg_pool2d(y, 1)).sigmoid()
        y = y * self.linear(y.mean((2, 3))).tanh()[:, :, None, None] + functional.adaptive_max_pool2d(y, 1)
        y = functional.pixel_shuffle(functional.elu(functional.pixel_unshuffle(y, 2) - 0.5), 2)
        first, second = y.chunk(2, 1)
        y = self.wrap(torch.cat([first * second, functional.softplus(first)], 1))
        centred = y - y.mean(1, keepdim=True)
        y = centred / (centred.pow(2).mean(1, keepdim=True) + 1e-6).sqrt()
        y = self.linear(self.layer(y.permute(0, 2, 3, 1))).permute(0, 3, 1, 2)
        y = functional.pad(y, (1, 2, 3, 4), mode="replicate")[..., 1:-6, 2:-1] * self.gain.exp()
        if self.resizes:
            y = functional.interpolate(functional.avg_pool2d(y, 3), size=x.shape[2:], mode="bilinear")
            y = functional.pad(y, (0, -x.shape[3] % 5, 0, 0))[..., : x.shape[3]] / y.std((2, 3), keepdim=True)
        y = functional.mish(y).clamp(-0.2, 2.0) + functional.hardswish(y) + functional.gelu(y, approximate="tanh")
        y = y.erf() - y.abs() + functional.softshrink(y) + y.amax(1, keepdim=True) + torch.zeros_like(y)
        return y[:, 1:5:2] + y[:, 2].unsqueeze(1)


def run_net(model, x, folder):
    np.save(folder / "x.npy", x.numpy())
    command = [os.environ["VOLUTE_PROGRAM"], "net", model, folder / "x.npy", "-o", folder / "y.npy", "--force"]
    done = subprocess.run(command, capture_output=True, text=True)
    return np.load(folder / "y.npy") if done.returncode == 0 else done.stderr


@pytest.mark.parametrize("any_size", [False, True])
def test_common_layers_run_at_another_size(any_size, tmp_path):
    torch.manual_seed(0)
    model, path = Restorer(any_size).eval(), tmp_path / "model.onnx"
    if any_size:
        volute.torch.export(model, path)
    else:
        torch.onnx.export(model, (torch.zeros(1, 2, 32, 48),), path)
    x = torch.randn(2, 2, 20, 28)
    result = run_net(path, x, tmp_path)
    assert not isinstance(result, str), result
    assert error(result, model(x).detach().numpy()) < 2e-5


class Halving(nn.Conv2d):
    def forward(self, x):
        return functional.interpolate(super().forward(x), size=x.shape[2:])


def test_a_default_export_keeps_its_size_and_its_second_file(scan_file, tmp_path):
    model, path = Halving(2, 2, 9, 2, 4).eval(), tmp_path / "model.onnx"
    torch.onnx.export(model, (torch.zeros(1, 2, 48, 40),), path)
    x = torch.randn(1, 2, 48, 40)
    assert error(run_net(path, x, tmp_path), model(x).detach().numpy()) < 1e-5
    assert "size of the export, 48x40, built in, and the input is 40x40" in run_net(path, x[:, :, :40], tmp_path)
    image = volute.reconstruct(scan_file, method="learned", model=path, iterations=1, strength=0)
    assert any(entry["path"].endswith("model.onnx.data") for entry in image.report["inputs"])

    stored = onnx.load(path, load_external_data=False)
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/model.onnx").write_bytes(stored.SerializeToString())
    assert "model.onnx.data, which is not there" in run_net(tmp_path / "inner/model.onnx", x, tmp_path)
    next(one for one in stored.graph.initializer if one.external_data).external_data[0].value = "../model.onnx.data"
    (tmp_path / "inner/model.onnx").write_bytes(stored.SerializeToString())
    assert "outside its folder" in run_net(tmp_path / "inner/model.onnx", x, tmp_path)


def test_an_export_that_suits_one_size_only_is_refused(tmp_path):
    with pytest.raises(volute.Refused, match="size into the export"):
        volute.torch.export(nn.AdaptiveAvgPool2d(4), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def block(inputs, outputs, dimensions=2):
    conv = nn.Conv2d if dimensions == 2 else nn.Conv3d
    return nn.Sequential(conv(inputs, 6, 3, padding=1), nn.ReLU(), conv(6, outputs, 3, padding=1))


class Modl(nn.Module):
    METADATA = (("volute.start", "adjoint"),)

    def __init__(self, dimensions):
        super().__init__()
        self.denoisers = nn.ModuleList(block(2, 2, dimensions) for _ in range(2))
        self.lambdas, self.consistency = nn.Parameter(torch.tensor([-2.0, -1])), volute.torch.DataConsistency(3)

    def forward(self, x):
        for step, denoiser in enumerate(self.denoisers):
            x = self.consistency(x + denoiser(x), self.lambdas[step].exp())
        return x


class PrimalDual(nn.Module):
    """A buffer of images that the gradient joins, as in NC-PDNet and in variational networks."""

    METADATA = (("volute.normalise", "level"), ("volute.phase", "remove"), ("volute.residual", "true"))

    def __init__(self, dimensions):
        super().__init__()
        self.steps, self.gradient = (
            nn.ModuleList(block(6, 4, dimensions) for _ in range(3)),
            volute.torch.DataGradient(),
        )

    def forward(self, x):
        buffer = x.repeat(1, 2, 1, 1)
        for step in self.steps:
            buffer = buffer + step(torch.cat([buffer, self.gradient(buffer[:, :2])], 1))
        return buffer[:, :2] - x


class Recurrent(nn.Module):
    METADATA = (
        ("volute.inputs", "image, start, neighbours, noise, misfit, coverage, reach, state:3"),
        ("volute.iterations", "3"),
        ("volute.phase", "remove"),
    )

    def __init__(self, dimensions):
        super().__init__()
        self.layers, self.consistency = block(13, 6, dimensions), volute.torch.DataConsistency(2)

    def forward(self, inputs):
        change, lambda_, state = self.layers(inputs).split([2, 1, 3], 1)
        return torch.cat([self.consistency(inputs[:, :2] + change, lambda_.exp()), 5 * state], 1)


class AllPlanes(Recurrent):
    METADATA = (*Recurrent.METADATA, ("volute.planes", "all"), ("volute.iterations", "5"))


@pytest.mark.parametrize(
    ("kind", "dimensions", "matrix"),
    [(Modl, 3, "16x12x10"), (PrimalDual, 2, "48x40"), (Recurrent, 2, "16x12x10"), (AllPlanes, 2, "20x16x18")],
)
def test_an_unrolled_network_meets_the_samples_as_in_training(kind, dimensions, matrix, simulate, tmp_path):
    scan = simulate(
        f"--matrix {matrix} --traj {'koosh' if matrix.count('x') == 2 else 'golden'} --coils 3 --noise 0.01"
    )
    torch.manual_seed(1)
    model, metadata = kind(dimensions), dict(kind.METADATA)
    (problem,) = volute.torch.problems(scan, metadata=metadata, dimensions=dimensions)
    *_, last = problem.steps(model)
    last.square().sum().backward()
    assert all(values.grad.abs().sum() > 0 for values in model.parameters())
    volute.torch.export(model, tmp_path / "model.onnx", metadata, dimensions=dimensions)
    assert model.training
    image = volute.reconstruct(scan, method="learned", model=tmp_path / "model.onnx", strength=1, support="none")
    assert error(image.values, problem.image(last).detach().numpy()) < 1e-3
    assert error(image.values, volute.reconstruct(scan, method="wavelet").values) > 0.01


def test_a_mask_holds_in_all_three_directions_of_planes(simulate, tmp_path):
    scan = simulate("--matrix 20x16x18 --traj koosh --coils 3 --noise 0.01")
    mask = np.zeros((20, 16, 18), np.float32)
    mask[:13, 3:, :15] = 1

    class Marking(nn.Module):
        def forward(self, x):
            return volute.torch.DataConsistency(1)(x, 1e9) + 0.1

    metadata = {"volute.planes": "all", "volute.iterations": "3", "volute.normalise": "none"}
    volute.torch.export(Marking(), tmp_path / "model.onnx", metadata)
    image = volute.reconstruct(scan, method="learned", model=tmp_path / "model.onnx", strength=1, support=mask)
    change = abs(image.values - volute.reconstruct(scan, method="wavelet", support=mask).values)
    assert change[mask == 0].max() < 1e-5
    # The mean of one, two and three steps of 0.1 + 0.1i, away from the fade.
    assert np.median(change[:8, 8:, :10]) == pytest.approx(0.2 * 2**0.5, rel=0.05)


def test_a_problems_channels_and_layers_follow_their_definitions(scan_file):
    (problem,) = volute.torch.problems(scan_file, metadata={"volute.phase": "remove"})
    classical = volute.reconstruct(scan_file, method="wavelet").values
    assert error(problem.image(problem.start).numpy(), classical) < 1e-5
    assert error(problem.channels(classical.copy()).numpy(), (problem.start * (problem.seen > 0)).numpy()) < 1e-2

    with pytest.warns(volute.FindingWarning, match="other-phase"):
        problem.channels(1j * classical)
    coil_images = problem.maps * torch.tensor(classical)
    assert error(problem.channels(coil_images).numpy(), problem.channels(classical.copy()).numpy()) < 1e-5

    def optimality(z):
        x = volute.torch.DataConsistency(40)(0.5 * z, 0.3)
        return volute.torch.DataGradient()(x) + 0.3 * (x - 0.5 * z)

    assert problem.step(optimality).abs().max() < 1e-4
    with pytest.raises(volute.Refused, match=r"Problem\.step"):
        optimality(problem.start)
