#pragma once

#include "core/base/names.hpp"

#include <optional>
#include <string>
#include <vector>

namespace volute {

/// An image holds the first four in this order, with the first fastest. The last two exist only in `Axes::expanded`.
enum class AxisKind : std::uint8_t { Slice, Echo, Frame, Coil, Heart, Breathing };
template <> inline constexpr std::array enumNames<AxisKind>{"slice", "echo", "frame", "coil", "heart", "breathing"};

/// `Phase` is the file's counter of that name, where nothing says that it counts through a heartbeat.
enum class TimeKind : std::uint8_t { Time, Phase, Heart, Breathing, Echo };
template <> inline constexpr std::array enumNames<TimeKind>{"time", "phase", "heart", "breathing", "echo"};

/// One of the ways in which the frames of a series follow each other.
struct TimeAxis {
    TimeKind kind = TimeKind::Time;
    std::size_t size = 1;
    /// For each frame, the one that follows it. A frame that has none names itself.
    std::vector<std::uint32_t> next;
    /// Gating made it. Such axes run fastest, the heart first, and exports keep them apart.
    bool isGated = false;
    /// Of a whole heartbeat, or 0.
    double beatSeconds = 0;
    /// The part of a beat by which the bins are later than if they parted it from its trigger on.
    double beatShift = 0;

    /// For an axis that has this stride among so many frames. The heart's last frame is followed by its first.
    static TimeAxis regular(TimeKind kind, std::size_t size, std::size_t stride, std::size_t frames);
    /// The same links, when each frame becomes `faster` frames and the series is there `slower` times.
    [[nodiscard]] TimeAxis within(std::size_t faster, std::size_t slower) const;
};

/// An axis beyond x, y and z.
struct Axis {
    AxisKind kind;
    std::size_t size = 1;
    /// One for each index, or none where they are not known.
    std::vector<double> coordinates;
    std::string unit;
    /// Whether the first index follows the last, as in a heartbeat.
    bool cyclic = false;
    /// Of the frame axis. None of them leads from one set to another.
    std::vector<TimeAxis> times;

    /// Between neighbours. Nothing unless the coordinates rise in steps that are within a fifth of their mean.
    [[nodiscard]] std::optional<double> step() const;
};

/// The axes that number an image's volumes, with the first fastest. One that is absent counts as one of size 1.
class Axes : public std::vector<Axis> {
public:
    using vector::vector;

    [[nodiscard]] std::size_t volumes() const;
    [[nodiscard]] std::size_t sizeOf(AxisKind kind) const;
    /// One of size 1 if it is absent.
    [[nodiscard]] Axis named(AxisKind kind) const;
    /// A volume's index on one axis.
    [[nodiscard]] std::size_t along(AxisKind kind, std::size_t volume) const;
    /// The volume that has this number under the same axes in another order.
    [[nodiscard]] std::size_t volumeFrom(const Axes& reordered, std::size_t volume) const;
    /// Those that are longer than 1, with the kinds in this list first.
    [[nodiscard]] Axes arranged(std::initializer_list<AxisKind> first = {}) const;

    /// With the gated axes apart from the frames. The volumes keep their numbers.
    [[nodiscard]] Axes expanded() const;

    /// "2 slices, 1 echo, 5 frames"
    [[nodiscard]] std::vector<std::string> describeSizes() const;
    /// "slice 1, echo 0, frame 3"
    [[nodiscard]] std::string describe(std::size_t volume) const;
};

} // namespace volute
