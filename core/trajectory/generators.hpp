#pragma once

#include "core/base/names.hpp"
#include "core/data/scan.hpp"

namespace volute {

enum class Generator : std::uint8_t {
    Radial,
    Golden,
    TinyGolden,
    Spiral,
    StackOfStars,
    Koosh,
    Cartesian,
    GoldenStackOfStars,
    FullCircle,
    CentreOut,
    Phyllotaxis,
    NavigatedPhyllotaxis,
    GoldenMeans
};
template <>
inline constexpr std::array enumNames<Generator>{"radial",         "golden",     "tiny-golden", "spiral",
                                                 "stack-of-stars", "koosh",      "cartesian",   "golden-stack-of-stars",
                                                 "radial-360",     "centre-out", "phyllotaxis", "phyllotaxis-si",
                                                 "golden-means"};

constexpr bool makesStack(Generator generator) {
    return generator == Generator::StackOfStars || generator == Generator::GoldenStackOfStars;
}
constexpr bool makesVolume(Generator generator) {
    return generator == Generator::Koosh || generator >= Generator::Phyllotaxis;
}
constexpr bool makesSpokesInPlane(Generator generator) {
    return !makesVolume(generator) && generator != Generator::Spiral && generator != Generator::Cartesian;
}

struct GeneratorSettings {
    /// Between one spoke and the next, in place of the generator's own.
    std::optional<double> spokeDegrees;
    /// In place of the header's.
    std::optional<Extent> encodedMatrix;
    std::optional<SpokeRamp> ramp;
    /// Of a phyllotaxis.
    std::optional<std::size_t> interleaves;
};

/// Gives a scan its trajectory, in radians per encoded pixel, from its readouts' counters and its header. The
/// partition counter makes stacks of the 2D ones later. A spiral may shorten the readouts.
void generateTrajectory(Scan& scan, Generator generator, const GeneratorSettings& settings, Findings& findings);

} // namespace volute
