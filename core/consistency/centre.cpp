#include "core/consistency/centre.hpp"

#include "core/base/random.hpp"
#include "core/base/statistics.hpp"

#include <numeric>

namespace volute::consistency {
namespace {

/// Samples are gathered this many cells beyond the probes, to surround them even when a rival moves them.
constexpr double margin = 1.5;
/// Closer samples of one run tell nothing new.
constexpr double leastStepCells = 0.15;

/// The samples of these runs within a radius, without their values.
Array<CentreSample> samplesWithin(const CheckedScan& scan, const Sheet& runs, double radius) {
    const Trajectory& trajectory = scan.trajectory;
    const Point scale = scan.cellsPerRadian();
    Array<CentreSample> samples;
    for (std::uint32_t run = 0; run < runs.size(); ++run) {
        const std::size_t first = runs[run].first;
        const auto cellAt = [&](std::size_t index) { return trajectory.used(first + index) * scale; };
        for (std::uint32_t index = 0; index < runs[run].count; ++index) {
            const Point cell = cellAt(index);
            if (!(dot(cell, cell) <= radius * radius) || !trajectory.isUsed(first + index)) {
                continue;
            }
            if (!samples.empty() && samples.back().run == run) {
                if (const Point gone = cell - samples.back().cell; dot(gone, gone) < leastStepCells * leastStepCells) {
                    continue;
                }
            }
            const std::uint32_t before = index > 0 && trajectory.isUsed(first + index - 1) ? 1 : 0;
            const std::uint32_t after = index + 1 < runs[run].count && trajectory.isUsed(first + index + 1) ? 1 : 0;
            const Point step = (1.0 / std::max(1U, before + after)) * (cellAt(index + after) - cellAt(index - before));
            samples.push_back({cell, step, run, index});
        }
    }
    return samples;
}

/// How far out the runs lie densely enough to predict each other.
double overlapRadius(const CheckedScan& scan, const Sheet& runs) {
    const bool flat = scan.dimensions() == 2;
    const Extent& matrix = scan.trajectory.encodedMatrix;
    const double most =
        std::clamp(scan.bodyWidth * static_cast<double>(std::min(matrix[0], matrix[1])) / 5, 2.0, flat ? 12.0 : 6.0);
    // Lines for each cell of length in 2D, or of area in 3D.
    const double denseEnough = flat ? 2.2 : 6;
    const Sheet drawn = drawnRuns(runs, 64);
    std::vector<double> path(static_cast<std::size_t>(most) + 1);
    double innermost = most;
    const Array<CentreSample> samples = samplesWithin(scan, drawn, most);
    for (std::size_t i = 0; i < samples.size(); ++i) {
        const double radius = length(samples[i].cell);
        const bool follows = i > 0 && samples[i - 1].run == samples[i].run;
        const double gone = follows ? distance(samples[i].cell, samples[i - 1].cell) : 0;
        path[static_cast<std::size_t>(radius)] += gone > 0 && gone < 2 ? gone : length(samples[i].step);
        innermost = std::min(innermost, radius);
    }
    double radius = innermost + 1.25;
    for (std::size_t ring = 0; ring + 1 < path.size(); ++ring) {
        const double middle = static_cast<double>(ring) + 0.5;
        const double volume = flat ? 2 * pi * middle : 4 * pi * middle * middle;
        // Two rings, since coarse steps fall unevenly into one.
        const double lines = (path[ring] + path[ring + 1]) / 2;
        if (lines * static_cast<double>(runs.size()) > denseEnough * volume * static_cast<double>(drawn.size())) {
            radius = std::max(radius, middle + 0.5);
        }
    }
    return std::min(radius, most);
}

/// Chooses the probes, and drops those other samples that a long scan can spare.
void chooseProbes(Centre& centre, const Array<CentreSample>& samples, double kept, std::size_t probes, Random& random) {
    const double share = static_cast<double>(probes) / static_cast<double>(centre.runs.size());
    std::vector<std::size_t> inner;
    for (std::size_t begin = 0, end = 0; begin < samples.size(); begin = end) {
        inner.clear();
        std::size_t nearest = begin;
        for (; end < samples.size() && samples[end].run == samples[begin].run; ++end) {
            const double squared = dot(samples[end].cell, samples[end].cell);
            nearest = squared < dot(samples[nearest].cell, samples[nearest].cell) ? end : nearest;
            if (squared <= centre.radius * centre.radius) {
                inner.push_back(end);
            }
        }
        // Where spokes come in the order of their angle, only the first and the last meet far from the centre.
        const std::size_t fromEnd =
            std::min<std::size_t>(samples[begin].run, centre.runs.size() - 1 - samples[begin].run);
        const double extra =
            50 * fromEnd < std::min<std::size_t>(centre.runs.size(), 256) ? static_cast<double>(probes) / 48 : 0;
        const double count = std::min(static_cast<double>(inner.size()), std::max(1.0, std::round(share + extra)));
        const double usual = std::max(1.0, std::round(share));
        centre.shares[samples[begin].run] = static_cast<float>(usual / std::max(usual, count));
        const double start = random.uniform();
        double taken = 0;
        const auto nextProbe = [&] {
            return inner[static_cast<std::size_t>((taken + start) * static_cast<double>(inner.size()) / count)];
        };
        for (std::size_t i = begin; i < end; ++i) {
            const bool isProbe = taken < count && i == nextProbe();
            if (isProbe) {
                centre.probes.push_back(static_cast<std::uint32_t>(centre.samples.size()));
                ++taken;
            }
            if (isProbe || i == nearest || random.uniform() < kept) {
                centre.samples.push_back(samples[i]);
            }
        }
    }
}

} // namespace

Point CheckedScan::cellsPerRadian() const {
    const auto cells = [&](std::size_t axis) {
        return bodyWidth * static_cast<double>(trajectory.encodedMatrix[axis]) / (2 * pi);
    };
    return {cells(0), cells(1), dimensions() == 3 ? cells(2) : 0};
}

std::vector<Sheet> sheetsOf(const CheckedScan& scan, const Bin& bin) {
    const Trajectory& trajectory = scan.trajectory;
    const double levelsPerRadian = 8 * static_cast<double>(trajectory.encodedMatrix[2]) / (2 * pi);
    std::map<long, Sheet> byLevel;
    for (const std::size_t index : bin.readouts) {
        const Readout& readout = scan.scan.readouts[index];
        if (scan.scan.encoding.segmentsAreHalves &&
            readout.segment != scan.scan.readouts[bin.readouts.front()].segment) {
            continue;
        }
        for (const std::size_t run : trajectory.runsOf(readout)) {
            const std::size_t begin = trajectory.runStart[run];
            const std::size_t end = trajectory.runStart[run + 1];
            std::size_t used = begin;
            while (used < end && !trajectory.isUsed(used)) {
                ++used;
            }
            if (used < end) {
                const long level =
                    trajectory.runsAreLevel ? std::lround(trajectory.used(used)[2] * levelsPerRadian) : 0;
                byLevel[level].push_back({index, begin, end - begin});
            }
        }
    }
    return mapped<std::vector<Sheet>>(byLevel, [](const auto& entry) { return entry.second; });
}

Sheet drawnRuns(const Sheet& runs, std::size_t most) {
    Sheet drawn;
    Random random(2);
    const double stride = std::max(1.0, static_cast<double>(runs.size()) / static_cast<double>(most));
    for (std::size_t i = 0; i < std::min(most, runs.size()); ++i) {
        const auto begin = static_cast<std::size_t>(static_cast<double>(i) * stride);
        const auto end = std::min(runs.size(), static_cast<std::size_t>(static_cast<double>(i + 1) * stride));
        drawn.push_back(runs[begin + static_cast<std::size_t>(random.uniform() * static_cast<double>(end - begin))]);
    }
    return drawn;
}

std::vector<double> noiseBounds(const CheckedScan& scan) {
    constexpr std::size_t draws = 2048;
    const Trajectory& trajectory = scan.trajectory;
    Random random(1);
    std::vector<std::size_t> drawn;
    for (std::size_t draw = 0; draw < draws; ++draw) {
        const auto position =
            static_cast<std::size_t>(random.uniform() * static_cast<double>(trajectory.points.size()));
        if (trajectory.isUsed(position)) {
            drawn.push_back(position);
        }
    }
    const auto outer = drawn.begin() + std::ssize(drawn) / 5;
    std::ranges::nth_element(drawn, outer, std::greater{}, [&](std::size_t position) {
        const Point k = trajectory.used(position);
        return std::pair(dot(k, k), position);
    });
    drawn.erase(outer, drawn.end());
    const Array<Complex> rows = scan.samples.scaledRows(drawn, scan.pool);
    std::vector<double> noise(scan.samples.coils());
    std::vector<double> powers(drawn.size());
    for (std::size_t coil = 0; coil < noise.size(); ++coil) {
        for (std::size_t row = 0; row < powers.size(); ++row) {
            powers[row] = squaredMagnitude(rows[row * noise.size() + coil]);
        }
        noise[coil] = median(powers) / std::numbers::ln2; // the power of complex noise is exponential
    }
    return noise;
}

Centre centreOf(const CheckedScan& scan, Sheet runs, const std::vector<double>& noise, std::size_t probes) {
    Centre centre{.dimensions = scan.dimensions(), .radius = overlapRadius(scan, runs), .runs = std::move(runs)};
    const double enoughSamples = static_cast<double>(probes) * (centre.dimensions == 2 ? 10 : 24);
    const double perRun = static_cast<double>(samplesWithin(scan, drawnRuns(centre.runs, 4), centre.radius).size()) / 4;
    const double kept = enoughSamples / (1 + perRun * static_cast<double>(centre.runs.size()));
    centre.shares.resize(centre.runs.size());
    Random random(3);
    constexpr std::size_t runsInTask = 32;
    std::vector<Array<CentreSample>> parts(64);
    for (std::size_t first = 0; first < centre.runs.size(); first += parts.size() * runsInTask) {
        const std::size_t count = std::min(parts.size() * runsInTask, centre.runs.size() - first);
        const auto gather = [&](std::size_t begin, std::size_t end) {
            const auto part = std::span(centre.runs).subspan(first + begin, end - begin);
            Array<CentreSample>& samples = parts[begin / runsInTask];
            samples = samplesWithin(scan, {part.begin(), part.end()}, centre.radius + margin);
            std::ranges::for_each(
                samples, [&](CentreSample& sample) { sample.run += static_cast<std::uint32_t>(first + begin); });
        };
        scan.pool.runRanges(count, gather, runsInTask);
        for (const Array<CentreSample>& samples : std::span(parts).first(divideUp(count, runsInTask))) {
            chooseProbes(centre, samples, kept, probes, random);
        }
    }
    centre.coils.resize(noise.size());
    std::iota(centre.coils.begin(), centre.coils.end(), 0);
    centre.noise = noise;
    centre.values = scan.samples.scaledRows(
        mapped<Array<std::size_t>>(centre.samples,
                                   [&](const CentreSample& at) { return centre.runs[at.run].first + at.index; }),
        scan.pool);
    return centre;
}

void keepStrongestCoils(Centre& centre, std::size_t most) {
    const std::size_t coils = centre.coils.size();
    std::vector<double> energy(coils);
    for (const std::size_t probe : centre.probes) {
        for (std::size_t coil = 0; coil < coils; ++coil) {
            energy[coil] += squaredMagnitude(centre.values[probe * coils + coil]);
        }
    }
    std::vector<std::size_t> kept(coils);
    std::iota(kept.begin(), kept.end(), 0);
    std::ranges::stable_sort(kept, std::greater{}, [&](std::size_t coil) { return energy[coil]; });
    kept.resize(std::min(most, coils));
    Array<Complex> values;
    values.reserve(centre.samples.size() * kept.size());
    for (std::size_t row = 0; row < centre.values.size(); row += coils) {
        std::ranges::for_each(kept, [&](std::size_t coil) { values.push_back(centre.values[row + coil]); });
    }
    centre.values = std::move(values);
    centre.noise = mapped<std::vector<double>>(kept, [&](std::size_t coil) { return centre.noise[coil]; });
    centre.coils = mapped<std::vector<std::size_t>>(kept, [&](std::size_t coil) { return centre.coils[coil]; });
}

Array<Complex> valuesFrom(const CheckedScan& scan, const Centre& centre,
                          const std::function<std::optional<std::size_t>(const CentreSample&)>& positionOf) {
    Array<std::size_t> positions;
    Array<std::size_t> rows;
    for (std::size_t row = 0; row < centre.samples.size(); ++row) {
        if (const auto position = positionOf(centre.samples[row]); position && scan.trajectory.isUsed(*position)) {
            positions.push_back(*position);
            rows.push_back(row);
        }
    }
    const Array<Complex> all = scan.samples.scaledRows(positions, scan.pool);
    Array<Complex> values(centre.values.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
        std::ranges::transform(centre.coils, &values[rows[i] * centre.coils.size()],
                               [&](std::size_t coil) { return all[i * scan.samples.coils() + coil]; });
    }
    return values;
}

} // namespace volute::consistency
