#pragma once

#include "core/data/rebinning.hpp"
#include "core/gating/sources.hpp"

namespace volute {

enum class GatingSource : std::uint8_t { Auto, Monitor, Navigators, Centre };
template <> inline constexpr std::array enumNames<GatingSource>{"auto", "monitor", "navigators", "centre"};

struct GatingChoice {
    static constexpr std::size_t mostBins = 256;

    /// The numbers of bins; 0 for no gating. One bin holds the part of the cycle in which the body rests.
    std::size_t heart = 0;
    std::size_t breathing = 0;
    /// A bin also takes the readouts near it, with less weight.
    bool soft = false;
    /// The other end of the breathing signal is the exhaled one.
    bool inverts = false;
    GatingSource source = GatingSource::Auto;
    /// In beats per minute, where it is far from an adult's.
    std::optional<double> pulse;
    /// In parts of a beat since its trigger: where the first bin starts, and where a single bin ends. Empty for the
    /// usual.
    std::vector<double> beat;
    /// The edges of the breathing's bins, as parts of all readouts in the order of their depth. Empty for equal bins.
    std::vector<double> depths;

    bool operator==(const GatingChoice&) const = default;
    [[nodiscard]] bool isOn() const { return heart > 0 || breathing > 0; }
    [[nodiscard]] std::size_t bins() const {
        return std::max<std::size_t>(heart, 1) * std::max<std::size_t>(breathing, 1);
    }
    /// Of the bins in use, rising. The heart's may pass 1, and then go on in the next beat.
    [[nodiscard]] std::vector<double> heartEdges() const;
    [[nodiscard]] std::vector<double> breathingEdges() const;
    /// The heart's and the breathing's, each of size 1 if it is off.
    [[nodiscard]] std::vector<TimeAxis> axes(double beatSeconds = 0) const;
};

/// How one of the two signals was found, in the slice where it is least certain.
struct GatingSignal {
    std::string source;
    /// Which slice that is, if there are several.
    std::string where;
    double certainty = 1;
    double perMinute = 0;
    /// For each readout: the part of its beat that has passed, which is NaN in an irregular one; or the depth of
    /// breath.
    std::vector<float> values;
    /// Of the heart, for each readout: the signal in which the beats were found. Empty if only triggers are known.
    std::vector<float> trace;
};

struct Gating {
    std::optional<GatingSignal> heart;
    std::optional<GatingSignal> breathing;
    std::size_t beats = 0;
    std::size_t irregularBeats = 0;
    States states;
};

/// Each slice has signals of its own. The readouts of a short sweep share their state, so that a stack stays one.
Gating gateScan(const Scan& scan, const Trajectory& trajectory, const SampleStore& samples, const ReadoutClock& clock,
                const GatingChoice& choice, ThreadPool& pool, Findings& findings, Observer& observer);

} // namespace volute
