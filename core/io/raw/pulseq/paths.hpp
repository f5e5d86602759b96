#pragma once

#include "core/io/raw/pulseq/playback.hpp"

// Where the ADC events of a sequence lie in k-space, and in which slices.
namespace volute::pulseq {

/// Enough of an event's samples to compare it with others.
struct Path {
    Point first;
    Point last;
    /// Where it comes nearest to the centre, between its samples, and the time from its first sample to there.
    Point nearest;
    double nearestSeconds = 0;
    Point farthest;
    /// From its least to its largest coordinates.
    Point width;
};
Array<Path> pathsOf(const Playback& playback);

/// A slice or slab, on the sequence's axes.
struct Plane {
    /// Of its image.
    Directions axes = unitDirections;
    /// In metres, from the RF frequency and the gradient that plays with it.
    Point offset;
    /// Of a pulse without a gradient.
    double hertz = 0;
};

struct Planes {
    bool isVolume = false;
    /// In the order of their axes, and then along their normal.
    std::vector<Plane> all;
    /// For each event; 0 for those that are not used.
    std::vector<std::uint32_t> ofEvent;
};
Planes planesOf(const Playback& playback, const Array<Path>& paths, const std::vector<std::size_t>& used);

/// The gradient that selects an event's slice; 0 if there is none.
Point selectingGradient(const Playback& playback, const Event& event);
/// Its direction, with the largest component positive.
Point normalAlong(const Point& gradient);

} // namespace volute::pulseq
