#pragma once

#include "core/data/clock.hpp"
#include "core/data/sample_store.hpp"
#include "core/gating/motion.hpp"

// What a scan holds that may show the body's motion. Each gives nothing where the scan has too little of it.
namespace volute::gating {

/// One slice or volume of a scan.
struct Observed {
    const Scan& scan;
    const Trajectory& trajectory;
    const SampleStore& samples;
    const ReadoutClock& clock;
    /// Its readouts, in the order of time.
    std::vector<std::size_t> readouts;
    double pace;
    ThreadPool& pool;
    Observer& observer;
};

/// The centre of k-space in each coil, and in a stack that of the central partitions. What follows the readout's
/// direction or the approach to the steady state is taken out.
Recording centreRecording(const Observed& observed);
/// The most that it holds for so many readouts.
double centreRecordingBytes(std::size_t readouts, std::size_t coils);

/// The samples round the peak of each navigator.
Recording navigatorRecording(const Observed& observed);

/// From the readouts' times since the last trigger of the ECG (0) or of the pulse (1).
Curve stampedTriggers(const Observed& observed, std::size_t monitor);

/// The waveforms with this id, round the time of the readouts.
Recording waveformRecording(const Observed& observed, std::span<const Waveform> waveforms, std::uint16_t id);

} // namespace volute::gating
