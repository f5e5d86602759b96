#include "core/simulation/life.hpp"

#include "core/base/random.hpp"

namespace volute {
namespace {

std::vector<double> cycleStarts(double period, double spread, double until, std::uint64_t seed) {
    Random random(seed);
    std::vector<double> starts{-period * random.uniform()};
    while (starts.back() <= until) {
        starts.push_back(starts.back() + period * (1 + spread * random.gaussian().real()));
    }
    return starts;
}

double phaseIn(const std::vector<double>& starts, double seconds) {
    const auto next = std::ranges::upper_bound(starts, seconds);
    return (seconds - next[-1]) / (next[0] - next[-1]);
}

} // namespace

Lifetime::Lifetime(const Life& life, std::size_t readouts, std::uint64_t seed)
    : life_(life), readouts_(readouts),
      beats_(cycleStarts(60.0 / 70, 0.04, secondsAt(life.isTimed() ? readouts : 0), seed + 1)),
      breaths_(cycleStarts(4, 0.1, secondsAt(life.moves() ? readouts : 0), seed + 2)) {}

double Lifetime::heartPhaseAt(std::size_t readout) const { return phaseIn(beats_, secondsAt(readout)); }

double Lifetime::sinceTriggerAt(std::size_t readout) const {
    return secondsAt(readout) - std::ranges::upper_bound(beats_, secondsAt(readout))[-1];
}

double Lifetime::contractionAt(double heartPhase) {
    const double away = heartPhase < 0.38 ? 1 - heartPhase / 0.38 : std::min(1.0, (heartPhase - 0.38) / 0.3);
    return std::pow(std::cos(pi / 2 * away), 2);
}

Moment Lifetime::at(std::size_t readout) const {
    Moment moment{life_.dynamic ? (static_cast<double>(readout) + 0.5) / static_cast<double>(readouts_) : 0,
                  life_.beats ? std::optional(contractionAt(heartPhaseAt(readout))) : std::nullopt,
                  life_.breathes ? std::pow(std::sin(pi * phaseIn(breaths_, secondsAt(readout))), 4) : 0};
    if (life_.isInverted) {
        // Each step is a pulse and then a wait: M ← M · cos α · E + 1 - E.
        moment.magnetisation = [step = life_.stepMs(), pulses = static_cast<double>(readout)](double t1) {
            const double relaxed = std::exp(-step / t1);
            const double kept = relaxed * std::cos(Life::flipDegrees * pi / 180);
            const double steady = (1 - relaxed) / (1 - kept);
            return steady - (1 + steady) * std::pow(kept, pulses);
        };
    }
    return moment;
}

} // namespace volute
