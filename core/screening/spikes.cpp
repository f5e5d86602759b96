#include "core/screening/spikes.hpp"

#include "core/base/random.hpp"
#include "core/base/statistics.hpp"
#include "core/compute/cpu/vector_kernels.hpp"

namespace volute {
namespace {

// In noise, the tests ask for 8 to 10 deviations, which chance reaches less than once in 10^13 samples.
constexpr float overNeighbours = 4;
constexpr float overEnvelope = 3;
constexpr std::size_t neighbourSamples = 8;
constexpr std::size_t longestBurst = 4;

} // namespace

bool SpikeFinder::topsItsRun(std::span<const Complex> values, std::size_t run, std::size_t place) const {
    const std::size_t begin = std::max(startOf(run), place - std::min(place, neighbourSamples));
    const std::size_t end = std::min(startOf(run + 1), place + neighbourSamples + 1);
    const float level = largerPart(values[place]) / overNeighbours;
    std::size_t high = 0;
    for (std::size_t i = begin; i < end && high <= longestBurst; ++i) {
        high += largerPart(values[i]) > level ? 1 : 0;
    }
    return high <= longestBurst && end - begin > 2 * high;
}

// The centre of a spoke, or the ridge that a straight edge draws through Cartesian lines, is as sharp as a spike.
bool SpikeFinder::topsNearbyRuns(std::span<const Complex> values, std::size_t run, std::size_t place) const {
    const float level = largerPart(values[place]) / overEnvelope;
    std::size_t alike = 0;
    for (std::size_t other = run - std::min<std::size_t>(run, 3);
         other <= run + 3 && other + 1 < piece_.runStart.size(); ++other) {
        const std::size_t same = startOf(other) + place - startOf(run);
        bool high = false;
        for (std::size_t i = std::max(startOf(other) + 1, same) - 1; i <= same + 1 && i < startOf(other + 1); ++i) {
            high = high || largerPart(values[i]) > level;
        }
        alike += other != run && high ? 1 : 0;
    }
    return alike < 2;
}

// Signal falls with the radius, so samples a little further in bound it.
bool SpikeFinder::topsItsRadius(std::span<const Complex> values, std::size_t place) {
    constexpr std::size_t mostDraws = 1 << 14;
    constexpr std::ptrdiff_t mostWitnesses = 256;
    constexpr std::size_t fewestWitnesses = 16;
    std::call_once(drawn_, [&] {
        Random random(1);
        for (std::size_t draw = 0; draw < std::min(mostDraws, values.size()); ++draw) {
            const std::size_t at =
                values.size() <= mostDraws
                    ? draw
                    : static_cast<std::size_t>(random.uniform() * static_cast<double>(values.size()));
            if (const double radius = cells_.radiusOf(piece_.first() + at); std::isfinite(radius)) {
                draws_.emplace_back(radius, at);
            }
        }
        std::ranges::sort(draws_);
    });
    const double radius = cells_.radiusOf(piece_.first() + place);
    const auto end = std::ranges::upper_bound(draws_, std::pair(radius + 0.25, place));
    std::vector<float> sizes;
    for (auto draw = end - std::min(mostWitnesses, end - draws_.begin()); draw != end; ++draw) {
        if (draw->second != place) {
            sizes.push_back(largerPart(values[draw->second]));
        }
    }
    const double envelope = quantile(sizes, 0.98);
    return std::isfinite(radius) && sizes.size() >= fewestWitnesses && envelope > 0 &&
           largerPart(values[place]) > overEnvelope * envelope;
}

// A grid in a phantom gives sharp peaks, but each is about a cell wide and has a twin at -k.
bool SpikeFinder::topsItsSurroundings(std::span<const Complex> values, std::size_t place) {
    constexpr double nearCells = 3;
    std::call_once(sorted_, [&] {
        for (std::size_t at = 0; at < values.size(); ++at) {
            if (const Point k = cells_.inCells(piece_.first() + at); isFinite(k)) {
                byX_.emplace_back(k[0], at);
            }
        }
        std::ranges::sort(byX_);
    });
    const Point peak = cells_.inCells(piece_.first() + place);
    const auto hasRivalNear = [&, level = largerPart(values[place]) / overEnvelope](const Point& k) {
        const auto from = [&](double x) {
            return std::ranges::lower_bound(byX_, std::pair(static_cast<float>(x), 0U));
        };
        return std::any_of(from(k[0] - nearCells), from(k[0] + nearCells), [&](const auto& entry) {
            const std::size_t other = entry.second;
            return (other + longestBurst <= place || other >= place + longestBurst) &&
                   largerPart(values[other]) > level && distance(cells_.inCells(piece_.first() + other), k) < nearCells;
        });
    };
    return !hasRivalNear(peak) && !hasRivalNear(-peak);
}

std::vector<std::size_t> SpikeFinder::find(std::size_t coil, std::span<const float> groupSizes) {
    const std::span<const Complex> values = piece_.coil(coil);
    std::vector<std::size_t> spikes;
    std::size_t run = 0;
    for (std::size_t group = 0; group < groupSizes.size(); ++group) {
        // A burst that straddles two groups still leaves the one on its other side calm.
        const float level = overEnvelope * std::min(groupSizes[std::max<std::size_t>(group, 1) - 1],
                                                    groupSizes[std::min(group + 1, groupSizes.size() - 1)]);
        for (std::size_t place = group * cpu::groupValues;
             groupSizes[group] > level && place < std::min(values.size(), (group + 1) * cpu::groupValues); ++place) {
            while (startOf(run + 1) <= place) {
                ++run;
            }
            if (largerPart(values[place]) > level && topsItsRun(values, run, place) &&
                topsNearbyRuns(values, run, place) && topsItsRadius(values, place) &&
                topsItsSurroundings(values, place)) {
                spikes.push_back(place);
            }
        }
    }
    return spikes;
}

} // namespace volute
