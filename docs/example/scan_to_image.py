"""From a scan to an image, first in one call and then by hand: scan_to_image.py SCAN OUTPUT.nii.gz"""

import sys

import numpy as np
from scipy.sparse.linalg import cg

import volute

image = volute.reconstruct(sys.argv[1], method="sense")
image.save(sys.argv[2])
print(image)

scan = volute.read(sys.argv[1])
assert scan.matrix is not None
weights = volute.density_weights(scan.trajectory, scan.matrix)
maps = volute.coil_maps(sys.argv[1])
right_side = volute.Sense(scan.trajectory, maps).adjoint(weights * scan.samples)
normal = volute.Toeplitz(scan.trajectory, scan.matrix, weights=weights, maps=maps)
solution, _ = cg(normal.to_scipy(), right_side.ravel(), maxiter=10)

by_hand = np.abs(solution.reshape(scan.matrix))
print(f"difference: {np.linalg.norm(by_hand - np.abs(image.values)) / np.linalg.norm(by_hand):.3f}")
