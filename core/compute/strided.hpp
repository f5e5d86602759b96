#pragma once

#include "core/compute/buffer.hpp"

namespace volute {

/// Images or lists of samples in a caller's own layout. The value at (x, y, z) of lane l lies at
/// x · strides[0] + y · strides[1] + z · strides[2] + l · laneStride. A list runs along x.
template <class T> struct Strided {
    BufferView<T> values;
    Extent size;
    Extent strides;
    std::size_t lanes;
    std::size_t laneStride;

    /// [z][y][x][lane]
    static Strided ofBlock(BufferView<T> block, const Extent& size, std::size_t lanes) {
        return {block, size, {lanes, lanes * size[0], lanes * size[0] * size[1]}, lanes, 1};
    }

    /// [lane][value]
    static Strided ofLists(BufferView<T> lists, std::size_t lanes) {
        const std::size_t count = lists.size() / lanes;
        return {lists, {count, 1, 1}, {1, count, count}, lanes, count};
    }

    /// Whether it is laid out as a block of so many lanes.
    [[nodiscard]] bool isBlock(std::size_t blockLanes) const {
        bool same = lanes == blockLanes && (lanes == 1 || laneStride == 1);
        for (std::size_t axis = 0, stride = lanes; axis < size.size(); stride *= size[axis++]) {
            same = same && (size[axis] == 1 || strides[axis] == stride);
        }
        return same;
    }
    [[nodiscard]] BufferView<T> asBlock() const { return values.subview(0, volumeOf(size) * lanes); }

    /// The lanes from `first` on, and no more than `most`.
    [[nodiscard]] Strided some(std::size_t first, std::size_t most) const {
        return {values.subview(first * laneStride, values.size() - first * laneStride), size, strides,
                std::min(most, lanes - first), laneStride};
    }

    /// From the first value to the last.
    [[nodiscard]] std::size_t span() const {
        return (size[0] - 1) * strides[0] + (size[1] - 1) * strides[1] + (size[2] - 1) * strides[2] +
               (lanes - 1) * laneStride + 1;
    }

    /// Kernels call this first, so that a wrong array is an exception and never a stray write.
    void require(const Extent& wanted, std::size_t mostLanes) const {
        if (size != wanted || lanes == 0 || lanes > mostLanes || span() > values.size()) {
            throw std::length_error("an array does not have the shape that is needed");
        }
    }
};

using StridedInput = Strided<const Complex>;
using StridedOutput = Strided<Complex>;

} // namespace volute
