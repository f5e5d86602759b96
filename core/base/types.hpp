#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <numbers>

namespace volute {

using Complex = std::complex<float>;
/// A position in k-space or in the patient. Two-dimensional points keep 0 in the last component.
struct Point : std::array<double, 3> {};

constexpr Point operator+(const Point& a, const Point& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }
constexpr Point operator-(const Point& a, const Point& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
constexpr Point operator-(const Point& a) { return Point{} - a; }
constexpr Point operator*(double factor, const Point& a) { return {factor * a[0], factor * a[1], factor * a[2]}; }
/// Axis by axis.
constexpr Point operator*(const Point& a, const Point& b) { return {a[0] * b[0], a[1] * b[1], a[2] * b[2]}; }
/// For what is written to a file, where -0 would show.
constexpr Point withoutNegativeZero(const Point& a) { return Point{} + a; }

/// Sizes along x, y and z. Two-dimensional extents keep 1 in the last component.
using Extent = std::array<std::size_t, 3>;

inline constexpr double pi = std::numbers::pi;

constexpr std::size_t volumeOf(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }
constexpr std::size_t dimensionsOf(const Extent& extent) { return extent[2] > 1 ? 3 : 2; }
constexpr std::size_t divideUp(std::size_t value, std::size_t divisor) { return (value + divisor - 1) / divisor; }
/// Of an array [frame][z][y][x][lane]. A list of samples runs along x.
struct Shape {
    Extent matrix{1, 1, 1};
    std::size_t frames = 1;
    std::size_t lanes = 1;

    [[nodiscard]] std::size_t values() const { return volumeOf(matrix) * frames * lanes; }
};

constexpr double dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

constexpr Point cross(const Point& a, const Point& b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// In an array with x fastest.
constexpr std::size_t indexIn(const Extent& size, const Extent& place) {
    return (place[2] * size[1] + place[1]) * size[0] + place[0];
}
constexpr Extent placeIn(const Extent& size, std::size_t index) {
    return {index % size[0], index / size[0] % size[1], index / size[0] / size[1]};
}
/// n - floor(N/2)
constexpr double fromCentre(std::size_t index, std::size_t side) {
    const std::size_t centre = side / 2;
    return static_cast<double>(index) - static_cast<double>(centre);
}
constexpr Point fromCentre(std::size_t index, const Extent& size) {
    const Extent place = placeIn(size, index);
    return {fromCentre(place[0], size[0]), fromCentre(place[1], size[1]), fromCentre(place[2], size[2])};
}

/// map(item) for each item.
template <class Result, class Items, class Map> Result mapped(const Items& items, const Map& map) {
    Result result(std::size(items));
    std::ranges::transform(items, result.begin(), map);
    return result;
}

/// For inner loops: the standard's operators spend most of their time on infinities.
constexpr Complex plainProduct(Complex a, Complex b) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}
constexpr double squaredMagnitude(Complex a) { return double{a.real()} * a.real() + double{a.imag()} * a.imag(); }

inline double length(const Point& p) { return std::sqrt(dot(p, p)); }
inline double distance(const Point& a, const Point& b) { return length(a - b); }
inline bool isFinite(const Point& p) { return std::isfinite(p[0]) && std::isfinite(p[1]) && std::isfinite(p[2]); }
inline bool isFinite(Complex value) { return std::isfinite(value.real()) && std::isfinite(value.imag()); }

} // namespace volute
