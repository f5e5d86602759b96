#pragma once

#include "core/data/scan.hpp"
#include <ranges>

namespace volute {

/// What the checks made of one position in k-space.
enum class PointState : std::uint8_t {
    Good,
    KeptSpike,
    Moved, ///< out of range, and brought into it by the policy
    // The rest are left out, of all coils.
    OutOfRange,
    BadCoordinate, ///< not finite
    BadSample,     ///< some coil's value is not finite
    Spike,
    Empty,    ///< in a readout of zeros
    Overshoot ///< in range as it was planned, and moved out of it by the delays or the gradient response
};

/// A stack's runs each keep their kz, and a lattice's points lie whole cells apart.
enum class Structure : std::uint8_t { Free, Stack, Lattice };
template <> inline constexpr std::array enumNames<Structure>{"free", "stack", "lattice"};

/// Where and when each sample of a scan was taken, with the verdict on it.
struct Trajectory {
    /// In radians per pixel of the encoded matrix. Before the range policy, so that a view can show where offenders
    /// were.
    Array<Point> points;
    Array<PointState> states;
    /// Where each unbroken stretch of points starts, and their number last.
    std::vector<std::size_t> runStart;
    Extent encodedMatrix{1, 1, 1};
    /// Of the points before any delay.
    Structure structure = Structure::Free;
    /// Whether every run keeps its kz, as those of a stack, of Cartesian lines and of any 2D scan do.
    bool runsAreLevel = true;

    struct Clock {
        double dwellSeconds; ///< 0 where unknown
        std::size_t samplesBefore;
        /// When the first of those was taken.
        double startSeconds = 0;
        /// It is the next segment of the run before it.
        bool goesOn = false;
    };
    /// One for each run.
    std::vector<Clock> clocks;
    /// Whether time runs on through a train of echoes whose spacing is not known, as if they had no gaps.
    bool guessesEchoSpacing = false;

    double rescale = 1;
    bool wrap = false;

    [[nodiscard]] std::size_t dimensions() const { return dimensionsOf(encodedMatrix); }
    [[nodiscard]] std::size_t runs() const { return runStart.size() - 1; }
    [[nodiscard]] std::size_t runAt(std::size_t index) const {
        return static_cast<std::size_t>(std::ranges::upper_bound(runStart, index) - runStart.begin()) - 1;
    }
    /// The runs that a readout is cut into.
    [[nodiscard]] auto runsOf(const Readout& readout) const {
        const auto startingFrom = [this](std::size_t index) {
            return static_cast<std::size_t>(std::ranges::lower_bound(runStart, index) - runStart.begin());
        };
        return std::views::iota(startingFrom(readout.first), startingFrom(readout.first + readout.samples));
    }
    /// The time for which off-resonance has acted, but for a constant of each image.
    [[nodiscard]] double secondsAt(std::size_t index) const {
        const std::size_t run = runAt(index);
        return clocks[run].startSeconds +
               clocks[run].dwellSeconds * static_cast<double>(clocks[run].samplesBefore + index - runStart[run]);
    }
    [[nodiscard]] bool isUsed(std::size_t index) const { return states[index] <= PointState::Moved; }
    /// A used point after the policy: finite and in range.
    [[nodiscard]] Point used(std::size_t index) const {
        const Point& k = points[index];
        if (wrap && states[index] == PointState::Moved) {
            return {std::remainder(k[0], 2 * pi), std::remainder(k[1], 2 * pi), std::remainder(k[2], 2 * pi)};
        }
        return rescale * k;
    }

    /// The same number for all readouts of a stack's partition, and 0 where there are no partitions.
    [[nodiscard]] long levelOf(const Readout& readout) const;

    /// Sets the structure from the points, and the clocks from the readouts, whose times may be overridden.
    void survey(const Scan& scan, std::optional<double> dwellMicroseconds, std::optional<double> echoSpacingMs = {});
    [[nodiscard]] Point cellsPerRadian() const {
        const auto along = [this](std::size_t axis) { return static_cast<double>(encodedMatrix[axis]) / (2 * pi); };
        return {along(0), along(1), along(2)};
    }
};

/// Beyond π by more than rounding to single precision explains.
inline bool isOutOfRange(const Point& k) {
    return std::max({std::abs(k[0]), std::abs(k[1]), std::abs(k[2])}) > pi * (1 + 1e-6);
}

} // namespace volute
