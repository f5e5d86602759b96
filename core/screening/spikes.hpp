#pragma once

#include "core/data/sample_store.hpp"

#include <mutex>

namespace volute {

/// The size of a value's larger part; 0 if it is not finite.
inline float largerPart(Complex value) {
    return isFinite(value) ? std::max(std::abs(value.real()), std::abs(value.imag())) : 0;
}

/// A scan's points with the matrix that they belong to.
struct CellMeasure {
    std::span<const Point> points;
    Extent matrix;

    [[nodiscard]] Point inCells(std::size_t position) const {
        const auto along = [&](std::size_t axis) {
            return points[position][axis] * static_cast<double>(matrix[axis]) / (2 * pi);
        };
        return {along(0), along(1), along(2)};
    }
    [[nodiscard]] double radiusOf(std::size_t position) const { return length(inCells(position)); }
};

/// A spike is a burst of up to four samples that stands far above all that an object could explain it by: its
/// neighbours in the readout, the same place in the readouts next to it, the signal at its distance from the centre,
/// and the samples round it and its mirror image in k-space. The tests are in the order of their cost.
class SpikeFinder {
public:
    SpikeFinder(const SamplePiece& piece, const CellMeasure& cells) : piece_(piece), cells_(cells) {}

    /// Rising places within the piece. `groupSizes` are the coil's, and finite. Coils may be looked at side by side.
    std::vector<std::size_t> find(std::size_t coil, std::span<const float> groupSizes);

private:
    [[nodiscard]] bool topsItsRun(std::span<const Complex> values, std::size_t run, std::size_t place) const;
    [[nodiscard]] bool topsNearbyRuns(std::span<const Complex> values, std::size_t run, std::size_t place) const;
    bool topsItsRadius(std::span<const Complex> values, std::size_t place);
    bool topsItsSurroundings(std::span<const Complex> values, std::size_t place);
    [[nodiscard]] std::size_t startOf(std::size_t run) const { return piece_.runStart[run] - piece_.first(); }

    SamplePiece piece_;
    CellMeasure cells_;
    std::once_flag drawn_;
    /// Places drawn at random, with their radii, from the centre outwards.
    std::vector<std::pair<double, std::size_t>> draws_;
    std::once_flag sorted_;
    /// All places, by their x.
    Array<std::pair<float, std::uint32_t>> byX_;
};

} // namespace volute
