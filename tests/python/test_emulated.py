"""The way of a CUDA array through the package, with the emulator for a GPU and a stand-in for CuPy."""

import contextlib
import ctypes
import os
import sys
import types

import numpy as np
import pytest
from exact import error, fourier_matrix, noise, points

import volute

pytestmark = pytest.mark.skipif("emulated" not in os.environ.get("VOLUTE_CUDA_MODULE", ""), reason="no emulator")
capsule_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class OnCard:
    """The emulator's device memory is the host's, so DLPack's word for the device is all that differs."""

    device = contextlib.nullcontext()

    def __init__(self, host, card=0):
        self.host, self.card, self.data = host, card, types.SimpleNamespace(ptr=host.ctypes.data)
        self.shape, self.strides, self.dtype = host.shape, host.strides, host.dtype

    def reshape(self, *shape):
        return OnCard(self.host.reshape(shape), self.card)

    def __dlpack_device__(self):
        return 2, self.card

    def __dlpack__(self, stream):
        capsule = self.host.__dlpack__()
        (ctypes.c_int32 * 2).from_address(capsule_address(capsule, b"dltensor") + 8)[:] = self.__dlpack_device__()
        return capsule


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    cuda = types.SimpleNamespace(get_current_stream=lambda card: types.SimpleNamespace(ptr=0))
    cupy = types.SimpleNamespace(
        ndarray=OnCard, asarray=OnCard, cuda=cuda, empty=lambda *given: OnCard(np.empty(*given))
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)


def test_an_array_is_transformed_on_its_own_card():
    k, maps, x = points(60, 2, 9), noise((3, 7, 6), 2), noise((6, 7, 2), 1).T
    sense = volute.Sense(k, maps)
    samples = sense(OnCard(x))
    assert error(samples.host, (maps * x[:, None]).reshape(2, 3, -1) @ fourier_matrix(k, (7, 6)).T) < 1e-4
    assert not np.array_equal(samples.host, sense(x))
    assert error(sense.adjoint(samples).host, sense.normal(x)) < 3e-4


def test_a_card_that_is_not_there_is_named():
    with pytest.raises(volute.Error, match="the arrays' GPU cannot be used"):
        volute.Nufft(points(60, 2), (7, 6))(OnCard(noise((7, 6), 1), card=3))
