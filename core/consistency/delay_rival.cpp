// The rival that moves samples along their readouts: gradient delays, or an echo that is not where it is said to be.
#include "core/base/statistics.hpp"
#include "core/base/text.hpp"
#include "core/consistency/contest.hpp"
#include "core/trajectory/delays.hpp"

namespace volute::consistency {
namespace {

constexpr double mostDelay = 100;

/// Samples by which the strongest one of a readout comes before its point nearest the centre; the median of a few.
long echoLead(const Contest& contest) {
    const Trajectory& trajectory = contest.scan.trajectory;
    const std::size_t coils = contest.scan.samples.coils();
    std::vector<double> leads;
    for (const Run& run : drawnRuns(contest.centre.runs, 9)) {
        Array<std::size_t> positions;
        for (std::size_t position = run.first; position < run.first + run.count; ++position) {
            positions.insert(positions.end(), trajectory.isUsed(position) ? 1 : 0, position);
        }
        const Array<Complex> rows = contest.scan.samples.scaledRows(positions, contest.scan.pool);
        std::vector<double> powers(positions.size());
        for (std::size_t i = 0; i < rows.size(); ++i) {
            powers[i / coils] += squaredMagnitude(rows[i]);
        }
        const std::size_t nearest = std::ranges::min(positions, {}, [&](std::size_t at) {
            return length(trajectory.points[at] * contest.scan.cellsPerRadian());
        });
        leads.push_back(static_cast<double>(nearest) -
                        static_cast<double>(positions[std::ranges::max_element(powers) - powers.begin()]));
    }
    return std::lround(median(leads));
}

/// The first number is a delay on all axes. The others count for less, so that the fit leans towards equal delays.
Delays delaysFrom(std::span<const double> numbers, double unit) {
    const auto at = [&](std::size_t index) { return index < numbers.size() ? 0.4 * unit * numbers[index] : 0; };
    const double mean = unit * numbers[0];
    return {{mean + at(1), mean - at(1), at(2), numbers.size() > 3 ? mean + at(3) : 0, at(4), at(5)}};
}

/// To first order, and with the phase that the scanner's shift along the planned trajectory then leaves.
void delaySamples(const Contest& contest, const Delays& delays, Placement& placement, Array<Complex>& values) {
    const Centre& centre = contest.centre;
    const Point scale = contest.scan.cellsPerRadian();
    const Point radians{1 / scale[0], 1 / scale[1], centre.dimensions == 3 ? 1 / scale[2] : 0};
    const Point offset = contest.scan.offsetOf(contest.scan.scan.readouts[contest.readoutOf(0)]);
    const bool fromCentre = centre.samples[0].index == 0 && length(centre.samples[0].cell) < 0.01;
    const auto rowOf = [&](std::size_t row) { return Point{delays.at(row, 0), delays.at(row, 1), delays.at(row, 2)}; };
    const std::array rows{rowOf(0), rowOf(1), rowOf(2)};
    for (std::size_t i = 0; i < centre.samples.size(); ++i) {
        const CentreSample& sample = centre.samples[i];
        const Point step = sample.step * radians;
        Point moved{dot(rows[0], step), dot(rows[1], step), dot(rows[2], step)};
        // A readout that starts at the centre rests there until it starts.
        if (const double back = -dot(moved, step); fromCentre && back > sample.index * dot(step, step)) {
            moved = (sample.index * dot(step, step) / back) * moved;
        }
        placement.cells[i] = sample.cell + moved * scale;
        if (const std::size_t coils = centre.coils.size(); offset != Point{}) {
            const Complex phase = std::polar(1.0F, static_cast<float>(dot(moved, offset)));
            std::ranges::transform(std::span(centre.values).subspan(i * coils, coils), &values[i * coils],
                                   [phase](Complex value) { return plainProduct(value, phase); });
        }
    }
}

struct DelayFit {
    Delays delays;
    Fits fits;
    Array<CentreSample> samples;
    Array<Complex> values;
};

DelayFit fittedDelays(const Contest& contest) {
    // The numbers are in units that move a sample by about half a cell.
    auto steps = mapped<std::vector<double>>(
        contest.centre.probes, [&](std::size_t probe) { return length(contest.centre.samples[probe].step); });
    const double unit = 0.5 / std::max(0.02, median(steps));
    const auto model = [&](std::span<const double> terms, Placement& placement, Array<Complex>& values) {
        delaySamples(contest, delaysFrom(terms, unit), placement, values);
    };
    std::vector<double> terms(contest.centre.dimensions == 2 ? 3 : 6);
    // From over half a cell away, the steps may go astray.
    double least = 0.5 * contest.trainingMisfit(contest.fits);
    for (std::size_t tried = 0; tried < 4 && contest.misfit.value() > 1.5 * grossMisfit; ++tried) {
        std::vector<double> start(terms.size());
        start[0] = std::array{-1.0, 1.0, -2.0, 2.0}.at(tried);
        Placement placement = contest.stated;
        Array<Complex> values = contest.centre.values;
        model(start, placement, values);
        if (const double misfit = contest.trainingMisfit(contest.fitsOf(placement, values)); misfit < least) {
            least = misfit;
            terms = start;
        }
    }
    terms = contest.fitted(terms, model);
    DelayFit fit{delaysFrom(terms, unit), {}, contest.centre.samples, contest.centre.values};
    Placement placement = contest.stated;
    model(terms, placement, fit.values);
    fit.fits = contest.fitsOf(placement, fit.values);
    for (std::size_t i = 0; i < fit.samples.size(); ++i) {
        fit.samples[i].cell = placement.cells[i];
    }
    return fit;
}

bool isStraight(const Contest& contest) {
    const Centre& centre = contest.centre;
    const auto pointAt = [&](std::size_t eighths) {
        return contest.scan.trajectory.points[centre.runs[0].first + centre.runs[0].count * eighths / 8] *
               contest.scan.cellsPerRadian();
    };
    const auto liesAlong = [&](std::size_t eighths) {
        return length(cross(pointAt(eighths), pointAt(7))) < 0.05 * dot(pointAt(7), pointAt(7));
    };
    return std::ranges::all_of(std::array{2, 3, 5, 6}, liesAlong);
}

/// Spokes that are a cell out of place change an image by about two thirds. Curved readouts mostly slide along
/// themselves, which only turns the image a little.
std::optional<double> effectOf(const Contest& contest, const Delays& delays, long lead) {
    const Centre& centre = contest.centre;
    if (!isStraight(contest)) {
        return std::nullopt;
    }
    double moved = 0;
    for (const std::size_t probe : centre.probes) {
        const Point& step = centre.samples[probe].step;
        for (std::size_t row = 0; row < 3; ++row) {
            const Point along{delays.at(row, 0), delays.at(row, 1), delays.at(row, 2)};
            moved += std::pow(dot(along, step) + static_cast<double>(lead) * step[row], 2);
        }
    }
    const auto probes = static_cast<double>(centre.probes.size());
    // With very few spokes, the streaks of undersampling hide more.
    const bool isSparse = static_cast<double>(contest.sheet.size()) < 0.15 * 2 * pi * contest.scan.cellsPerRadian()[0];
    return (isSparse ? 0.45 : 0.75) * std::sqrt(moved / probes);
}

Rival delayRival(const Contest& contest, long lead) {
    const CheckedScan& scan = contest.scan;
    const auto shifted = [&] {
        const Point offset = scan.offsetOf(scan.scan.readouts[contest.readoutOf(0)]);
        const auto sourceOf = [&](const CentreSample& sample) {
            const Run& run = contest.centre.runs[sample.run];
            const std::size_t index = sample.index - static_cast<std::size_t>(lead); // wraps round below 0
            return index < run.count ? std::optional(run.first + index) : std::nullopt;
        };
        Array<Complex> values = valuesFrom(scan, contest.centre, sourceOf);
        for (std::size_t i = 0; i < values.size() && offset != Point{}; ++i) {
            const CentreSample& sample = contest.centre.samples[i / contest.centre.coils.size()];
            const std::size_t own = contest.centre.runs[sample.run].first + sample.index;
            const Point moved = scan.trajectory.points[own] - scan.trajectory.points[sourceOf(sample).value_or(own)];
            values[i] *= isFinite(moved) ? std::polar(1.0F, static_cast<float>(dot(moved, offset))) : 0;
        }
        return Contest(contest, contest.centre.samples, std::move(values));
    };
    auto [delays, fits, samples, values] = lead == 0 ? fittedDelays(contest) : fittedDelays(shifted());
    const std::optional<double> effect = effectOf(contest, delays, lead);
    const std::size_t terms = contest.centre.dimensions == 2 && scan.delays[3] == 0 ? 3 : 6;
    for (std::size_t term = 0; term < terms; ++term) {
        const bool isDiagonal = term < 2 || (term == 3 && contest.centre.dimensions == 3);
        const double sum = delays.terms[term] + scan.delays[term] + (isDiagonal ? static_cast<double>(lead) : 0);
        delays.terms[term] = std::round(std::clamp(sum, -mostDelay, mostDelay) * 1000) / 1000 + 0.0;
    }
    const std::string value = join(std::span(delays.terms).first(terms), ":", exact);
    const double mean = (delays.terms[0] + delays.terms[1]) / 2;
    return {contest.ratioOf(fits, true),
            std::abs(mean) > 3 ? text("the echo comes {} samples {} than the trajectory says",
                                      std::round(10 * std::abs(mean)) / 10, mean > 0 ? "earlier" : "later")
                               : text("the gradients have delays of {} samples", value),
            {text("Use [[delays {}]].", value), {setting("delays", value)}},
            false,
            effect,
            std::pair(std::move(samples), std::move(values))};
}

Entry bestDelays(const Contest& contest) {
    if (contest.scan.trajectory.structure == Structure::Lattice || contest.centre.probes.empty()) {
        return std::nullopt;
    }
    Entry best = contest.misfit.isKnown() ? delayRival(contest, 0) : Entry();
    if (contest.isFirst && (!best || best->ratio > 0.1)) {
        const long lead = echoLead(contest);
        const auto size = static_cast<double>(std::abs(lead));
        if (size > 0 && size <= std::min(mostDelay, 0.4 * static_cast<double>(contest.sheet[0].count))) {
            keepBetter(best, delayRival(contest, lead));
        }
    }
    return best;
}

/// Moving readouts away from their start at the centre makes them agree better whatever is wrong. So where that would
/// end in a warning, it is tried last, and must explain nearly all.
bool isLastResort(const Contest& contest) {
    const Array<CentreSample>& samples = contest.centre.samples;
    return !samples.empty() && samples[0].index == 0 && length(samples[0].cell) < 1 &&
           (contest.overall > visibleMisfit || isStraight(contest));
}

} // namespace

Entry gradientDelays(const Contest& contest) { return isLastResort(contest) ? Entry() : bestDelays(contest); }

Entry delaysFromCentre(const Contest& contest) {
    Entry best = isLastResort(contest) ? bestDelays(contest) : Entry();
    return best && best->ratio < (contest.centre.runs.size() > 16 ? 0.2 : 0.02) ? best : Entry();
}

} // namespace volute::consistency
