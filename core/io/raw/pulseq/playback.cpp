#include "core/io/raw/pulseq/playback.hpp"

#include "core/data/limits.hpp"
#include "core/trajectory/gradient_response.hpp"

namespace volute::pulseq {
namespace {

/// All that are set, and then all that are added to. Returns whether the block waits for a trigger.
bool applyLabels(const Sequence& sequence, const Block& block, Event& state) {
    using enum Extension::Kind;
    bool waits = false;
    for (const Extension::Kind kind : {SetLabel, AddToLabel}) {
        for (std::uint32_t link = block.extension; link != 0; link = sequence.extensions[link].next) {
            const Extension& extension = sequence.extensions[link];
            waits = waits || extension.kind == Trigger;
            if (std::int32_t& value = state.labels[static_cast<std::size_t>(extension.label)]; extension.kind == kind) {
                value = std::clamp(extension.value + (kind == AddToLabel ? value : 0), -1'000'000'000, 1'000'000'000);
            }
        }
    }
    return waits;
}

Deviation plus(const Deviation& a, double factor, const Deviation& b) {
    return {a.k + factor * b.k, a.cycles + factor * b.cycles};
}

} // namespace

Playback::Playback(Sequence read) : sequence(std::move(read)) {
    Event state{.shot = Event::noShot};
    // When the phase of off-resonance was 0, or will be.
    double inPhase = 0;
    double triggered = 0;
    double samples = 0;
    for (const Block& block : sequence.blocks) {
        triggered = applyLabels(sequence, block, state) ? block.start : triggered;
        const Pulse& pulse = sequence.pulses[block.pulse];
        const Adc& adc = sequence.adcs[block.adc];
        const auto record = [&] {
            state.tipsEnd = static_cast<std::uint32_t>(tips.size());
            state.seconds = block.start + adc.firstSample();
            state.dephasingSeconds = state.seconds - inPhase;
            state.sinceTrigger = state.seconds - triggered;
            events.push_back(state);
            samples += static_cast<double>(adc.samples);
        };
        const bool samplesFirst = pulse.centre > adc.firstSample();
        if (block.adc != 0 && samplesFirst) {
            record();
        }
        if (pulse.use != PulseUse::Other) {
            // The gradient is taken just before the centre, with which that of a half pulse ends.
            constexpr double instant = 1e-6;
            const Point moment = sequence.momentAt(block, pulse.centre);
            const bool excites = pulse.use == PulseUse::Excitation;
            state.base = excites ? -moment : -state.base - 2 * moment;
            state.shot = excites ? static_cast<std::uint32_t>(tips.size()) : state.shot;
            tips.push_back({block.start + pulse.centre, block.pulse,
                            (1 / instant) * (moment - sequence.momentAt(block, pulse.centre - instant))});
            inPhase = excites ? tips.back().seconds : 2 * tips.back().seconds - inPhase;
        }
        if (block.adc != 0 && !samplesFirst) {
            record();
        }
        state.base = state.base + sequence.momentAt(block, block.duration + 1);
        ++state.block;
    }
    limits::requireScanSize(samples, static_cast<double>(events.size()), 0, sequence.path);
}

void Playback::pointsOf(const Event& event, std::span<Point> out, std::size_t skipped) const {
    const Adc& adc = adcOf(event);
    sequence.moments(sequence.blocks[event.block], adc.firstSample() + adc.dwell * static_cast<double>(skipped),
                     adc.dwell, event.base, out);
}

/// The deviation of the gradients' area since some moment, from one filtered window of the sequence at a time.
class DeviationTracker::Timeline {
public:
    Timeline(const Sequence& sequence, const GradientResponse& response, const Directions& axes)
        : sequence_(sequence), axes_(axes), filter_(response, step, cells) {}

    /// Lets the origin change, so that the time up to here need not be filtered.
    void skipTo(double seconds) {
        if (values_.empty() || seconds < begin_ || seconds > end()) {
            fill(seconds, {});
        }
    }

    Deviation at(double seconds) {
        while (seconds > end()) {
            fill(end(), values_.back());
        }
        const double place = std::max(0.0, seconds - begin_) / step;
        const std::size_t below = std::min(static_cast<std::size_t>(place), kept - 1);
        return plus(values_[below], place - static_cast<double>(below), plus(values_[below + 1], -1, values_[below]));
    }

private:
    static constexpr double step = 10e-6;
    /// A window has 40 ms before it, in which eddy currents die away, and 5 ms after it.
    static constexpr std::size_t cells = 32768;
    static constexpr std::size_t history = 4000;
    static constexpr std::size_t kept = cells - history - 500;

    [[nodiscard]] double end() const { return begin_ + step * kept; }

    void fill(double begin, Deviation start) {
        const double first = begin - step * history;
        const auto timeOf = [&](std::size_t edge) { return first + step * static_cast<double>(edge); };
        Array<Point> edges(cells + 1);
        auto block = std::ranges::upper_bound(sequence_.blocks, first, {}, &Block::start);
        block -= block == sequence_.blocks.begin() ? 0 : 1;
        Point base{};
        std::size_t done = 0;
        for (; block != sequence_.blocks.end() && done < edges.size(); ++block) {
            std::size_t stop = done;
            while (stop < edges.size() && timeOf(stop) < block->start + block->duration) {
                ++stop;
            }
            sequence_.moments(*block, timeOf(done) - block->start, step, base,
                              std::span(edges).subspan(done, stop - done));
            base = base + sequence_.momentAt(*block, block->duration + 1);
            done = stop;
        }
        std::ranges::fill(std::span(edges).subspan(done), base);
        for (std::size_t cell = 0; cell < cells; ++cell) {
            edges[cell] = edges[cell + 1] - edges[cell];
        }
        const Array<Deviation> found = filter_.deviations(std::span(edges).first(cells), axes_);
        start = plus(start, -1, found[history - 1]);
        values_ = mapped<Array<Deviation>>(std::span(found).subspan(history - 1, kept + 1),
                                           [&](const Deviation& one) { return plus(start, 1, one); });
        begin_ = begin;
    }

    const Sequence& sequence_;
    Directions axes_;
    GradientFilter filter_;
    double begin_ = 0;
    Array<Deviation> values_;
};

DeviationTracker::DeviationTracker(const Playback& playback, const GradientResponse& response, const Directions& axes)
    : playback_(playback), timeline_(std::make_unique<Timeline>(playback.sequence, response, axes)) {}

DeviationTracker::~DeviationTracker() = default;

Array<Deviation> DeviationTracker::of(const Event& event) {
    constexpr double longestShot = 600;
    if (event.shot != shot_ || event.seconds < seconds_) {
        const bool isExcited = event.shot != Event::noShot;
        seconds_ = isExcited ? playback_.tips[event.shot].seconds : 0;
        timeline_->skipTo(seconds_);
        base_ = plus({}, -1, timeline_->at(seconds_));
        shot_ = event.shot;
        nextTip_ = isExcited ? event.shot + 1 : 0;
    }
    const Adc& adc = playback_.adcOf(event);
    if (event.seconds + adc.dwell * static_cast<double>(adc.samples) - seconds_ > longestShot) {
        throw refusal(
            text("{}: an ADC event comes over {} s after its excitation", playback_.sequence.path, longestShot),
            "Leave [[girf]] out, or that readout.");
    }
    for (; nextTip_ < event.tipsEnd; ++nextTip_) {
        base_ = plus(plus({}, -1, base_), -2, timeline_->at(playback_.tips[nextTip_].seconds));
    }
    Array<Deviation> found(adc.samples);
    for (std::size_t sample = 0; sample < found.size(); ++sample) {
        seconds_ = event.seconds + adc.dwell * static_cast<double>(sample);
        found[sample] = plus(base_, 1, timeline_->at(seconds_));
    }
    return found;
}

} // namespace volute::pulseq
