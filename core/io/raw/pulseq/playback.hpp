#pragma once

#include "core/data/scan.hpp"
#include "core/io/raw/pulseq/sequence.hpp"

#include <memory>

namespace volute::pulseq {

/// The centre of a pulse that sets k to 0, or negates it.
struct Tip {
    double seconds;
    std::uint32_t pulse;
    /// While it plays.
    Point gradient;
};

/// One ADC event.
struct Event {
    static constexpr std::uint32_t noShot = std::numeric_limits<std::uint32_t>::max();

    std::uint32_t block;
    /// The last excitation before it, and the end of those that follow that, among the tips.
    std::uint32_t shot;
    std::uint32_t tipsEnd;
    /// k at its block's start, as the pulses leave it.
    Point base;
    /// At its first sample: since the sequence began, as Readout has it, and since the last trigger.
    double seconds;
    double dephasingSeconds;
    double sinceTrigger;
    std::array<std::int32_t, enumNames<Label>.size()> labels;

    [[nodiscard]] std::int32_t operator[](Label label) const { return labels[static_cast<std::size_t>(label)]; }
};

/// A sequence, played once from its start.
struct Playback {
    explicit Playback(Sequence read);

    Sequence sequence;
    Array<Tip> tips;
    Array<Event> events;

    [[nodiscard]] bool has(Extension::Kind kind) const {
        return std::ranges::count(sequence.extensions, kind, &Extension::kind) > 0;
    }
    [[nodiscard]] const Adc& adcOf(const Event& event) const { return sequence.adcs[sequence.blocks[event.block].adc]; }
    /// Of its samples from `skipped` on.
    void pointsOf(const Event& event, std::span<Point> out, std::size_t skipped = 0) const;
};

/// What a gradient response does to a sequence's k-space. Events are best asked for in their order.
class DeviationTracker {
public:
    /// `axes` are the sequence's, on the response's. Both objects must outlive this one.
    DeviationTracker(const Playback& playback, const GradientResponse& response, const Directions& axes);
    ~DeviationTracker();

    [[nodiscard]] Array<Deviation> of(const Event& event);

private:
    class Timeline;
    const Playback& playback_;
    std::unique_ptr<Timeline> timeline_;
    /// A sample's deviation is this plus the timeline's, which knows no pulses.
    Deviation base_;
    std::uint32_t shot_ = Event::noShot;
    std::size_t nextTip_ = 0;
    double seconds_ = std::numeric_limits<double>::infinity();
};

} // namespace volute::pulseq
