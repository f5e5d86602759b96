#pragma once

#include "core/base/names.hpp"

#include <optional>
#include <string>
#include <vector>

namespace volute {

/// An image holds its axes in this order, with the first fastest.
enum class AxisKind : std::uint8_t { Slice, Echo, Frame, Coil };
template <> inline constexpr std::array enumNames<AxisKind>{"slice", "echo", "frame", "coil"};

/// An axis beyond x, y and z.
struct Axis {
    AxisKind kind;
    std::size_t size = 1;
    /// One for each index, or none where they are not known.
    std::vector<double> coordinates;
    std::string unit;
    /// Whether the first index follows the last, as in a heartbeat.
    bool cyclic = false;

    /// Between neighbours. Nothing unless the coordinates rise in steps that are within a fifth of their mean.
    [[nodiscard]] std::optional<double> step() const;
};

/// The axes that number an image's volumes, with the first fastest. One that is absent counts as one of size 1.
class Axes : public std::vector<Axis> {
public:
    using vector::vector;

    [[nodiscard]] std::size_t volumes() const;
    [[nodiscard]] std::size_t sizeOf(AxisKind kind) const;
    /// A volume's index on one axis.
    [[nodiscard]] std::size_t along(AxisKind kind, std::size_t volume) const;
    /// The volume that has this number under the same axes in another order.
    [[nodiscard]] std::size_t volumeFrom(const Axes& reordered, std::size_t volume) const;
    /// Those that are longer than 1, with the kinds in this list first.
    [[nodiscard]] Axes arranged(std::initializer_list<AxisKind> first = {}) const;

    /// "2 slices, 1 echo, 5 frames"
    [[nodiscard]] std::vector<std::string> describeSizes() const;
    /// "slice 1, echo 0, frame 3"
    [[nodiscard]] std::string describe(std::size_t volume) const;
};

} // namespace volute
