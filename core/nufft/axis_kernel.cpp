#include "core/nufft/axis_kernel.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace volute {
namespace {

using Taps = std::array<double, maxKernelWidth>;

/// Cells from tap j to a sample at `offset` in [-1, 1].
double tapDistance(std::size_t width, std::size_t tap, double offset) {
    return (offset + static_cast<double>(width) - 1) / 2 - static_cast<double>(tap);
}

/// Interpolates each tap at Chebyshev nodes, and expands the Newton form into powers of the offset.
void fitPolynomials(GridAxis& axis, std::size_t width, const std::function<Taps(double)>& tapsAt) {
    const std::size_t terms = polynomialTerms(width);
    std::vector<double> nodes(terms);
    std::vector<Taps> table(terms);
    for (std::size_t i = 0; i < terms; ++i) {
        nodes[i] = std::cos(pi * (static_cast<double>(i) + 0.5) / static_cast<double>(terms));
        table[i] = tapsAt(nodes[i]);
    }
    for (std::size_t tap = 0; tap < width; ++tap) {
        for (std::size_t order = 1; order < terms; ++order) {
            for (std::size_t i = terms - 1; i >= order; --i) {
                table[i][tap] = (table[i][tap] - table[i - 1][tap]) / (nodes[i] - nodes[i - order]);
            }
        }
        for (std::size_t node = terms - 1; node-- > 0;) {
            for (std::size_t i = node; i + 1 < terms; ++i) {
                table[i][tap] -= nodes[node] * table[i + 1][tap];
            }
        }
        for (std::size_t power = 0; power < terms; ++power) {
            axis.taps[power][tap] = static_cast<float>(table[power][tap]);
        }
    }
}

/// Σ (x/2)^2k / k!². std::cyl_bessel_i writes the global `signgam`, on which two threads that plan at once would race.
double besselI0(double x) {
    double sum = 1;
    double term = 1;
    for (int k = 1; term > 1e-17 * sum; ++k) {
        term *= x * x / (4.0 * k * k);
        sum += term;
    }
    return sum;
}

/// On Beatty's shape, for taps that are fitted as below. The ends are the factors of least error at an oversampling of
/// 1.2 and of 2, by a search for each width. They take up to a quarter off the error.
double betaFactor(std::size_t width, double oversampling) {
    constexpr std::array<std::array<double, 2>, maxKernelWidth - minKernelWidth + 1> ends{
        {{1.045, 1.015}, {1.035, 0.967}, {0.988, 0.978}, {0.992, 0.988}, {1.003, 0.99}, {0.998, 0.999}}};
    return std::lerp(ends[width - minKernelWidth][0], ends[width - minKernelWidth][1], (oversampling - 1.2) / 0.8);
}

/// Deapodisation s(f) is the inverse transform of a Kaiser-Bessel window (Beatty, Nishimura and Pauly 2005).
/// The taps u are then not that window's but the best for it (Fessler and Sutton 2003): for each offset they
/// minimise Σ_f |s(f) Σ_j u_j exp(2πi f d_j) - 1|² over the image's frequencies f, in cycles per cell.
class AxisKernel {
public:
    AxisKernel(std::size_t imageSize, std::size_t gridSize, std::size_t width)
        : width_(width), band_(0.5 * std::max(0.5, static_cast<double>(imageSize) / static_cast<double>(gridSize))),
          beta_(betaFactor(width, 0.5 / band_) * pi *
                std::sqrt(std::pow(static_cast<double>(width) * (1 - band_), 2) - 0.8)) {
        for (std::size_t i = 0; i < probes; ++i) {
            scale_[i] = deapodisation(frequency(i));
        }
        factorNormalMatrix();
    }

    [[nodiscard]] double deapodisation(double f) const {
        const double root = std::sqrt(beta_ * beta_ - std::pow(pi * static_cast<double>(width_) * f, 2));
        return root / std::sinh(root) * std::sinh(beta_) / beta_;
    }

    [[nodiscard]] Taps taps(double offset) const {
        Taps u{};
        for (std::size_t j = 0; j < width_; ++j) {
            for (std::size_t i = 0; i < probes; ++i) {
                u[j] += scale_[i] * std::cos(2 * pi * frequency(i) * tapDistance(width_, j, offset));
            }
            for (std::size_t k = 0; k < j; ++k) {
                u[j] -= cholesky_[j][k] * u[k];
            }
            u[j] /= cholesky_[j][j];
        }
        for (std::size_t j = width_; j-- > 0;) {
            for (std::size_t k = j + 1; k < width_; ++k) {
                u[j] -= cholesky_[k][j] * u[k];
            }
            u[j] /= cholesky_[j][j];
        }
        return u;
    }

    /// Over the axis's own voxels, at the offsets where it is largest.
    [[nodiscard]] AxisError error(std::size_t imageSize, std::size_t gridSize) const {
        const std::size_t count = std::min(imageSize, 2 * probes);
        constexpr std::size_t offsets = 5;
        // For each voxel: exp(-2πi f), the step from one offset to the next, and s(f) exp(2πi f d_0).
        std::vector<std::array<std::complex<double>, 3>> voxels(count);
        for (std::size_t i = 0; i < count; ++i) {
            const double f = voxelFrequency((2 * i + 1) * imageSize / (2 * count), imageSize, gridSize);
            voxels[i] = {std::polar(1.0, -2 * pi * f), std::polar(1.0, pi * f / (offsets - 1)),
                         std::polar(deapodisation(f), 2 * pi * f * tapDistance(width_, 0, 0))};
        }
        AxisError worst;
        for (std::size_t offset = 0; offset < offsets; ++offset) {
            const Taps u = taps(static_cast<double>(offset) / (offsets - 1));
            std::complex<double> sum;
            double squares = 0;
            for (auto& [phase, step, factor] : voxels) {
                std::complex<double> response;
                for (std::size_t j = width_; j-- > 0;) {
                    response = response * phase + u[j];
                }
                const std::complex<double> miss = response * factor - 1.0;
                sum += miss;
                squares += std::norm(miss);
                factor *= step;
            }
            worst = {std::max(worst.meanSquare, squares / static_cast<double>(count)),
                     std::max(worst.bias, std::abs(sum) / static_cast<double>(count))};
        }
        return worst;
    }

    /// How much deapodisation magnifies rounding in the grid: rms(s) / s(0), with s(0) = 1. Rounding spreads over
    /// the whole image, and at worst the signal is all in the middle.
    [[nodiscard]] double roundingGain() const {
        return std::sqrt(std::inner_product(scale_.begin(), scale_.end(), scale_.begin(), 0.0) / probes);
    }

    static double voxelFrequency(std::size_t voxel, std::size_t imageSize, std::size_t gridSize) {
        return fromCentre(voxel, imageSize) / static_cast<double>(gridSize);
    }

private:
    static constexpr std::size_t probes = 32;

    /// Half of the band is enough: the error is even in f.
    [[nodiscard]] double frequency(std::size_t probe) const {
        return band_ * (static_cast<double>(probe) + 0.5) / probes;
    }

    void factorNormalMatrix() {
        Taps toeplitz{};
        for (std::size_t lag = 0; lag < width_; ++lag) {
            for (std::size_t i = 0; i < probes; ++i) {
                toeplitz[lag] += scale_[i] * scale_[i] * std::cos(2 * pi * frequency(i) * static_cast<double>(lag));
            }
        }
        for (std::size_t j = 0; j < width_; ++j) {
            for (std::size_t k = 0; k <= j; ++k) {
                double entry = toeplitz[j - k];
                for (std::size_t i = 0; i < k; ++i) {
                    entry -= cholesky_[j][i] * cholesky_[k][i];
                }
                cholesky_[j][k] = j == k ? std::sqrt(entry) : entry / cholesky_[k][k];
            }
        }
    }

    std::size_t width_;
    double band_;
    double beta_;
    std::array<double, probes> scale_{};
    std::array<Taps, maxKernelWidth> cholesky_{};
};

} // namespace

AxisError errorOfAxis(const GridAxis& axis, std::size_t width) {
    const AxisKernel kernel(axis.imageSize, axis.gridSize, width);
    AxisError error = kernel.error(axis.imageSize, axis.gridSize);
    error.roundingGain = kernel.roundingGain();
    return error;
}

void fillAxis(GridAxis& axis, std::size_t width) {
    const AxisKernel kernel(axis.imageSize, axis.gridSize, width);
    fitPolynomials(axis, width, [&](double offset) { return kernel.taps(offset); });
    for (std::size_t voxel = 0; voxel < axis.imageSize; ++voxel) {
        const double scale = kernel.deapodisation(AxisKernel::voxelFrequency(voxel, axis.imageSize, axis.gridSize));
        axis.scale.push_back(static_cast<float>(scale / std::sqrt(axis.imageSize)));
    }
}

void fillWindow(GridAxis& axis, std::size_t width, double beta) {
    const auto window = [=](double offset) {
        Taps taps{};
        double sum = 0;
        for (std::size_t j = 0; j < width; ++j) {
            const double x = 2 * tapDistance(width, j, offset) / static_cast<double>(width);
            taps[j] = besselI0(beta * std::sqrt(1 - x * x));
            sum += taps[j];
        }
        std::ranges::for_each(taps, [sum](double& tap) { tap /= sum; });
        return taps;
    };
    fitPolynomials(axis, width, window);
}

} // namespace volute
