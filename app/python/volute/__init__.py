"""Volute turns raw non-Cartesian MRI k-space into images.

    image = volute.reconstruct("scan.h5", method="wavelet")
    image.save("image.nii.gz")

`volute.torch` has the differentiable NUFFT, and `volute.mrinufft` a back end for mri-nufft.
"""

import importlib
import importlib.util
from types import ModuleType

# A Python with an OpenSSL of its own, such as conda's, cannot use the system's older one, which Volute would load.
if importlib.util.find_spec("_ssl"):
    importlib.import_module("_ssl")

from volute import _native
from volute._calibration import coil_maps, density_weights
from volute._encodings import Nufft, Sense, Toeplitz
from volute._findings import Error, Failed, Finding, FindingWarning, Fix, Refused
from volute._image import Axis, Image
from volute._jobs import dry_run, reconstruct
from volute._operator import CoilMaps, Operator, Weights
from volute._scan import Scan, Trajectory, normalise, read

__version__: str = _native.version
__all__ = [
    "Axis",
    "CoilMaps",
    "Error",
    "Failed",
    "Finding",
    "FindingWarning",
    "Fix",
    "Image",
    "Nufft",
    "Operator",
    "Refused",
    "Scan",
    "Sense",
    "Toeplitz",
    "Trajectory",
    "Weights",
    "coil_maps",
    "density_weights",
    "dry_run",
    "normalise",
    "read",
    "reconstruct",
]

for _name in __all__:
    globals()[_name].__module__ = __name__


def __getattr__(name: str) -> ModuleType:
    # PyTorch takes seconds to import, and need not be installed.
    if name == "torch":
        return importlib.import_module("volute.torch")
    raise AttributeError(f"module 'volute' has no attribute {name!r}")
