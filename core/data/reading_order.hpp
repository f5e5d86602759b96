#pragma once

#include "core/data/geometry.hpp"

namespace volute {

/// The swap and flips that show a plane as a radiologist reads it. Axial: the patient's left to the right, the back
/// below. Coronal: the left to the right, the feet below. Sagittal: the back to the right, the feet below.
/// Side 0 runs along a row, and side 1 down a column.
class ReadingOrder {
public:
    /// A pose that is not valid leaves the plane as it is.
    ReadingOrder(const Extent& matrix, const Pose& pose);

    /// The image's axis that runs along this side.
    [[nodiscard]] std::size_t axis(std::size_t side) const { return swapped_ ? 1 - side : side; }
    [[nodiscard]] std::size_t size(std::size_t side) const { return matrix_[axis(side)]; }
    [[nodiscard]] Point direction(const Pose& pose, std::size_t side) const;
    /// The image's x and y that are shown at a pixel.
    [[nodiscard]] std::array<std::size_t, 2> source(std::size_t column, std::size_t row) const;

private:
    Extent matrix_;
    bool swapped_ = false;
    std::array<bool, 2> flipped_{};
};

} // namespace volute
