#include "core/io/raw/pulseq/pairing.hpp"

namespace volute::pulseq {
namespace {

/// Converters may drop what is not part of the image, and scanners add noise scans of their own.
enum class Kept : std::uint8_t { All, Signal, Imaging };

bool isKept(const Readout& readout, Kept kept) {
    return kept == Kept::All ||
           (kept == Kept::Signal ? readout.role != ReadoutRole::Noise : readout.role == ReadoutRole::Imaging);
}

std::size_t totalOf(const std::vector<Readout>& readouts, const std::function<bool(const Readout&)>& counts) {
    std::size_t total = 0;
    std::ranges::for_each(readouts,
                          [&](const Readout& readout) { total += counts(readout) ? readout.storedSamples() : 0; });
    return total;
}

/// Gives each slot its records, in order. Returns whether those end with a slot, and no slot straddles two of them.
bool align(Pairing& pairing, const Sorting& sorting, bool isArray) {
    std::size_t record = 0;
    std::size_t offset = 0;
    std::size_t placed = 0;
    for (; placed < pairing.slots.size() && record < pairing.records.size(); ++placed) {
        Pairing::Slot& slot = pairing.slots[placed];
        slot.record = record;
        slot.offset = offset;
        offset += sorting.readouts[slot.event].samples;
        while (record < pairing.records.size() && offset >= pairing.records[record].storedSamples()) {
            offset -= pairing.records[record++].storedSamples();
        }
        const bool isInside = record == slot.record && isArray;
        if (offset > 0 && !isInside) {
            // A scan can stop between the pieces of an event.
            if (record < pairing.records.size()) {
                return false;
            }
            break;
        }
    }
    pairing.missing = pairing.slots.size() - placed;
    pairing.slots.resize(placed);
    return record == pairing.records.size() && placed > 0;
}

enum class Fit : std::uint8_t { Once, Repeated, Stopped };

std::optional<Pairing> pairKept(const std::vector<Readout>& records, Kept ofRecords, const Playback& playback,
                                const Sorting& sorting, Kept ofEvents, Fit fit, bool isArray) {
    const auto onceOf = [&](const Readout& readout) {
        return playback.events[&readout - sorting.readouts.data()][Label::Once];
    };
    const std::size_t found = totalOf(records, [&](const Readout& record) { return isKept(record, ofRecords); });
    const std::size_t once = totalOf(sorting.readouts, [&](const Readout& event) { return isKept(event, ofEvents); });
    const std::size_t again =
        totalOf(sorting.readouts, [&](const Readout& event) { return isKept(event, ofEvents) && onceOf(event) == 0; });
    const bool repeats = found > once && again > 0 && (found - once) % again == 0;
    // As many records as events did not stop early: they are shorter.
    const bool stops =
        found < once &&
        std::ranges::count_if(
            records, [&](const Readout& one) { return isKept(one, ofRecords); }) !=
            std::ranges::count_if(sorting.readouts, [&](const Readout& one) { return isKept(one, ofEvents); });
    if (!std::array{found == once, repeats, stops}.at(static_cast<std::size_t>(fit))) {
        return std::nullopt;
    }
    Pairing pairing{.runs = repeats ? 1 + (found - once) / again : 1};
    if (pairing.runs > std::numeric_limits<std::uint16_t>::max()) {
        return std::nullopt;
    }
    std::ranges::partition_copy(records, std::back_inserter(pairing.records), std::back_inserter(pairing.others),
                                [&](const Readout& record) { return isKept(record, ofRecords); });
    for (std::size_t run = 0; run < pairing.runs; ++run) {
        for (std::size_t event = 0; event < sorting.readouts.size(); ++event) {
            const std::int32_t only = onceOf(sorting.readouts[event]);
            if (isKept(sorting.readouts[event], ofEvents) && (only == 0 || run == (only == 1 ? 0 : pairing.runs - 1))) {
                pairing.slots.push_back({event, run});
            }
        }
    }
    return align(pairing, sorting, isArray) ? std::optional(std::move(pairing)) : std::nullopt;
}

} // namespace

std::vector<std::size_t> likelyTotals(const Sorting& sorting) {
    return mapped<std::vector<std::size_t>>(std::array{Kept::All, Kept::Signal, Kept::Imaging}, [&](Kept kept) {
        return totalOf(sorting.readouts, [&](const Readout& event) { return isKept(event, kept); });
    });
}

std::optional<Pairing> pairRecords(const std::vector<Readout>& records, const Playback& playback,
                                   const Sorting& sorting, bool isArray) {
    using enum Kept;
    for (const Fit fit : {Fit::Once, Fit::Repeated, Fit::Stopped}) {
        for (const auto& [ofRecords, ofEvents] : {std::pair(All, All),
                                                  {Signal, All},
                                                  {Signal, Signal},
                                                  {Imaging, Imaging},
                                                  {Imaging, All},
                                                  {Signal, Imaging}}) {
            // A noise scan of the scanner's own would otherwise pass for the first events of a scan that stopped.
            const bool isShifted = fit == Fit::Stopped && ofRecords == All &&
                                   records.front().role != sorting.readouts.front().role &&
                                   records.front().role == ReadoutRole::Noise;
            if (auto pairing = isShifted ? std::nullopt
                                         : pairKept(records, ofRecords, playback, sorting, ofEvents, fit, isArray)) {
                return pairing;
            }
        }
    }
    return std::nullopt;
}

decltype(Scan::readSamples) slotReader(decltype(Scan::readSamples) readRecords, const Pairing& pairing,
                                       std::vector<std::size_t> indices) {
    return [read = std::move(readRecords),
            shared = std::make_shared<const std::pair<Pairing, std::vector<std::size_t>>>(pairing, std::move(indices))](
               const Scan& scan, std::span<Complex> out, Observer& observer) {
        const auto& [paired, numbers] = *shared;
        Scan pieces{.name = scan.name, .coils = scan.coils};
        for (const Readout& readout : scan.readouts) {
            const auto number = std::ranges::lower_bound(numbers, readout.fileIndex);
            if (number == numbers.end() || *number != readout.fileIndex) {
                pieces.readouts.push_back(readout);
                continue;
            }
            const Pairing::Slot& slot = paired.slots[static_cast<std::size_t>(number - numbers.begin())];
            std::size_t skipped = slot.offset + readout.discardedBefore;
            for (std::size_t record = slot.record, done = 0; done < readout.samples; ++record) {
                Readout piece = paired.records[record];
                const std::size_t stored = piece.storedSamples();
                piece.discardedBefore = std::min(skipped, stored);
                piece.samples = std::min(stored - piece.discardedBefore, readout.samples - done);
                piece.discardedAfter = stored - piece.discardedBefore - piece.samples;
                piece.first = readout.first + done;
                skipped -= piece.discardedBefore;
                done += piece.samples;
                pieces.readouts.insert(pieces.readouts.end(), piece.samples > 0 ? 1 : 0, piece);
            }
        }
        read(pieces, out, observer);
    };
}

} // namespace volute::pulseq
