#include "core/io/raw/pulseq/array_order.hpp"

namespace volute::pulseq {
namespace {

constexpr std::array countedRoles{AxisRole::Slice, AxisRole::Echo, AxisRole::Frame, AxisRole::Average,
                                  AxisRole::Partition};
using Place = std::array<std::size_t, countedRoles.size()>;

Place placeOf(const Readout& row) { return {row.slice, row.echo, row.frame(), row.average, row.partition}; }

/// Of each imaging event.
std::vector<Place> placesOfEvents(const Playback& playback, const Sorting& sorting) {
    // A label, and the order of first appearance.
    using Rank = std::pair<std::int64_t, std::size_t>;
    std::array<std::map<std::int64_t, std::size_t>, countedRoles.size()> seen;
    std::array<std::map<Rank, std::size_t>, countedRoles.size()> ranks;
    std::vector<std::array<const std::size_t*, countedRoles.size()>> entries;
    for (std::size_t index = 0; index < playback.events.size(); ++index) {
        const Readout& readout = sorting.readouts[index];
        if (readout.role != ReadoutRole::Imaging) {
            continue;
        }
        const Event& event = playback.events[index];
        const Place own = placeOf(readout);
        Point k{};
        playback.pointsOf(event, {&k, 1});
        const std::int64_t level =
            sorting.planes.isVolume ? std::llround(std::clamp(10 * k[2] + 0.13, -1e15, 1e15)) : 0;
        const auto appearance = [&](std::size_t axis, std::int64_t value) {
            return seen.at(axis).try_emplace(value, seen.at(axis).size()).first->second;
        };
        const std::array<Rank, countedRoles.size()> all{
            Rank(event[Label::Slc], appearance(0, static_cast<std::int64_t>(own[0]))),
            {own[1], 0},
            {own[2], 0},
            {own[3], 0},
            {event[Label::Par], appearance(4, level)}};
        std::ranges::transform(ranks, all, entries.emplace_back().begin(),
                               [](auto& known, const Rank& rank) { return &known[rank]; });
    }
    for (auto& known : ranks) {
        for (std::size_t place = 0; auto& entry : known) {
            entry.second = place++;
        }
    }
    return mapped<std::vector<Place>>(entries, [](const auto& entry) {
        Place place{};
        std::ranges::transform(entry, place.begin(), [](const std::size_t* value) { return *value; });
        return place;
    });
}

Place sizesOf(const std::vector<Place>& places) {
    Place sizes{};
    for (const Place& place : places) {
        std::ranges::transform(sizes, place, sizes.begin(),
                               [](std::size_t size, std::size_t index) { return std::max(size, index + 1); });
    }
    return sizes;
}

} // namespace

std::map<AxisRole, std::size_t> sizesOfAxes(const Playback& playback, const Sorting& sorting) {
    const Place sizes = sizesOf(placesOfEvents(playback, sorting));
    std::map<AxisRole, std::size_t> found;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        found[countedRoles.at(axis)] = sizes.at(axis);
    }
    std::erase_if(found, [](const auto& entry) { return entry.second < 2; });
    return found;
}

void orderAsPlayed(std::vector<Readout>& rows, const Playback& playback, const Sorting& sorting) {
    const auto ofRows = mapped<std::vector<Place>>(rows, placeOf);
    const Place stored = sizesOf(ofRows);
    if (std::ranges::max(stored) < 2) {
        return;
    }
    const std::vector<Place> events = placesOfEvents(playback, sorting);
    const Place played = sizesOf(events);
    // Frames or averages that the sequence lacks are its runs.
    Place isShared{};
    for (std::size_t axis = 0; axis < stored.size(); ++axis) {
        const AxisRole role = countedRoles.at(axis);
        const bool countsRuns = played.at(axis) == 1 && (role == AxisRole::Frame || role == AxisRole::Average);
        if (stored.at(axis) > 1 && stored.at(axis) != played.at(axis) && !countsRuns) {
            throw refusal(text("its axis '{}' has the size {}, and {} shows {}", nameOf(role), stored.at(axis),
                               playback.sequence.path, played.at(axis)),
                          "Check [[axes]]. An axis that is only a part of the acquisition's order is a 'readout'.");
        }
        isShared.at(axis) = stored.at(axis) == played.at(axis) ? 1 : 0;
    }
    const auto masked = [&](Place place, std::size_t shared) {
        std::ranges::transform(place, isShared, place.begin(),
                               [shared](std::size_t index, std::size_t is) { return is == shared ? index : 0; });
        return place;
    };
    std::map<Place, std::multimap<Place, std::size_t>> runs;
    for (std::size_t row = 0; row < rows.size(); ++row) {
        runs[masked(ofRows[row], 0)].emplace(masked(ofRows[row], 1), row);
    }
    std::vector<Readout> ordered;
    for (auto& [run, waiting] : runs) {
        for (const Place& event : events) {
            const auto next = waiting.lower_bound(masked(event, 1));
            if (next == waiting.end() || next->first != masked(event, 1) ||
                rows.size() != runs.size() * events.size()) {
                throw refusal(
                    text("its {} rows do not sort into the {} imaging readouts of {} by their slices, echoes, frames "
                         "and partitions",
                         rows.size(), events.size(), playback.sequence.path),
                    "Store the readouts in the order of their acquisition, on axes that [[axes]] calls 'readout'.");
            }
            ordered.push_back(rows[next->second]);
            waiting.erase(next);
        }
    }
    rows = std::move(ordered);
}

} // namespace volute::pulseq
