#pragma once

#include "core/base/memory.hpp"
#include "core/scan/geometry.hpp"

#include <span>

namespace volute {

struct Image {
    Extent matrix{1, 1, 1};
    std::size_t slices = 1;
    std::size_t echoes = 1;
    std::size_t frames = 1;
    Geometry geometry;
    /// x fastest, then y, z, slice, echo and frame. Axis i belongs to trajectory component i.
    Array<Complex> values;

    [[nodiscard]] std::size_t volumes() const { return slices * echoes * frames; }
    [[nodiscard]] std::span<const Complex> volume(std::size_t index) const {
        return std::span(values).subspan(index * volumeOf(matrix), volumeOf(matrix));
    }
    /// The magnitude to show as white: all but the brightest thousandth of the voxels are below it.
    [[nodiscard]] double displayWhite() const;
};

} // namespace volute
