#include "core/io/raw/philips/lines.hpp"

#include "core/data/limits.hpp"

#include <utility>

namespace volute::philips {
namespace {

std::string upperAxis(std::size_t axis, const char* rest) { return std::string(1, "XYZ"[axis]) + rest; }

} // namespace

Lines::Lines(const Settings& list, std::int64_t mix, const std::string& path)
    : list_(list), mix_(mix), dimensions_(list.number("number_of_encoding_dimensions", 2, {mix}) > 2 ? 3 : 2) {
    for (std::size_t axis = 0; axis < dimensions_; ++axis) {
        const double resolution = list.number(upperAxis(axis, "-resolution"), 0, {mix});
        const std::string range = upperAxis(axis, "_range");
        lengths_[axis] =
            std::round(resolution * list.number("k" + lowercase(upperAxis(axis, "_oversample_factor")), 1, {mix}));
        // Parallel imaging is listed as a factor under 1: the lines of a smaller field of view, which lie further
        // apart.
        if (axis > 0 && lengths_[axis] >= 1 && lengths_[axis] < resolution) {
            spacing_[axis] = resolution / std::exchange(lengths_[axis], resolution);
        }
        shown_[axis] =
            list.has(range) ? std::abs(list.number(range, 0, {mix}, 1) - list.number(range, 0, {mix})) + 1 : resolution;
    }
    if (!limits::matrixFrom(lengths_) || !limits::matrixFrom(shown_)) {
        throw refusal(path + ": its resolutions and oversampling factors make no valid matrix",
                      "Copy or export the file again.");
    }
}

void Lines::describe(Scan& scan) const {
    scan.encoded.matrix = limits::matrixFrom(lengths_);
    scan.intended.matrix = limits::matrixFrom(shown_);
    std::ranges::transform(lengths_, shown_, scan.encoding.oversampling.begin(), std::divides{});
    scan.encoding.type = "cartesian";
}

Lines::Line Lines::lineOf(std::int64_t echo, std::int64_t location, std::int64_t ky, std::int64_t kz) {
    const auto [entry, isNew] = views_.try_emplace({echo, location});
    View& view = entry->second;
    for (std::size_t axis = 0; axis < dimensions_ && isNew; ++axis) {
        const std::string range = upperAxis(axis, "_range");
        const double middle = std::floor(shown_[axis] / 2);
        const double start = list_.number(range, -middle, {mix_, echo, location});
        view.directions[axis] = list_.number(range, start, {mix_, echo, location}, 1) < start ? -1 : 1;
        view.centre[axis] = (start + view.directions[axis] * middle) / lengths_[axis];
        view.firstKx = list_.number("kx_range", -std::floor(lengths_[0] / 2), {mix_, echo});
    }
    const Point k = spacing_ * Point{view.firstKx, static_cast<double>(ky), static_cast<double>(kz)};
    return {k * view.directions, view.directions[0], dot(k, view.centre), view.centre[0]};
}

} // namespace volute::philips
