#pragma once

#include <cstdint>

#include "core/simulation/phantom.hpp"

namespace volute {

/// How the phantom moves and changes while it is scanned.
struct Life {
    static constexpr double flipDegrees = 6;

    /// Whether it takes up contrast from the first readout to the last.
    bool dynamic = false;
    /// About 70 times a minute, with beats that differ by 4%.
    bool beats = false;
    /// About 15 times a minute, with breaths that differ by 10%. It rests longer when it has breathed out.
    bool breathes = false;
    /// Just before the first readout. Each readout then takes a pulse of `flipDegrees`.
    bool isInverted = false;
    /// Whether the readouts carry their time since the last beat began.
    bool hasEcg = false;
    /// Without it, a still phantom's readouts have no time stamps.
    std::optional<double> repetitionMs;

    [[nodiscard]] bool moves() const { return beats || breathes; }
    [[nodiscard]] bool isTimed() const { return moves() || isInverted || repetitionMs; }
    [[nodiscard]] double stepMs() const { return repetitionMs.value_or(isInverted ? 4 : 3); }
};

/// A Life through the readouts of one scan.
class Lifetime {
public:
    Lifetime(const Life& life, std::size_t readouts, std::uint64_t seed);

    [[nodiscard]] double secondsAt(std::size_t readout) const {
        return life_.stepMs() / 1000 * static_cast<double>(readout);
    }
    /// From 0 at the trigger to 1.
    [[nodiscard]] double heartPhaseAt(std::size_t readout) const;
    [[nodiscard]] double sinceTriggerAt(std::size_t readout) const;
    [[nodiscard]] Moment at(std::size_t readout) const;

    /// Systole ends at 0.38 of the beat.
    static double contractionAt(double heartPhase);

private:
    Life life_;
    std::size_t readouts_;
    /// When each beat and each breath starts.
    std::vector<double> beats_;
    std::vector<double> breaths_;
};

} // namespace volute
