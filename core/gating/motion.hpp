#pragma once

#include "core/gating/curves.hpp"

// Breathing and heartbeats from any recording that sees them. `pace` is the expected pulse over an adult's, and scales
// every frequency. A certainty runs from 0, for what noise would give, to 1.
namespace volute::gating {

/// Below it, a signal is not to be trusted.
inline constexpr double leastCertainty = 0.4;

struct Breathing {
    Curve seconds;
    /// It rises on breathing in, and has a deviation of 1.
    Curve depth;
    double certainty = 0;
    /// Whether it is clear which end is exhaled.
    bool knowsEnds = true;
    double perMinute = 0;
};

/// The mix of the channels with the most of its variance between 5 and 36 breaths a minute. The body rests longer when
/// it has breathed out, which tells the two ends apart unless the one channel `isBelt`.
Breathing findBreathing(const Recording& recording, double pace, bool isBelt = false);
Breathing inverted(Breathing breathing);

/// The beats that have passed, which rise with the time, and are whole at each trigger.
struct Heartbeats {
    Curve seconds;
    Curve cycles;
    double certainty = 0;
    /// For people to look at: what the beats were found in, and its times.
    Curve trace;
    Curve traceSeconds;
};

/// Finds the strongest steady rhythm from 36 to 210 a minute, and then aligns each beat with their mean. The cycles
/// start where an ECG's would, judged by the end of systole.
Heartbeats findHeartbeats(const Recording& recording, double pace);

/// From rising times. Nothing unless there are three or more.
Heartbeats heartbeatsFrom(const Curve& triggers);

/// The steep edges of an ECG or of a pulse wave.
Curve triggersIn(const Recording& recording, double pace);

} // namespace volute::gating
