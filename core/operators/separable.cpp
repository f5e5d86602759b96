#include "core/operators/separable.hpp"

namespace volute {
namespace {

/// Keys 1981.
double cubicWeight(double distance) {
    if (distance >= 2) {
        return 0;
    }
    return distance < 1 ? (1.5 * distance - 2.5) * distance * distance + 1
                        : ((-0.5 * distance + 2.5) * distance - 4) * distance + 2;
}

} // namespace

// The pass over the most values runs along the last axis, where they lie in long rows.
SeparableMap::SeparableMap(Backend& backend, const Extent& from, const Extent& to, std::size_t lanes,
                           const Entry& entry)
    : backend_(backend), values_(volumeOf(to) * lanes) {
    const std::size_t axes = std::max(dimensionsOf(from), dimensionsOf(to));
    Extent reached = from;
    for (std::size_t pass = 0; pass < axes; ++pass) {
        const std::size_t axis = volumeOf(to) >= volumeOf(from) ? pass : axes - 1 - pass;
        Array<float> entries(to[axis] * from[axis]);
        for (std::size_t i = 0; i < entries.size(); ++i) {
            entries[i] = static_cast<float>(entry(axis, i / from[axis], i % from[axis]));
        }
        passes_.push_back(
            {{backend, entries, to[axis]}, lanes * (axis > 0 ? reached[0] : 1) * (axis > 1 ? reached[1] : 1)});
        reached[axis] = to[axis];
        if (pass + 1 < axes) {
            between_.push_back(backend.allocate<Complex>(volumeOf(reached) * lanes));
        }
    }
}

SeparableMap SeparableMap::interpolation(Backend& backend, const Extent& from, const Extent& field, const Extent& to,
                                         std::size_t lanes) {
    return {backend, from, to, lanes, [&](std::size_t axis, std::size_t row, std::size_t column) {
                const auto period = static_cast<double>(from[axis]);
                const double offset = fromCentre(row, to[axis]) * period / static_cast<double>(field[axis]) -
                                      fromCentre(column, from[axis]);
                double weight = 0;
                for (const double turns : {-2, -1, 0, 1, 2}) {
                    weight += cubicWeight(std::abs(offset + turns * period));
                }
                return weight;
            }};
}

void SeparableMap::apply(const Buffer<Complex>& in, Buffer<Complex>& out) {
    for (std::size_t pass = 0; pass < passes_.size(); ++pass) {
        passes_[pass].matrix.apply(backend_, pass == 0 ? in : between_[pass - 1], passes_[pass].stride,
                                   pass < between_.size() ? between_[pass] : out);
    }
}

Buffer<Complex> SeparableMap::applied(const Buffer<Complex>& in) {
    Buffer<Complex> out = backend_.allocate<Complex>(values_);
    apply(in, out);
    return out;
}

} // namespace volute
