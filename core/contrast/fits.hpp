#pragma once

#include "core/compute/linear_algebra.hpp"

#include <functional>
#include <span>

// Fits of one voxel. Its channels are its images or the coefficients of a basis, and a model's curves are brought into
// the same form before they are compared, so that neither a frame's length nor the basis's rank biases the result.
namespace volute {

struct VoxelFit {
    double value = 0;
    /// The part of the voxel's energy that the model explains.
    double quality = 0;
    /// False if the value is only the end of the range that is searched, or has no meaning.
    bool isSound = false;
    /// Of a recovery A - B · exp(-t / T1*): B / A.
    double depth = 0;
};

/// From a row for each time point to one for each channel.
using ToChannels = std::function<Matrix(const Matrix&)>;

/// Least squares for exp(-t / T) and perhaps a constant, by a search over T (variable projection).
class ExponentialFit {
public:
    ExponentialFit(std::span<const double> ms, bool hasConstant, const ToChannels& toChannels);

    /// The value is T in ms.
    VoxelFit operator()(std::span<const Wide> channels) const;

private:
    static constexpr std::size_t steps = 1025;

    [[nodiscard]] double timeAt(double step) const;

    double shortest_;
    double longest_;
    /// Of length 1, or zero.
    Array<Wide> constant_;
    double constantLength_ = 0;
    /// [step][channel]: of length 1, and at right angles to the constant.
    Matrix curves_;
    /// For each step, the curve's length before that, and its overlap with the constant.
    std::vector<std::pair<double, Wide>> parts_;
};

/// T1 from a recovery that was read from `delayMs` after a perfect inversion on; 0 if none explains it.
double correctedT1(const VoxelFit& recovery, double delayMs);

/// The atom that is nearest in direction.
class DictionaryMatch {
public:
    /// [channel][atom], and each atom's value.
    DictionaryMatch(const Matrix& atoms, std::vector<double> values);

    VoxelFit operator()(std::span<const Wide> channels) const;

private:
    static constexpr std::size_t block = 64;
    using Block = std::array<float, block>;

    /// [block of atoms][channel][real, imaginary]
    Array<Block> atoms_;
    std::vector<double> values_;
};

/// The frequency in Hz near `start` at which the phases of the echoes fall. Those that run opposite ways may differ by
/// a phase of their own.
VoxelFit fitFrequency(std::span<const Wide> echoes, std::span<const double> ms, bool isBipolar, double start);

} // namespace volute
