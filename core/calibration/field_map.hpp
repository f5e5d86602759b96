#pragma once

#include "core/base/memory.hpp"
#include "core/base/types.hpp"

#include <span>

// Field maps in Hz from a scan's own images. A voxel at f has the phase -2π f t. Each map is smooth, and goes on beyond
// the object with the values near it, so that noise does not widen its range.
namespace volute {

/// Two echoes of one slice or volume.
struct EchoPair {
    double seconds; ///< from the first to the second
    /// Σ second · conj(first) over the coils.
    Array<Complex> product;
    /// Their readouts run opposite ways, so their phase is good only for telling whole turns apart.
    bool isRough = false;
};

/// The pair that is closest in time is unwrapped from its strongest voxels on. The others refine it, and decide between
/// whole turns if they are spaced unevenly; else each part of the object keeps its mean nearest to 0.
Array<float> fieldFromEchoes(std::span<const EchoPair> pairs, const Extent& matrix);

/// Finds, round each voxel, the frequency at which the image is sharpest (compare Man, Pauly and Macovski 1997).
class Autofocus {
public:
    /// Over a readout, either way.
    static constexpr int mostTurns = 3;

    /// For readouts of this length.
    Autofocus(const Extent& matrix, double seconds);

    [[nodiscard]] const std::vector<double>& frequencies() const { return frequencies_; }
    /// Takes the image that is made at each of those in turn, as the power over the coils.
    void add(std::span<const float> power);
    [[nodiscard]] Array<float> fieldMap() const;

private:
    Extent matrix_;
    /// Sharpness is kept on a coarser grid, whose cells have this side.
    std::size_t cell_;
    Extent coarse_{};
    std::vector<double> frequencies_;
    std::vector<Array<float>> sharpness_;
};

} // namespace volute
