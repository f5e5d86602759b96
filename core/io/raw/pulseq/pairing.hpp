#pragma once

#include "core/io/raw/pulseq/sorting.hpp"

// Which samples of a file belong to which ADC event. They are in the same order, but a scanner splits a long event into
// several records, and may play the whole sequence several times.
namespace volute::pulseq {

struct Pairing {
    struct Slot {
        std::size_t event;
        /// How often the sequence had been played before.
        std::size_t run;
        /// Its first record, and its first sample among the stored ones of that.
        std::size_t record = 0;
        std::size_t offset = 0;
    };
    /// Those that the events account for, and the others.
    std::vector<Readout> records;
    std::vector<Readout> others;
    std::vector<Slot> slots;
    std::size_t runs = 1;
    /// The events that have no samples, because the scan stopped.
    std::size_t missing = 0;
};

/// The numbers of samples that an array of this sequence may have in each coil, the likeliest first.
std::vector<std::size_t> likelyTotals(const Sorting& sorting);

/// Nothing if the lengths do not fit. In an array, one row may hold several events.
std::optional<Pairing> pairRecords(const std::vector<Readout>& records, const Playback& playback,
                                   const Sorting& sorting, bool isArray);

/// A Scan::readSamples for readouts that are the slots, with these indices, from one that reads the records.
decltype(Scan::readSamples) slotReader(decltype(Scan::readSamples) readRecords, const Pairing& pairing,
                                       std::vector<std::size_t> indices);

} // namespace volute::pulseq
