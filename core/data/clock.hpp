#pragma once

#include "core/data/trajectory.hpp"

namespace volute {

inline constexpr double siemensTickMs = 2.5;
inline constexpr const char* simulationVendor = "Volute simulation";

/// Of the readouts' time stamps; 0 if it is not known.
double tickMsOf(const Scan& scan);
/// From the first readout to a time stamp.
double secondsSinceFirst(const Scan& scan, std::uint32_t stamp);

/// When a scan's readouts were taken.
struct ReadoutClock {
    enum class Source : std::uint8_t { None, Stamps, Given, Header };

    ReadoutClock() = default;
    /// A repetition time that is given counts unless the stamps agree with it. Without stamps, each slice has a time of
    /// its own, and an array's partitions are taken to be the innermost loop.
    ReadoutClock(const Scan& scan, const Trajectory& trajectory, std::optional<double> repetitionMs);

    Source source = Source::None;
    /// For each readout, since the first; none if there is no source.
    std::vector<double> seconds;
    /// For each readout, its place in its slice and set among those of its echo and partition. Readouts that share it
    /// make one sweep, such as a stack's spokes at one angle.
    std::vector<std::size_t> sweeps;
    /// For each readout, its place in its slice among those of its echo. Dummies and those that are not selected count.
    std::vector<std::size_t> excitations;
    /// For each readout, how many of those came just before it, with no pause.
    std::vector<std::size_t> leadIn;
    /// From one excitation to the next.
    double repetitionSeconds = 0;

    [[nodiscard]] std::size_t sweepCount() const { return std::ranges::max(sweeps) + 1; }
    /// Whether so long a wait between two excitations, beyond the usual, starts something new.
    [[nodiscard]] bool isPause(double wait) const { return wait > std::max(4 * repetitionSeconds, 0.05); }
    /// Refuses a scan that has no times, for the option that needs them.
    void require(const std::string& user) const;
    /// "the time stamps", and so on.
    [[nodiscard]] std::string describe() const;
};

/// Warns of stamps that run slower than the header's TR allows, as those with another tick do.
void judgeClock(const Scan& scan, const ReadoutClock& clock, Findings& findings);

} // namespace volute
