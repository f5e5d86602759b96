"""A back end for mri-nufft. Importing this module registers it.

import volute.mrinufft
operator = mrinufft.get_operator("volute")(samples, shape, n_coils=8, density=True)
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from mrinufft._utils import proper_trajectory
from mrinufft.operators.base import FourierOperatorBase
from numpy.typing import NDArray

from volute._arrays import Array, beside, complex_values, on_host, returned_as
from volute._calibration import density_weights
from volute._encodings import Nufft
from volute._findings import Finding, warn

__all__ = ["MRIVolute"]


class MRIVolute(FourierOperatorBase):
    """Has mri-nufft's arguments, its scale and its guess at the samples' unit.

    Of FINUFFT's own, `eps` is the relative error, and at least 1e-5. `n_trans` and `upsampfac` are left to Volute.
    """

    backend = "volute"
    available = True
    autograd_available = True

    def __init__(
        self,
        samples: Array,
        shape: Sequence[int],
        density: Array = False,
        n_coils: int = 1,
        n_batchs: int = 1,
        n_trans: int = 1,
        smaps: Array = None,
        squeeze_dims: bool = True,
        *,
        eps: float = 1e-5,
        nthreads: int = 0,
        upsampfac: float | None = None,
    ) -> None:
        super().__init__()
        if eps < 1e-5:
            warn([Finding("warning", "option-unused", f"`eps={eps}` is finer than Volute's 1e-5.", "Leave it out.")])
        self.shape, self.n_coils, self.n_batchs, self.n_trans = shape, n_coils, n_batchs, n_trans
        self.squeeze_dims, self.dtype = squeeze_dims, np.float32
        self._tolerance, self._threads = min(max(eps, 1e-5), 1e-2), nthreads
        self._conjugated = False
        self.update_samples(samples)
        self.compute_density(density)
        self.compute_smaps(smaps)

    def update_samples(self, new_samples: Array, *, unsafe: bool = False) -> None:
        """Plans for other samples. Density weights that were computed are computed again."""
        samples = on_host(new_samples)
        samples = samples if unsafe else proper_trajectory(samples, normalize="pi")
        self._nufft = Nufft(samples, self.shape, tolerance=self._tolerance, threads=self._threads)
        self._samples = samples.astype(np.float32)
        if self._density_method is not None:
            self.compute_density(self._density_method)

    def op(self, data: Array, ksp: Array = None) -> Array:
        """From (batch, coils, *shape), or with maps one image for all coils, to (batch, coils, samples)."""
        self.check_shape(image=data, ksp=ksp)
        images = complex_values(data).reshape(self.img_full_shape)
        images = images.conj() if self._conjugated else images
        if self.uses_sense:
            images = images * beside(images, self.smaps)
        samples = self._nufft.forward(images)
        return self._finished(samples.conj() if self._conjugated else samples, data, ksp)

    def adj_op(self, coeffs: Array, img: Array = None) -> Array:
        """The adjoint of `op`, after any density weights."""
        self.check_shape(image=img, ksp=coeffs)
        samples = complex_values(coeffs).reshape(self.ksp_full_shape)
        images = self._nufft.adjoint(samples * beside(samples, self.density) if self.uses_density else samples)
        if self.uses_sense:
            images = (images * beside(images, self.smaps).conj()).sum(1)[:, None]
        return self._finished(images, coeffs, img)

    def _finished(self, result: Array, given: Array, out: Array) -> Array:
        result = complex_values(result)
        result *= 2 ** (-self.ndim / 2)
        if out is not None:
            out[...] = result.reshape(out.shape)
        front = [size for size in result.shape[:2] if size > 1 or not self.squeeze_dims]
        return returned_as(given, result.reshape(*front, *result.shape[2:]))

    def data_consistency(self, image_data: Array, obs_data: Array) -> Array:
        """adj_op(op(image_data) - obs_data)"""
        modelled = self.op(image_data)
        return self.adj_op(modelled - obs_data.reshape(modelled.shape))

    @contextmanager
    def grad_traj_plan(self) -> Iterator[None]:
        """While mri-nufft takes the adjoint's gradient for the samples, `op` is its own complex conjugate."""
        self._conjugated = True
        try:
            yield
        finally:
            self._conjugated = False

    def make_autograd(self, *, wrt_data: bool = True, wrt_traj: bool = False, paired_batch: bool = False) -> object:
        """mri-nufft's own module for PyTorch."""
        if wrt_traj and any(side % 2 for side in self.shape):
            message = "mri-nufft's gradient for the samples takes the centre of an odd side half a pixel too far."
            warn([Finding("warning", "inexact-gradient", message, "Use even sides, or `volute.torch`.")])
        return super().make_autograd(wrt_data=wrt_data, wrt_traj=wrt_traj, paired_batch=paired_batch)

    @classmethod
    def pipe(
        cls, kspace_loc: Array, volume_shape: Sequence[int], normalize: bool = True, **unused: object
    ) -> NDArray[np.float32]:
        """Volute's own weights after Pipe and Menon. Normalised, an image of ones comes back with a mean of 1."""
        if unused:
            warn([Finding("warning", "option-unused", f"Volute's weights do not take {', '.join(unused)}.")])
        operator = cls(kspace_loc, volume_shape)
        weights = density_weights(operator.samples, volume_shape, density="pipe")
        if not normalize:
            return np.asarray(weights * 2**operator.ndim, np.float32)
        ones = operator.adj_op(weights * operator.op(np.ones(volume_shape, np.complex64)))
        return np.asarray(weights / np.abs(ones).mean(), np.float32)
