#include "core/io/raw/pulseq/sequence.hpp"

#include <set>

namespace volute::pulseq {
namespace {

void addAreas(std::span<const Corner> corners, double amplitude, double first, double step, std::size_t axis,
              std::span<Point> out) {
    const auto timeOf = [&](std::size_t index) { return first + step * static_cast<double>(index); };
    std::size_t index = 0;
    while (index < out.size() && timeOf(index) <= corners.front().seconds) {
        ++index;
    }
    auto next =
        index < out.size() ? std::ranges::lower_bound(corners, timeOf(index), {}, &Corner::seconds) : corners.end();
    for (; next != corners.end() && index < out.size(); ++next) {
        const Corner& from = *std::prev(next);
        const double span = next->seconds - from.seconds;
        const double bend = span > 0 ? (next->height - from.height) / span / 2 : 0;
        for (; index < out.size() && timeOf(index) <= next->seconds; ++index) {
            const double since = timeOf(index) - from.seconds;
            out[index][axis] += amplitude * (from.area + since * (from.height + since * bend));
        }
    }
    for (; index < out.size(); ++index) {
        out[index][axis] += amplitude * corners.back().area;
    }
}

} // namespace

std::vector<double> Sequence::numbers(const std::string& key) const {
    std::vector<double> found;
    for (const std::string& word : split(definitions.contains(key) ? definitions.at(key) : "", " \t")) {
        if (const auto value = parseReal(word)) {
            found.push_back(*value);
        } else if (!word.empty()) {
            return {};
        }
    }
    return found;
}

std::optional<Point> Sequence::fov() const {
    std::vector<double> sides = numbers("FOV");
    if (sides.size() == 1) {
        sides.resize(3, double{sides[0]});
    }
    if (sides.size() < 2 || sides.size() > 3 || std::ranges::min(sides) < 0 || std::ranges::max(sides) > 1e4 ||
        std::ranges::max(sides) < 1e-5) {
        return std::nullopt;
    }
    sides.resize(3);
    // No field of view reaches 2 m, and JEMRIS writes millimetres.
    return (std::ranges::max(sides) >= 2 ? 1e-3 : 1) * Point{sides[0], sides[1], sides[2]};
}

void Sequence::moments(const Block& block, double first, double step, const Point& base, std::span<Point> out) const {
    std::ranges::fill(out, block.rotation == 0 ? base : Point{});
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (const Gradient& gradient = gradients[block.gradients[axis]]; gradient.count > 0) {
            addAreas(std::span(corners).subspan(gradient.first, gradient.count), gradient.amplitude,
                     first - gradient.delay, step, axis, out);
        }
    }
    if (block.rotation != 0) {
        std::ranges::for_each(out, [&](Point& k) { k = base + fromComponents(rotations[block.rotation], k); });
    }
}

std::array<GradientPeak, 2> gradientPeaksOf(const Sequence& sequence) {
    std::array<GradientPeak, 2> peaks;
    std::set<std::pair<std::array<std::uint32_t, 3>, std::uint32_t>> seen;
    for (std::size_t index = 0; index < sequence.blocks.size(); ++index) {
        const Block& block = sequence.blocks[index];
        if (!seen.emplace(block.gradients, block.rotation).second) {
            continue;
        }
        std::set<double> times;
        for (const std::uint32_t id : block.gradients) {
            const Gradient& gradient = sequence.gradients[id];
            std::ranges::for_each(std::span(sequence.corners).subspan(gradient.first, gradient.count),
                                  [&](const Corner& corner) { times.insert(gradient.delay + corner.seconds); });
        }
        // Between two corners each axis is a straight line, which the areas of the two halves give.
        for (double start = times.empty() ? 0 : *times.begin(); const double end : times) {
            if (const double half = (end - start) / 2; half > 1e-8) {
                std::array<Point, 3> areas;
                sequence.moments(block, start, half, {}, areas);
                const Point mean = (0.5 / half) * (areas[2] - areas[0]);
                const Point slew = (1 / (half * half)) * (areas[2] - 2 * areas[1] + areas[0]);
                for (std::size_t axis = 0; axis < 3; ++axis) {
                    peaks[0] = std::ranges::max(peaks[0],
                                                GradientPeak{std::abs(mean[axis]) + half * std::abs(slew[axis]), index},
                                                {}, &GradientPeak::value);
                    peaks[1] =
                        std::ranges::max(peaks[1], GradientPeak{std::abs(slew[axis]), index}, {}, &GradientPeak::value);
                }
            }
            start = end;
        }
    }
    return peaks;
}

} // namespace volute::pulseq
