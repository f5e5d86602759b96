#include "core/scan/conventions.hpp"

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

void shiftFov(const Scan& scan, std::span<const Point> points, const FovShift& shift, const Point& pixelMm,
              ScreenedSamples& samples) {
    for (const Readout& readout : scan.readouts) {
        if (shift.toPosition && !readout.pose.isValid()) {
            throw refusal("--fov-shift position needs the scan's position and directions, and it has none",
                          "Give the shift in millimetres, as --fov-shift X:Y or X:Y:Z.");
        }
        Point pixels{};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const double mm =
                shift.toPosition ? dot(readout.pose.position, readout.pose.directions[axis]) : shift.mm[axis];
            pixels[axis] = pixelMm[axis] > 0 ? mm / pixelMm[axis] : 0;
        }
        for (std::size_t i = readout.first; i < readout.first + readout.samples; ++i) {
            const double phase = dot(points[i], pixels);
            const std::complex<double> turn = std::polar(1.0, std::isfinite(phase) ? phase : 0);
            for (std::size_t coil = 0; coil < samples.coils; ++coil) {
                Complex& value = samples.values[coil * points.size() + i];
                value = Complex(std::complex<double>(value) * turn);
            }
        }
    }
}

} // namespace volute
