import pickle
import tracemalloc

import numpy as np
import pytest
from exact import error, fourier_matrix, noise, points, radial
from scipy.sparse.linalg import lsqr

import volute

LAYOUTS = {
    "fortran": np.asfortranarray,
    "batch last": lambda array: np.moveaxis(np.ascontiguousarray(np.moveaxis(array, 0, -1)), -1, 0),
    "gaps": lambda array: np.repeat(np.repeat(array, 2, -1), 3, 0)[::3, ..., ::2],
    "backwards": lambda array: array[..., ::-1].copy()[..., ::-1],
    "unaligned": lambda array: np.frombuffer(b"1234" + array.tobytes(), array.dtype, offset=4).reshape(array.shape),
    "double": lambda array: array.astype(">c16"),
}


@pytest.mark.parametrize("batch", [(), (2,), (3,), (8,), (2, 1, 9)])
@pytest.mark.parametrize("matrix", [(33, 18), (7, 10, 5), (1, 9), (9, 1), (1, 6, 7), (6, 1, 7), (6, 7, 1)])
def test_the_nufft_is_the_exact_sum(matrix, batch):
    k = points(300, len(matrix), reach=20)
    exact = fourier_matrix(k, matrix)
    x, y = noise((*batch, *matrix), 1), noise((*batch, 300), 2)
    nufft = volute.Nufft(k, matrix)
    assert error(nufft(x), x.reshape(*batch, -1) @ exact.T) < 1e-4
    assert error(nufft.adjoint(y), (y @ exact.conj()).reshape(x.shape)) < 1e-4
    assert error(nufft.normal(x), (x.reshape(*batch, -1) @ exact.T @ exact.conj()).reshape(x.shape)) < 2e-4


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(2, 37, 45), (8, 37, 45), (19, 37, 45), (11, 6, 9, 13), (1, 6, 19, 23)])
def test_no_layout_and_no_count_of_threads_changes_a_bit(shape, layout):
    k = points(500, len(shape) - 1)
    k[:40] = 0  # a cell that is summed apart
    x, y = noise(shape, 1), noise((shape[0], 500), 2)
    for kind in (volute.Nufft, volute.Toeplitz):
        one, many = kind(k, shape[1:], threads=1), kind(k, shape[1:], threads=3)
        assert np.array_equal(one(x), many(LAYOUTS[layout](x)))
        back = y if kind is volute.Nufft else x
        assert np.array_equal(one.adjoint(back), many.adjoint(LAYOUTS[layout](back)))


@pytest.mark.parametrize("layout", ["fortran", "batch last", "gaps"])
def test_an_input_is_not_copied(layout):
    x = LAYOUTS[layout](noise((16, 64, 64), 1))
    nufft = volute.Nufft(points(10, 2), (64, 64))
    tracemalloc.start()
    nufft(x)
    assert tracemalloc.get_traced_memory()[1] < x.nbytes / 10
    tracemalloc.stop()


@pytest.mark.parametrize("coils", [1, 2, 11])
@pytest.mark.parametrize("off_resonance", [False, True])
def test_sense_is_the_exact_sum(coils, off_resonance):
    matrix, k = (13, 10), points(6 * 40, 2).reshape(6, 40, 2)
    maps, x, y = noise((coils, *matrix), 3), noise((2, *matrix), 1), noise((2, coils, 6, 40), 2)
    exact, field = fourier_matrix(k, matrix), {}
    if off_resonance:
        field = {"field_map": 80 * noise(matrix, 4).real + 30, "times": np.arange(40) * 1e-4}
        exact = exact * np.exp(-2j * np.pi * np.tile(field["times"], 6)[:, None] * field["field_map"].ravel())
    exact = (exact * maps.reshape(coils, 1, -1)).reshape(coils * 240, -1)
    allowed = 4e-3 if off_resonance else 2e-4
    for sense in (volute.Sense(k, maps, **field), volute.Nufft(k, matrix, **field) @ volute.CoilMaps(maps)):
        assert (sense.domain, sense.range) == (matrix, (coils, 6, 40))
        assert error(sense(x), (x.reshape(2, -1) @ exact.T).reshape(y.shape)) < allowed
        assert error(sense.H(y), (y.reshape(2, -1) @ exact.conj()).reshape(x.shape)) < allowed
        assert error(sense.normal(x), (x.reshape(2, -1) @ exact.T @ exact.conj()).reshape(x.shape)) < allowed


@pytest.mark.parametrize("matrix", [(13, 10), (5, 8, 7)])
def test_the_toeplitz_form_has_weights_and_maps(matrix):
    k, weights, maps, x = (
        points(200, len(matrix), 9),
        noise(200, 2).real ** 2,
        noise((9, *matrix), 3),
        noise((3, *matrix), 1),
    )
    exact = fourier_matrix(k, matrix) * maps.reshape(9, 1, -1)
    wanted = np.einsum("cjn,j,cjm,bm->bn", exact.conj(), weights, exact, x.reshape(3, -1), optimize=True)
    assert error(volute.Toeplitz(k, matrix, weights=weights, maps=maps)(x), wanted.reshape(x.shape)) < 2e-4


def test_each_operator_is_one_of_scipys_with_a_true_adjoint():
    k, maps = points(150, 2), noise((3, 8, 7), 1)
    sense = volute.Sense(k, maps)
    for operator in (
        sense,
        volute.Nufft(k, (8, 7)),
        volute.Toeplitz(k, (8, 7)),
        volute.Weights(noise(150, 2)),
        volute.CoilMaps(maps),
    ):
        linear = operator.to_scipy(batch=(2,))
        x, y = noise(linear.shape[1], 3), noise(linear.shape[0], 4)
        assert np.vdot(y, linear @ x) == pytest.approx(np.vdot(linear.H @ y, x), rel=1e-4)
    truth = noise((8, 7), 5)
    assert error(lsqr(sense.to_scipy(), sense(truth).ravel())[0].reshape(8, 7), truth) < 1e-3


@pytest.mark.parametrize("flat", [False, True])
def test_density_weights_are_the_area_of_each_samples_ring(flat):
    k = radial(101, 128)
    weights = volute.density_weights(k.reshape(-1, 2) if flat else k, (64, 64)).reshape(101, 128)
    cells = np.abs(np.arange(128) - 64) / 2
    np.testing.assert_allclose(weights[:, 70:120], np.tile(np.pi * cells[70:120] * 0.5 / 101, (101, 1)), rtol=0.02)


def test_coil_maps_explain_the_coil_images_of_each_slice(scan_file):
    scan = volute.read(scan_file)
    slices = np.stack([scan.samples, 1j * scan.samples[::-1], np.roll(scan.samples, 1, 0)])
    found = volute.coil_maps(slices, traj=scan.trajectory, matrix=scan.matrix, axes="slice,coil,readout,sample")
    weights = volute.density_weights(scan.trajectory, scan.matrix)
    for samples, values in zip([*slices, scan.samples], [*found, volute.coil_maps(scan_file)], strict=True):
        coils, maps = volute.Nufft(scan.trajectory, scan.matrix).adjoint(weights * samples), volute.CoilMaps(values)
        assert error(maps(maps.H(coils)), coils) < 0.1


def test_weights_for_points_beyond_the_matrix_come_with_a_warning():
    with pytest.warns(volute.FindingWarning, match="beyond ±π"):
        volute.density_weights(2 * radial(40, 64), (16, 16))


def test_any_array_with_dlpack_is_taken():
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__, self.shape = array.__dlpack__, array.__dlpack_device__, array.shape

    k, x = points(50, 2), noise((3, 8, 8), 1)
    assert np.array_equal(volute.Nufft(Foreign(k), (8, 8))(Foreign(x)), volute.Nufft(k, (8, 8))(x))


def test_an_operator_keeps_its_own_copies_and_can_be_pickled():
    k, maps, x = points(50, 2), noise((3, 8, 8), 1), noise((8, 8), 2)
    wanted = volute.Sense(k, maps)(x)
    sense = volute.Sense(k, maps)
    k[:], maps[:] = 0, 0
    assert np.array_equal(sense(x), wanted)
    assert np.array_equal(pickle.loads(pickle.dumps(sense))(x), wanted)
    assert sense(np.zeros((0, 8, 8))).shape == (0, 3, 50)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda k: volute.Nufft(k.T, (8, 8)), r"`k` has the shape \(2, 50\)"),
        (lambda k: volute.Nufft(k, 8), "not a matrix"),
        (lambda k: volute.Nufft(np.where(np.arange(50)[:, None] == 7, np.nan, k), (8, 8)), r"first at \[7, 0\]"),
        (lambda k: volute.Nufft(np.ma.masked_less(k, 0), (8, 8)), "has a mask"),
        (lambda k: volute.Nufft(k + 0j, (8, 8)), "real numbers"),
        (lambda k: volute.Nufft(k, (8, 8), tolerance=1e-9), "1e-5 to 1e-2"),
        (lambda k: volute.Nufft(k, (8, 8), field_map=np.zeros((8, 8))), "`times`"),
        (lambda k: volute.Nufft(k, (8, 8), field_map=np.zeros(8), times=np.zeros(50)), "`field_map` has the shape"),
        (
            lambda k: volute.Nufft(k, (8, 8), field_map=np.eye(8) * 90, times=np.arange(50))(np.eye(8)),
            "times in seconds",
        ),
        (lambda k: volute.Nufft(k, (8, 9))(np.zeros((9, 8))), r"must be \(8, 9\)"),
        (lambda k: volute.Nufft(k, (65536, 65536))(np.broadcast_to(np.complex64(0), (8, 65536, 65536))), "memory"),
        (lambda k: volute.Toeplitz(k, (8, 8), weights=np.ones(49)), "`weights` has the shape"),
        (lambda k: volute.Toeplitz(k, (8, 8), maps=np.ones((8, 8, 4))), "`maps` has the shape"),
        (lambda k: volute.Nufft(k, (8, 8)) @ volute.Nufft(k, (8, 8)), "cannot follow"),
        (lambda k: volute.density_weights(k, (8, 8), density="best"), "pipe"),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(volute.Refused, match=words):
        call(points(50, 2))
