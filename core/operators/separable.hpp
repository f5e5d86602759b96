#pragma once

#include "core/compute/operations.hpp"

#include <functional>

namespace volute {

/// A real matrix along each axis of a block, from one matrix size to another.
class SeparableMap {
public:
    /// Of an axis, a place on it in `to`, and one in `from`.
    using Entry = std::function<double(std::size_t axis, std::size_t row, std::size_t column)>;

    /// The backend must outlive this object.
    SeparableMap(Backend& backend, const Extent& from, const Extent& to, std::size_t lanes, const Entry& entry);

    /// Cubic interpolation from a matrix that spans `field` voxels of the other, about the same centre, and wraps
    /// round.
    static SeparableMap interpolation(Backend& backend, const Extent& from, const Extent& field, const Extent& to,
                                      std::size_t lanes);

    void apply(const Buffer<Complex>& in, Buffer<Complex>& out);
    Buffer<Complex> applied(const Buffer<Complex>& in);

private:
    struct Pass {
        AxisMatrix matrix;
        std::size_t stride;
    };

    Backend& backend_;
    std::size_t values_;
    std::vector<Pass> passes_;
    std::vector<Buffer<Complex>> between_;
};

} // namespace volute
