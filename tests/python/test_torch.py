"""Each test with a device runs on a GPU too, where there is one."""

import os
from pathlib import Path

import numpy as np
import pytest
import torch
from exact import error, noise, offsets, points, radial
from torch.fx.experimental.proxy_tensor import make_fx

import volute
from volute.torch import data_consistency, forget_plans, nufft, nufft_adjoint


def exact_matrix(k, matrix):
    return torch.exp(-1j * (k.double() @ torch.tensor(offsets(matrix).T).to(k.device).double())) / np.sqrt(
        np.prod(matrix)
    )


def exact_nufft(x, k):
    return x.flatten(-k.shape[-1]).cdouble() @ exact_matrix(k, x.shape[-k.shape[-1] :]).T


def exact_adjoint(y, k, matrix):
    return (y.cdouble() @ exact_matrix(k, matrix).conj()).unflatten(-1, matrix)


def leaves(device, *arrays):
    return [torch.tensor(array, device=device, requires_grad=True) for array in arrays]


def assert_same_gradients(function, exact, inputs, allowed, twice=False):
    results = []
    for one in (function, exact):
        value = one(*inputs)
        loss = (value - torch.tensor(noise(value.shape, 9), device=value.device)).abs().square().sum()
        gradients = torch.autograd.grad(loss, inputs, create_graph=twice)
        if twice:
            gradients = torch.autograd.grad(sum(gradient.abs().square().sum() for gradient in gradients), inputs)
        results.append([value, *gradients])
    for got, wanted in zip(*results, strict=True):
        assert got.device == wanted.device
        assert error(got, wanted) < allowed


@pytest.mark.parametrize("reach", [np.pi, 1000])
@pytest.mark.parametrize("shape", [(17, 23), (3, 16, 9), (2, 9, 7, 12), (4, 5, 8, 11), (2, 1, 6, 7)])
@pytest.mark.parametrize("twice", [False, True])
def test_values_and_gradients_are_those_of_the_exact_sum(device, shape, reach, twice):
    axes = 3 if shape[0] != 2 or shape[1] == 1 else 2
    matrix, batch = shape[-min(axes, len(shape)) :], shape[: -min(axes, len(shape))]
    x, y, k = leaves(device, noise(shape, 1), noise((*batch, 200), 2), points(200, len(matrix), reach))
    assert_same_gradients(nufft, exact_nufft, (x, k), 3e-4, twice)
    assert_same_gradients(
        lambda y, k: nufft_adjoint(y, k, matrix), lambda y, k: exact_adjoint(y, k, matrix), (y, k), 3e-4, twice
    )


def test_gradients_are_finite_where_a_kernels_would_not_be(device):
    # On the grid's cells, at its edges, and absurdly far out.
    edges = [0, 1e-40, np.pi, -np.pi, np.nextafter(np.float32(np.pi), 0), np.pi / 2, np.pi / 12, 2 * np.pi, 1e30, -3e38]
    x, k = leaves(device, noise((3, 16, 16), 1), np.float32([(a, b) for a in edges for b in edges]))
    nufft_adjoint(nufft(x, k), k, (16, 16)).abs().square().sum().backward()
    assert torch.isfinite(k.grad).all()
    assert torch.isfinite(x.grad).all()


def test_any_tensor_is_taken(device):
    x, real, k = leaves(
        device, noise((9, 12, 5), 1), noise((2, 9, 12), 2).real.astype(float), points(80, 2).astype(float)
    )
    assert_same_gradients(nufft, exact_nufft, (real, k), 3e-4)
    for view in (
        lambda x: x.permute(2, 0, 1),
        lambda x: x.mT.conj(),
        lambda x: x[1:2].expand(8, -1, -1),
        lambda x: x.conj().imag,
    ):
        assert_same_gradients(
            lambda x, k, view=view: nufft(view(x), k), lambda x, k, view=view: exact_nufft(view(x), k), (x, k), 3e-4
        )
    assert torch.equal(nufft(x, k.reshape(4, 20, 2).cpu()), nufft(x, k).reshape(9, 4, 20))
    assert torch.equal(torch.vmap(nufft, (2, None))(x, k), nufft(x.permute(2, 0, 1), k))


def test_operators_pass_gradients_on(device):
    k, maps = torch.tensor(points(120, 2), device=device), torch.tensor(noise((9, 11, 8), 2), device=device)
    weights = noise(120, 3).real ** 2
    (x,) = leaves(device, noise((2, 11, 8), 1))

    def exact_sense(x):
        return exact_nufft(maps * x[:, None], k)

    def exact_normal(x):
        return (maps.conj() * exact_adjoint(torch.tensor(weights, device=device) * exact_sense(x), k, (11, 8))).sum(1)

    sense = volute.Sense(k, maps)
    assert_same_gradients(sense, exact_sense, (x,), 3e-4)
    assert_same_gradients(volute.Toeplitz(k, (11, 8), weights=weights, maps=maps), exact_normal, (x,), 3e-4)
    assert_same_gradients(sense.H @ volute.Weights(weights) @ sense, exact_normal, (x,), 3e-4)
    field = {"field_map": 50 * noise((11, 8), 4).real, "times": np.arange(120) * 5e-5}
    off_resonant = volute.Sense(k, maps, **field)
    assert error(off_resonant.normal(x), off_resonant.normal(x.numpy(force=True))) < 3e-4
    with pytest.raises(volute.Refused, match="`k` requires a gradient"):
        volute.Nufft(k.clone().requires_grad_(), (11, 8))


@pytest.mark.parametrize("samples", [30, 400])
def test_data_consistency_has_the_gradients_of_a_direct_solve(device, samples):
    matrix = (7, 9)
    inputs = leaves(
        device,
        noise((2, *matrix), 1),
        noise((2, 3, samples), 2),
        points(samples, 2, 7),
        np.float32([[[0.5]], [[2]]]),
        noise((3, *matrix), 3),
        0.5 + noise(samples, 4).real ** 2,
    )

    def direct(z, y, k, lambda_, maps, weights):
        encoding = (weights.sqrt()[:, None] * exact_matrix(k, matrix) * maps.reshape(3, 1, -1)).reshape(3 * samples, -1)
        right = (weights.sqrt() * y).flatten(1).cdouble() @ encoding.conj() + (lambda_ * z).flatten(1)
        return torch.linalg.solve(encoding.mH @ encoding + lambda_ * torch.eye(63, device=device), right).reshape(
            z.shape
        )

    def solved(z, y, k, lambda_, maps, weights):
        return data_consistency(z, y, k, lambda_, maps=maps, weights=weights, residual=1e-6, tolerance=1e-5)

    assert_same_gradients(solved, direct, inputs, 1e-3)


def test_data_consistency_keeps_its_images_apart_at_any_scale(device):
    k, y = torch.tensor(radial(20, 32), device=device), torch.tensor(noise((20, 32), 1), device=device)
    scales = torch.tensor([1, 2.0**-80, 2.0**70, 0], device=device)[:, None, None]
    z = torch.zeros(4, 16, 16, device=device, requires_grad=True)
    x = data_consistency(z, scales * y, k, 0.1, iterations=300)
    assert error((x / scales)[1:3], x[:1].expand(2, -1, -1)) < 1e-3
    assert not x[3].any()
    x.real.sum().backward()
    assert torch.isfinite(z.grad).all()
    with pytest.warns(volute.FindingWarning, match="not-converged"):
        data_consistency(z[0], y, k, 0, residual=1e-12)
    with pytest.raises(volute.Refused, match="`y` has the shape"):
        data_consistency(z, y, k, 0.1)


def test_data_consistency_refuses_what_it_would_get_wrong():
    z, y, k, maps = leaves("cpu", noise((6, 6), 1), noise((2, 40), 2), points(40, 2), noise((2, 6, 6), 3))
    for lambda_, keywords in (
        (torch.tensor(np.nan), {}),
        (-1, {}),
        (1, {"weights": -torch.ones(40)}),
        (1, {"iterations": 0}),
    ):
        with pytest.raises(volute.Refused):
            data_consistency(z, y, k, lambda_, maps=maps, **keywords)
    with pytest.raises(volute.Refused, match="second derivative"):
        torch.autograd.grad(data_consistency(z, y, k, 1, maps=maps).abs().sum(), z, create_graph=True)
    fixed = maps.detach()
    loss = data_consistency(z, y.detach(), k.detach(), 1, maps=fixed).abs().sum()
    fixed *= 2
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


@pytest.mark.filterwarnings("error:Dynamo does not know")
def test_pytorchs_modes_and_transforms():
    x, k = leaves("cpu", noise((3, 9, 8), 1), points(40, 2, seed=8))
    forget_plans()
    found = torch.func.grad(lambda x, k: nufft(x, k).abs().sum(), (0, 1))(x, k)
    assert max(map(error, found, torch.autograd.grad(exact_nufft(x, k).abs().sum(), (x, k)))) < 1e-3
    assert error(nufft(x, k.bfloat16()), exact_nufft(x, k.bfloat16())) < 1e-4
    sense = volute.Nufft(k.detach(), (9, 8)) @ volute.CoilMaps(noise((2, 9, 8), 2))
    with torch.inference_mode():
        wanted = sense(x)
    assert torch.equal(sense(x), wanted)
    assert error(torch.compile(lambda x: nufft(2 * x, k), backend="aot_eager")(x), exact_nufft(2 * x, k)) < 1e-4
    assert torch.equal(torch.compile(lambda x: sense(x), backend="aot_eager")(x), wanted)
    with pytest.raises(volute.Refused, match="trace"):
        make_fx(lambda x: sense(x))(x)
    with pytest.raises(volute.Refused, match="vmap"):
        torch.vmap(nufft)(x, k.expand(3, -1, -1))


def test_plans_are_reused_until_a_value_of_k_changes(device, monkeypatch):
    made = []
    monkeypatch.setattr(volute._native, "Plan", lambda *given, plan=volute._native.Plan: made.append(1) or plan(*given))
    forget_plans()
    x, k = leaves(device, noise((3, 8, 8), 1), points(40, 2))
    for _ in range(3):
        nufft_adjoint(nufft(x, k), k * 1, (8, 8)).abs().sum().backward()
    assert len(made) == 1
    k.data[5, 1] += 0.5
    assert error(nufft(x, k), exact_nufft(x, k)) < 1e-4
    assert len(made) == 2


def test_a_long_training_stays_finite_keeps_its_memory_and_repeats(device):
    # Each step plans anew, which waits for a GPU several times.
    steps = 10_000 if device == "cpu" else 1_500

    def held():
        host = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return np.array([host, -torch.cuda.mem_get_info()[0] if device == "cuda" else 0])

    def train():
        generator = torch.Generator().manual_seed(0)
        k, gains = leaves(device, radial(3, 16), np.ones((3, 16), np.float32))
        # Steps this long throw points far beyond ±π.
        optimiser = torch.optim.Adam([{"params": [k], "lr": 0.3}, {"params": [gains]}], 1e-2)
        for step in range(steps):
            truth = torch.rand(3, 9, 8, generator=generator).to(device)
            optimiser.zero_grad()
            (nufft_adjoint(gains * nufft(truth, k), k, (9, 8)) - truth).abs().square().mean().backward()
            optimiser.step()
            if step == 500:
                early = held()
        assert (held() - early < 4 << 20).all()
        return k, gains

    first, second = train(), train()
    assert all(torch.isfinite(one).all() for one in first)
    assert first[0].abs().max() > 2 * np.pi
    assert all(map(torch.equal, first, second))


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_work_takes_its_place_in_the_current_stream(device):
    k = points(5000, 2)
    operator, x = volute.Nufft(k, (64, 64)), torch.tensor(noise((8, 64, 64), 1), device=device)
    wanted, late = operator(x), torch.zeros_like(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        operator(late)
        torch.cuda._sleep(1 << 30)
        late.copy_(x)
        got = operator(late)
        late.zero_()
        assert not stream.query()
    stream.synchronize()
    assert torch.equal(got, wanted)


@pytest.mark.parametrize("library", ["cupy", "jax.numpy"])
@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_other_libraries_arrays_stay_on_the_gpu(device, library, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    pytest.importorskip("cupy")
    arrays = pytest.importorskip(library)
    k, maps, x = points(300, 2), noise((3, 12, 9), 2), noise((2, 12, 9), 1)
    given = arrays.asarray(x)
    got = volute.Sense(arrays.asarray(k), arrays.asarray(maps))(given)
    assert (type(got), got.device) == (type(given), given.device)
    assert error(np.array(got.tolist()), volute.Sense(k, maps)(x)) < 2e-4
