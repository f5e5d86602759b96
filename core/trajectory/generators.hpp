#pragma once

#include "core/base/names.hpp"
#include "core/data/scan.hpp"

namespace volute {

enum class Generator : std::uint8_t { Radial, Golden, TinyGolden, Spiral, StackOfStars, Koosh, Cartesian };
template <>
inline constexpr std::array enumNames<Generator>{"radial",         "golden", "tiny-golden", "spiral",
                                                 "stack-of-stars", "koosh",  "cartesian"};

struct GeneratorSettings {
    /// Between one spoke and the next, in place of the generator's own.
    std::optional<double> spokeDegrees;
    /// In place of the header's.
    std::optional<Extent> encodedMatrix;
};

/// Gives a scan its trajectory, in radians per encoded pixel, from its readouts' counters and its header. All but
/// Koosh are 2D: the partition counter makes stacks of them later. A spiral may shorten the readouts.
void generateTrajectory(Scan& scan, Generator generator, const GeneratorSettings& settings, Findings& findings);

} // namespace volute
