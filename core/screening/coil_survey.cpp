#include "core/screening/coil_survey.hpp"

#include "core/base/statistics.hpp"
#include "core/compute/cpu/vector_kernels.hpp"

namespace volute {
namespace {

using cpu::groupValues;

std::span<const Complex> groupOf(std::span<const Complex> samples, std::size_t group) {
    return samples.subspan(group * groupValues, std::min(groupValues, samples.size() - group * groupValues));
}

/// Of the groups that lie wholly within a stretch of the samples, or else of the stretch itself.
float peakOf(std::span<const Complex> samples, std::span<const float> groupSizes, std::size_t begin, std::size_t end) {
    const std::size_t first = divideUp(begin, groupValues);
    return first < end / groupValues ? cpu::scanValues(groupSizes.subspan(first, end / groupValues - first), 0).largest
                                     : cpu::scanValues(samples.subspan(begin, end - begin), 0).largest;
}

} // namespace

void ClippingLevel::add(float level, Complex value, std::size_t position, const CellMeasure& cells) {
    constexpr float rounding = 4e-7F;
    if (level < level_ * (1 - rounding)) {
        return;
    }
    const double radius = cells.radiusOf(position);
    if (level > level_ * (1 + rounding)) {
        *this = {};
        first = position;
        level_ = level;
        innermost_ = outermost_ = radius;
    }
    const Point offset = cells.inCells(position) - cells.inCells(first);
    if (direction_ == Point{} && length(offset) > apart) {
        direction_ = (1 / length(offset)) * offset;
    }
    offLine_ = offLine_ || length(cross(offset, direction_)) > apart;
    ++count;
    innermost_ = std::fmin(innermost_, radius);
    outermost_ = std::fmax(outermost_, radius);
    if (!isVaried() &&
        std::ranges::all_of(distinct_, [&](Complex seen) { return largerPart(seen - value) > 1e-4F * level; })) {
        distinct_.push_back(value);
    }
}

void CoilSurvey::add(const SamplePiece& piece, std::size_t coil, SpikeFinder& finder, const CellMeasure& cells) {
    constexpr std::size_t shortestRun = 4;
    const std::span<const Complex> samples = piece.coil(coil);
    Array<float> sizes(divideUp(samples.size(), groupValues));
    cpu::groupSizes(samples, sizes.data());
    ValueScan inPiece = cpu::scanValues(sizes, 0);
    if (!inPiece.allFinite()) {
        inPiece = {};
        for (std::size_t group = 0; group < sizes.size(); ++group) {
            const ValueScan found = cpu::scanValues(groupOf(samples, group), piece.first() + group * groupValues);
            sizes[group] = found.largest;
            inPiece.add(found);
        }
    }
    values.add({inPiece.nans, inPiece.infinities, inPiece.firstBad, inPiece.largest});
    runPeaks.clear();
    for (std::size_t run = 0; run + 1 < piece.runStart.size(); ++run) {
        const std::size_t begin = piece.runStart[run];
        const std::size_t end = piece.runStart[run + 1];
        if (end - begin >= shortestRun && std::ranges::all_of(samples.subspan(begin - piece.first(), end - begin),
                                                              [](Complex value) { return value == Complex(); })) {
            emptyRuns.emplace_back(begin, end);
        }
        runPeaks.push_back(peakOf(samples, sizes, begin - piece.first(), end - piece.first()));
    }
    for (const std::size_t place : finder.find(coil, sizes)) {
        spikes.push_back(piece.first() + place);
        sizes[place / groupValues] = 0;
        spikePower_ += squaredMagnitude(samples[place]);
    }
    addLevels(samples, sizes, piece.first(), cells);
}

void CoilSurvey::addLevels(std::span<const Complex> samples, std::span<const float> groupSizes, std::size_t first,
                           const CellMeasure& cells) {
    constexpr std::size_t probes = 128;
    // The steps are the golden ratio's, which no length of a readout divides.
    for (std::size_t probe = 0; probe < std::min(probes, groupSizes.size()); ++probe) {
        const auto group = static_cast<std::size_t>(std::fmod(static_cast<double>(probe) * std::numbers::phi, 1) *
                                                    static_cast<double>(groupSizes.size()));
        const std::span<const Complex> members = groupOf(samples, group);
        if (groupSizes[group] > 0 && std::ranges::all_of(members, [](Complex value) { return isFinite(value); })) {
            typicalSizes_.push_back(groupSizes[group]);
            for (std::size_t i = 1; i < members.size(); ++i) {
                neighbourProducts_ +=
                    std::complex<double>(members[i]) * std::conj(std::complex<double>(members[i - 1]));
                power_ += squaredMagnitude(members[i]);
            }
        }
    }
    const float peak = std::max(calmPeak, cpu::scanValues(groupSizes, 0).largest);
    for (std::size_t group = 0; group < groupSizes.size() && peak > 0; ++group) {
        // A value whose magnitude is the largest has a part of at least 1/√2 of that.
        if (groupSizes[group] < 0.7F * peak) {
            continue;
        }
        for (std::size_t position = first + group * groupValues; const Complex value : groupOf(samples, group)) {
            if (const float size = largerPart(value); size >= 0.7F * peak) {
                strongest = size > calmPeak ? position : strongest;
                calmPeak = std::max(calmPeak, size);
                parts_.add(size, value, position, cells);
                magnitudes_.add(static_cast<float>(std::sqrt(squaredMagnitude(value)) / 2), value, position, cells);
            }
            ++position;
        }
    }
}

double CoilSurvey::contrast() const {
    std::vector<float> sizes = typicalSizes_;
    return sizes.empty() ? std::numeric_limits<double>::infinity() : calmPeak / median(sizes);
}

double CoilSurvey::spikesOverTypical() const {
    // The largest part in a group of noise is about twice a sample's size.
    return spikePower_ > 0 ? spikePower_ * std::pow(2 * contrast() / calmPeak, 2) : 0;
}

const ClippingLevel* CoilSurvey::clipping(std::size_t samples) const {
    const ClippingLevel* level = magnitudes_.isWide() ? &magnitudes_ : nullptr;
    if ((parts_.isWide() || parts_.isVaried()) && (level == nullptr || parts_.count > level->count)) {
        level = &parts_;
    }
    // The signal of a point is level by nature.
    return level != nullptr && contrast() > 2.5 && 5 * level->count < samples ? level : nullptr;
}

} // namespace volute
