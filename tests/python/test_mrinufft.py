"""Against mri-nufft's own back end for FINUFFT."""

import numpy as np
import pytest
import torch
from exact import error, noise, points, radial
from mrinufft import get_operator

import volute.mrinufft


def both(*arguments, **keywords):
    return [get_operator(name)(*arguments, eps=1e-5, **keywords) for name in ("volute", "finufft")]


@pytest.mark.parametrize("squeeze_dims", [False, True])
@pytest.mark.parametrize("with_maps", [False, True])
@pytest.mark.parametrize(("shape", "coils", "batch"), [((12, 15), 1, 1), ((12, 15), 4, 2), ((6, 8, 7), 3, 1)])
def test_one_word_changes_nothing_else(shape, coils, batch, with_maps, squeeze_dims):
    smaps = noise((coils, *shape), 3) if with_maps else None
    density = noise(200, 4).real ** 2
    ours, theirs = both(points(200, len(shape)), shape, density, coils, batch, smaps=smaps, squeeze_dims=squeeze_dims)
    x, y = noise(ours.img_full_shape, 1), noise(ours.ksp_full_shape, 2)
    assert error(ours.op(x), theirs.op(x)) < 3e-5
    assert error(ours.adj_op(y), theirs.adj_op(y)) < 3e-5
    assert error(ours.data_consistency(x, y), theirs.adj_op(theirs.op(x).reshape(y.shape) - y)) < 3e-5


@pytest.mark.filterwarnings("ignore:Samples will be rescaled")
def test_its_conventions_and_its_tools_hold():
    with pytest.warns(UserWarning, match="rescaled"):
        ours, theirs = both(radial(60, 64) / (2 * np.pi), (32, 32))
    ours.compute_density(True)
    x = np.exp(-np.sum(np.square(np.mgrid[-16:16, -16:16] / 6), 0)).astype(np.complex64)
    assert error(ours.op(x), theirs.op(x)) < 3e-5
    assert error(ours.adj_op(ours.op(x)), x) < 0.1
    times, hertz = np.tile(np.arange(64, dtype=np.float32) * 1e-4, 60), 30 * x.real
    corrected = [one.with_off_resonance_correction(times, hertz, interpolator="mti").op(x) for one in (ours, theirs)]
    assert error(*corrected) < 1e-4


@pytest.mark.filterwarnings("ignore:Casting complex values to real")
@pytest.mark.parametrize("with_maps", [False, True])
def test_its_autograd_gives_the_same_gradients(with_maps):
    smaps = noise((3, 12, 10), 3) if with_maps else None
    results = []
    for plain in both(points(90, 2), (12, 10), n_coils=3, smaps=smaps, squeeze_dims=False):
        operator = plain.make_autograd(wrt_data=True, wrt_traj=True)
        operator.samples = k = torch.tensor(points(90, 2, seed=5), requires_grad=True)
        x = torch.tensor(noise(plain.img_full_shape, 1), requires_grad=True)
        results.append(torch.autograd.grad(operator.adj_op(operator.op(x)).abs().square().sum(), (x, k)))
    assert max(map(error, *results)) < 1e-4
    with pytest.warns(volute.FindingWarning, match="half a pixel"):
        get_operator("volute")(points(90, 2), (11, 10), squeeze_dims=False).make_autograd(wrt_traj=True)
