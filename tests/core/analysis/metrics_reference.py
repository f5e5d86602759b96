"""Print the rows of metrics_test.cpp. Needs: pip install scikit-image"""

import numpy as np
from skimage.metrics import normalized_root_mse, peak_signal_noise_ratio, structural_similarity
from skimage.transform import downscale_local_mean

WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)


def pattern(shape: tuple[int, ...], disturbance: float) -> np.ndarray:
    n = np.arange(np.prod(shape), dtype=float)
    values = 3 + np.sin(0.37 * n) * np.cos(0.011 * n) + disturbance * (0.5 + np.sin(1e-3 * n * n))
    return values.reshape(shape, order="F").squeeze()


def multi_scale(a: np.ndarray, b: np.ndarray, data_range: float) -> float:
    """From scikit-image's SSIM at each scale. A huge K1 takes the term for brightness out."""
    weights = WEIGHTS[: int(np.log2(min(a.shape) / 7)) + 1]
    product = 1.0
    for scale, weight in enumerate(weights, 1):
        product *= (
            structural_similarity(a, b, data_range=data_range, K1=0.01 if scale == len(weights) else 1e7) ** weight
        )
        even = tuple(slice(side // 2 * 2) for side in a.shape)
        a, b = downscale_local_mean(a[even], 2), downscale_local_mean(b[even], 2)
    return float(product ** (1 / sum(weights)))


for x, y, z in (131, 120, 1), (30, 9, 1), (17, 20, 15):
    reference, image = pattern((x, y, z), 0), pattern((x, y, z), 0.2)
    spread = float(np.ptp(reference))
    figures = (
        normalized_root_mse(reference, image),
        peak_signal_noise_ratio(reference, image, data_range=spread),
        structural_similarity(reference, image, data_range=spread),
        multi_scale(reference, image, spread),
    )
    listed = ", ".join(f"{figure:.10f}" for figure in figures)
    print(f'QTest::newRow("{x}x{y}x{z}") << std::vector<std::size_t>{{{x}, {y}, {z}}} << Similarity{{{listed}}};')
