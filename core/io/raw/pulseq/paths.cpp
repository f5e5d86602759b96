#include "core/io/raw/pulseq/paths.hpp"

#include <numeric>

namespace volute::pulseq {
namespace {

constexpr std::size_t mostPlanes = 1024;

Path pathThrough(std::span<const Point> points, double dwell) {
    Path path{.first = points.front(), .last = points.back()};
    Point least = points.front();
    Point most = least;
    std::pair<double, std::size_t> inner(dot(least, least), 0);
    std::pair<double, std::size_t> outer = inner;
    for (std::size_t i = 1; i < points.size(); ++i) {
        const Point& k = points[i];
        const double squared = dot(k, k);
        inner = squared < inner.first ? std::pair(squared, i) : inner;
        outer = squared > outer.first ? std::pair(squared, i) : outer;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            least[axis] = std::min(least[axis], k[axis]);
            most[axis] = std::max(most[axis], k[axis]);
        }
    }
    path.width = most - least;
    path.farthest = points[outer.second];
    path.nearest = points[inner.second];
    path.nearestSeconds = dwell * static_cast<double>(inner.second);
    for (std::size_t i = std::max<std::size_t>(inner.second, 1) - 1; i <= inner.second && i + 1 < points.size(); ++i) {
        const Point step = points[i + 1] - points[i];
        if (const double part = -dot(points[i], step) / (dot(step, step) + 1e-300); part > 0 && part < 1) {
            path.nearest = points[i] + part * step;
            path.nearestSeconds = dwell * (static_cast<double>(i) + part);
        }
    }
    return path;
}

std::size_t largestComponent(const Point& vector) {
    return static_cast<std::size_t>(std::ranges::max_element(vector, {}, [](double part) { return std::abs(part); }) -
                                    vector.begin());
}

/// Its x and y are the two other axes in their order, turned into the plane. A tilted one has come from the axis on
/// which the field of view is thin, if there is one.
Directions axesAcross(const Point& normal, const Point& fov) {
    if (normal == unitDirections[2]) {
        return unitDirections;
    }
    const auto thinnest = static_cast<std::size_t>(std::ranges::min_element(fov) - fov.begin());
    const bool isThin = fov[thinnest] < 0.2 * std::ranges::max(fov) && std::abs(normal[thinnest]) > 0.02;
    const std::size_t across = isThin ? thinnest : largestComponent(normal);
    const Point x = orthonormal(normal, unitDirections[across == 0 ? 1 : 0]).second;
    return {x, std::copysign(1, across == 1 ? -normal[across] : normal[across]) * cross(normal, x), normal};
}

/// Where all readouts of a plane are parallel lines, its nearest axis turns to lie along them.
void alignWithLines(Planes& planes, const Array<Path>& paths, const std::vector<std::size_t>& used) {
    // Four times the angle is the same for all four ways along a grid.
    std::vector<std::pair<std::complex<double>, double>> sums(planes.all.size());
    for (const std::size_t index : used) {
        const Directions& axes = planes.all[planes.ofEvent[index]].axes;
        const Point way = paths[index].last - paths[index].first;
        const bool isStraight = length(cross(way, paths[index].nearest - paths[index].first)) < 1e-3 * dot(way, way);
        sums[planes.ofEvent[index]].first +=
            std::polar(isStraight ? 1.0 : 0.0, 4 * std::atan2(dot(way, axes[1]), dot(way, axes[0])));
        sums[planes.ofEvent[index]].second += 1;
    }
    for (std::size_t plane = 0; plane < sums.size(); ++plane) {
        const auto [sum, count] = sums[plane];
        if (const double angle = std::arg(sum) / 4;
            count >= 8 && std::abs(sum) > 0.9999 * count && std::abs(angle) > 0.01) {
            const auto [x, y, z] = planes.all[plane].axes;
            planes.all[plane].axes = {std::cos(angle) * x + std::sin(angle) * y,
                                      std::cos(angle) * y - std::sin(angle) * x, z};
        }
    }
}

/// The least and the most of k along a direction.
struct Reach {
    double least = std::numeric_limits<double>::infinity();
    double most = -least;

    void add(const Path& path, const Point& direction) {
        for (const Point& k : {path.first, path.last, path.nearest, path.farthest}) {
            least = std::min(least, dot(k, direction));
            most = std::max(most, dot(k, direction));
        }
    }
    [[nodiscard]] double width() const { return most - least; }
};

/// Groups the events by their pulses. Nothing if that gives too many planes.
std::optional<Planes> planesByPulses(const Playback& playback, const std::vector<std::size_t>& used,
                                     const Point& flattest) {
    Planes planes{.ofEvent = std::vector<std::uint32_t>(playback.events.size())};
    for (const std::size_t index : used) {
        const Event& event = playback.events[index];
        const Point gradient = selectingGradient(playback, event);
        const double hertz =
            event.shot == Event::noShot ? 0 : playback.sequence.pulses[playback.tips[event.shot].pulse].hertz;
        const bool selects = gradient != Point{};
        const Point normal = selects ? normalAlong(gradient) : flattest;
        const Point offset = selects ? hertz / dot(gradient, gradient) * gradient : Point{};
        const auto found = std::ranges::find_if(planes.all, [&](const Plane& plane) {
            return dot(plane.axes[2], normal) > 1 - 1e-6 && distance(plane.offset, offset) < 1e-5 &&
                   std::abs(plane.hertz - (selects ? 0 : hertz)) < 1;
        });
        planes.ofEvent[index] = static_cast<std::uint32_t>(found - planes.all.begin());
        if (found == planes.all.end()) {
            if (planes.all.size() == mostPlanes) {
                return std::nullopt;
            }
            planes.all.push_back(
                {axesAcross(normal, playback.sequence.fov().value_or(Point{})), offset, selects ? 0 : hertz});
        }
    }
    return planes;
}

void sortPlanes(Planes& planes) {
    std::vector<std::uint32_t> order(planes.all.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t index) {
        const Plane& plane = planes.all[index];
        const auto isParallel = [&](const Plane& other) { return dot(other.axes[2], plane.axes[2]) > 1 - 1e-6; };
        return std::tuple(std::ranges::find_if(planes.all, isParallel), dot(plane.offset, plane.axes[2]), plane.hertz);
    });
    std::vector<std::uint32_t> ranks(order.size());
    for (std::uint32_t rank = 0; rank < order.size(); ++rank) {
        ranks[order[rank]] = rank;
    }
    planes.all = mapped<std::vector<Plane>>(order, [&](std::uint32_t index) { return planes.all[index]; });
    std::ranges::for_each(planes.ofEvent, [&](std::uint32_t& plane) { plane = ranks[plane]; });
}

} // namespace

Array<Path> pathsOf(const Playback& playback) {
    Array<Point> points;
    return mapped<Array<Path>>(playback.events, [&](const Event& event) {
        const Adc& adc = playback.adcOf(event);
        if (adc.samples > points.capacity()) {
            requireMemory(static_cast<double>(adc.samples) * sizeof(Point),
                          playback.sequence.path + ": its trajectory");
        }
        points.resize(adc.samples);
        playback.pointsOf(event, points);
        return pathThrough(points, adc.dwell);
    });
}

Point selectingGradient(const Playback& playback, const Event& event) {
    constexpr double weakest = 10;
    return event.shot != Event::noShot && length(playback.tips[event.shot].gradient) > weakest
               ? playback.tips[event.shot].gradient
               : Point{};
}

Point normalAlong(const Point& gradient) {
    const std::size_t axis = largestComponent(gradient);
    const Point normal = std::copysign(1 / length(gradient), gradient[axis]) * gradient;
    return normal[axis] > 1 - 1e-9 ? unitDirections[axis] : normal;
}

Planes planesOf(const Playback& playback, const Array<Path>& paths, const std::vector<std::size_t>& used) {
    std::array<Reach, 3> reaches;
    Point widths{};
    double kMax = 0;
    for (const std::size_t index : used) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            reaches[axis].add(paths[index], unitDirections[axis]);
            widths[axis] = std::max({widths[axis], reaches[axis].width(), paths[index].width[axis]});
        }
        kMax = std::max(kMax, length(paths[index].farthest));
    }
    // Where several axes are flat, z is the one to leave.
    const auto flattest = static_cast<std::size_t>(
        widths[2] <= std::ranges::min(widths) + 1e-3 * kMax ? 2 : std::ranges::min_element(widths) - widths.begin());
    const Planes single{true, {Plane()}, std::vector<std::uint32_t>(paths.size())};
    Planes planes = planesByPulses(playback, used, unitDirections[flattest]).value_or(single);

    // Rephasing is never exact, and a second partition lies a whole cell away.
    const Point fov = playback.sequence.fov().value_or(Point{});
    std::vector<Reach> across(planes.all.size());
    for (const std::size_t index : used) {
        const Point& normal = planes.all[planes.ofEvent[index]].axes[2];
        Reach& reach = across[planes.ofEvent[index]];
        reach.add(paths[index], normal);
        const double thickness = fov[largestComponent(normal)];
        const double width =
            std::max(reach.width(), std::ranges::max(normal) > 1 - 1e-9 ? dot(paths[index].width, normal) : 0);
        planes.isVolume =
            planes.isVolume || width > std::max(0.004 * kMax, thickness > 0 ? 0.5 / thickness : 0.02 * kMax);
    }
    if (planes.isVolume) {
        // A gradient that turns from pulse to pulse, as in ZTE, selects no slabs.
        const auto isTurned = [&](const Plane& plane) { return dot(plane.axes[2], planes.all[0].axes[2]) < 1 - 1e-6; };
        planes = std::ranges::any_of(planes.all, isTurned) ? single : planes;
    }
    sortPlanes(planes);
    alignWithLines(planes, paths, used);
    std::ranges::for_each(planes.all,
                          [&](Plane& plane) { plane.axes = planes.isVolume ? unitDirections : plane.axes; });
    return planes;
}

} // namespace volute::pulseq
