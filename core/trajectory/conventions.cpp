#include "core/trajectory/conventions.hpp"

namespace volute {

void swapAxes(std::span<Point> points, const AxisMap& map) {
    if (map.source == AxisMap{}.source) {
        return;
    }
    for (Point& k : points) {
        k = {k[map.source[0]], k[map.source[1]], k[map.source[2]]};
    }
}

void flipAxes(std::span<Point> points, const AxisMap& map, TransformSign sign) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (map.flipped[axis] != (sign == TransformSign::Plus)) {
            std::ranges::for_each(points, [axis](Point& k) { k[axis] = -k[axis]; });
        }
    }
}

Point shiftInPixels(const Pose& pose, const FovShift& shift, const Point& pixelMm) {
    Point pixels{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const double mm = shift.toPosition ? dot(pose.position, pose.directions[axis]) : shift.mm[axis];
        pixels[axis] = pixelMm[axis] > 0 ? mm / pixelMm[axis] : 0;
    }
    return pixels;
}

std::function<double(std::size_t)> shiftingPhase(const Scan& scan, std::span<const Point> points, const FovShift& shift,
                                                 const Point& pixelMm) {
    if (shift.toPosition && !std::ranges::all_of(scan.readouts, &Pose::isValid, &Readout::pose)) {
        throw refusal(text("[[fov-shift position]] needs the scan's position and directions, and it has none"),
                      "Give the shift in millimetres, as [[fov-shift X:Y]] or X:Y:Z.");
    }
    return [&scan, points, shift, pixelMm](std::size_t position) {
        return dot(points[position], shiftInPixels(scan.readoutAt(position).pose, shift, pixelMm));
    };
}

} // namespace volute
