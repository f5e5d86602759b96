// Rivals in which the readouts see different signals.
#include "core/base/statistics.hpp"
#include "core/base/text.hpp"
#include "core/calibration/readout_phase.hpp"
#include "core/compute/linear_algebra.hpp"
#include "core/consistency/contest.hpp"

#include <numeric>

namespace volute::consistency {
namespace {

/// Each run's strength and phase at the centre of k-space. Empty unless all pass through it.
std::vector<Complex> gainsOfRuns(const Centre& centre) {
    std::vector<std::size_t> nearest(centre.runs.size(), centre.samples.size());
    for (std::size_t i = 0; i < centre.samples.size(); ++i) {
        std::size_t& own = nearest[centre.samples[i].run];
        own =
            own == centre.samples.size() || length(centre.samples[i].cell) < length(centre.samples[own].cell) ? i : own;
    }
    Array<Complex> rows;
    for (const std::size_t sample : nearest) {
        if (sample == centre.samples.size() || length(centre.samples[sample].cell) > nearCentreCells) {
            return {};
        }
        std::copy_n(&centre.values[sample * centre.coils.size()], centre.coils.size(), std::back_inserter(rows));
    }
    return readoutGains(rows, centre.coils.size());
}

/// Relaxation, an approach to the steady state and a schedule of flip angles all scale the signal by a real factor.
/// Nothing unless that is as smooth, or as rough, as is asked.
Entry scaledReadouts(const Contest& contest, bool smoothly) {
    const std::vector<Complex> gains = gainsOfRuns(contest.centre);
    if (gains.size() < 2) {
        return std::nullopt;
    }
    Complex doubled;
    std::ranges::for_each(gains, [&](Complex gain) { doubled += gain * gain; });
    const auto sizes = mapped<std::vector<double>>(
        gains, [axis = std::polar(1.0F, -std::arg(doubled) / 2)](Complex gain) { return (gain * axis).real(); });
    const auto count = static_cast<double>(sizes.size());
    const double mean = std::reduce(sizes.begin(), sizes.end()) / count;
    const double squares = std::inner_product(sizes.begin(), sizes.end(), sizes.begin(), 0.0) / count;
    double jumps = 0;
    double largest = 0;
    for (std::size_t run = 1; run < sizes.size(); ++run) {
        jumps += std::pow(sizes[run] - sizes[run - 1], 2) / count;
        largest = std::max(largest, std::abs(sizes[run] - sizes[run - 1]));
    }
    // The jumps of white gains have twice their variance. One jump may not make most of the change either.
    const auto [least, most] = std::ranges::minmax(sizes);
    const double variance = squares - mean * mean;
    const bool isMonotonic = std::ranges::is_sorted(sizes) || std::ranges::is_sorted(sizes, std::greater{});
    const bool isSmooth =
        isMonotonic ? largest < 0.85 * (most - least) : jumps < variance && largest < 0.6 * (most - least);
    if (isSmooth != smoothly || variance < 0.02 * squares * contest.misfit.squared()) {
        return std::nullopt;
    }
    // Near a zero crossing, a run would be mostly noise.
    const auto isStrong = [&](std::size_t run) { return sizes[run] * sizes[run] > 0.03 * squares; };
    Placement placement = contest.stated;
    Array<Complex> values = contest.centre.values;
    for (std::size_t i = 0; i < values.size(); ++i) {
        const std::size_t run = contest.centre.samples[i / contest.centre.coils.size()].run;
        values[i] *= isStrong(run) ? static_cast<float>(std::sqrt(squares) / sizes[run]) : 0;
    }
    placement.groups = mapped<Array<std::uint32_t>>(
        contest.centre.samples, [&](const CentreSample& sample) { return isStrong(sample.run) ? 0 : noGroup; });
    const double ratio = contest.ratioOf(contest.fitsOf(placement, values));
    if (isSmooth) {
        return Rival{
            ratio, "the signal's strength changes smoothly from readout to readout, as with relaxation", {}, true};
    }
    return Rival{ratio, "the signal's strength jumps from readout to readout",
                 "Unless the sequence varies its flip angle in that way, check the receiver's gain and the export."};
}

/// Whether so many consecutive runs point in all directions. If they do not, any error that varies slowly with the
/// angle would pass for a change in time.
bool spreadsOut(const Contest& contest, std::size_t runs) {
    const auto directionOf = [&](const Run& run) {
        const Point k = contest.scan.trajectory.points[run.first + run.count * 3 / 4] * contest.scan.cellsPerRadian();
        return (1 / (length(k) + 1e-300)) * k;
    };
    const auto some = std::span(contest.centre.runs).first(runs);
    double along = 0;
    Point sum{};
    for (const Run& run : some) {
        along += std::pow(dot(directionOf(run), directionOf(some[runs / 2])), 2);
        sum = sum + directionOf(run);
    }
    return along < 0.8 * static_cast<double>(runs) && length(sum) < 0.55 * static_cast<double>(runs);
}

/// The scan cut in two at the readout where that helps most.
std::pair<Rival, Fits> suddenChange(const Contest& contest) {
    const auto cutAt = [&](std::size_t run) {
        return contest.fitsIn([run](const CentreSample& sample) { return sample.run < run ? 0 : 1; });
    };
    const std::size_t run =
        leastOf(2, contest.centre.runs.size() - 2, [&](std::size_t at) { return contest.trainingMisfit(cutAt(at)); });
    Fits fits = cutAt(run);
    // Where only the first and the last readouts disagree, any cut parts them.
    const std::size_t runs = contest.centre.runs.size();
    const bool isSharp = contest.ratioOf(cutAt(2 * run < runs ? (run + runs) / 2 : run / 2), true) > 0.25;
    // In a gradual change, the readouts beside the cut fit neither part.
    Fits beside = fits;
    for (std::size_t probe = 0; probe < beside.size(); ++probe) {
        const std::size_t own = contest.runOfProbe(probe);
        beside[probe].isPredictable =
            fits[probe].isPredictable && std::max(own, run) - std::min(own, run) <= std::max<std::size_t>(3, runs / 12);
    }
    Rival rival{isSharp && contest.ratioOn(fits, beside, false) < 0.3 ? contest.ratioOf(fits, true) : 1,
                text("the scan is cut in two at readout {}, where the body, the coils or the sequence changed at once",
                     contest.fileIndexOf(run)),
                "Reconstruct the two parts on their own."};
    rival.effect = std::max(contest.overall, 0.6 * contest.misfit.value());
    if (contest.scan.runsAreReadouts() && contest.splitPlaceOf(run) > 0 && !contest.scan.options.contains("split")) {
        const std::string split =
            describe(Split{.kind = AxisKind::Frame, .images = 2, .cut = contest.splitPlaceOf(run)});
        rival.remedy = {text("Use [[split {}]] for an image of each part; that counts within the image.", split),
                        {setting("split", split)}};
    }
    return {std::move(rival), std::move(fits)};
}

} // namespace

Entry smoothGain(const Contest& contest) { return scaledReadouts(contest, true); }

Entry phaseOfReadouts(const Contest& contest) {
    const std::vector<Complex> gains = gainsOfRuns(contest.centre);
    if (gains.empty() || contest.scan.options.contains("readout-phase")) {
        return std::nullopt;
    }
    const Fits fits = contest.predictor.fits(contest.valuesTimes(
        [&](const CentreSample& sample) { return std::polar(1.0F, -std::arg(gains[sample.run])); }));
    // The phases' spread; the magnitude image takes up about 0.7 of it.
    Wide sum;
    double sizes = 1e-300;
    for (const Complex gain : gains) {
        sum += gain;
        sizes += std::abs(gain);
    }
    const bool isMendable =
        contest.scan.runsAreReadouts() && contest.centre.dimensions == contest.scan.trajectory.dimensions();
    return Rival{contest.ratioOf(fits), "each readout has a phase of its own, as from a drifting field or RF spoiling",
                 isMendable ? Remedy("Use [[readout-phase auto]].", {setting("readout-phase", "auto")})
                            : Remedy("Take that phase out of the samples."),
                 false, 0.7 * std::sqrt(std::max(0.0, 1 - std::pow(std::abs(sum) / sizes, 2)))};
}

Entry spoiltReadouts(const Contest& contest) {
    if (contest.sheet.size() < 6 || !contest.scan.runsAreReadouts()) {
        return std::nullopt;
    }
    // All runs are looked at, each on enough probes to be judged alone.
    Centre all = centreOf(contest.scan, contest.sheet, noiseBounds(contest.scan),
                          std::clamp<std::size_t>(contest.sheet.size() * 4, 256, 1024));
    Placement placement{all.cells(), Array<std::uint32_t>(all.samples.size())};
    std::vector<bool> isSpoilt(all.runs.size());
    // Spoilt runs spoil their neighbours' predictions, so the second round judges without the suspects of the first.
    for (std::size_t round = 0; round < 2; ++round) {
        const Fits fits = Predictor(all, placement, contest.scan.pool).fits(all.values);
        const std::vector<Misfit> byRun = misfitsOfRuns(all, fits);
        auto squares = mapped<std::vector<double>>(byRun, std::mem_fn(&Misfit::squared));
        const double limit = std::max(0.1, (round == 0 ? 3 : 10) * median(squares));
        for (std::size_t run = 0; run < byRun.size(); ++run) {
            isSpoilt[run] = byRun[run].isKnown() && byRun[run].surelySquared() > limit;
        }
        const auto count = static_cast<std::size_t>(std::ranges::count(isSpoilt, true));
        if (count == 0 || 3 * count > isSpoilt.size()) {
            return std::nullopt;
        }
        std::ranges::transform(all.samples, placement.groups.begin(),
                               [&](const CentreSample& sample) { return isSpoilt[sample.run] ? onlyPredicted : 0; });
    }
    std::vector<std::size_t> spoilt;
    for (std::size_t run = 0; run < isSpoilt.size(); ++run) {
        spoilt.insert(spoilt.end(), isSpoilt[run] ? 1 : 0, contest.scan.scan.readouts[all.runs[run].readout].fileIndex);
    }
    const Fits fits = contest.fitsIn([&](const CentreSample& sample) {
        return std::ranges::binary_search(spoilt, contest.fileIndexOf(sample.run)) ? noGroup : 0;
    });
    // Leaving out much of a scan is no explanation, however well the rest then fits.
    const double ratio = misfitOf(contest.centre, fits, contest.focus).squared() / contest.misfit.squared();
    const auto given = contest.scan.options.find("exclude-readouts");
    const std::string list = (given == contest.scan.options.end() ? "" : given->second + ",") + join(spoilt, ",");
    const std::size_t early = contest.scan.scan.readouts[contest.sheet[contest.sheet.size() / 7].readout].fileIndex;
    if (spoilt.size() > 3 && spoilt[spoilt.size() * 2 / 3] <= early &&
        spoilt.front() == contest.scan.scan.readouts[contest.sheet[0].readout].fileIndex) {
        return Rival{ratio, "the first readouts are left out, whose contrast has not settled",
                     "To do without them, use [[exclude-readouts]].", true};
    }
    return Rival{5 * spoilt.size() > isSpoilt.size() ? std::max(ratio, 0.3) : ratio,
                 text("{} left out, of which the first is readout {}",
                      counted(spoilt.size(), "readout") + (spoilt.size() == 1 ? " is" : " are"), spoilt.front()),
                 {spoilt.size() <= 20 ? text("Use [[exclude-readouts {}]].", list)
                                      : text("The report lists them as a fix for [[exclude-readouts]]."),
                  {setting("exclude-readouts", list)}}};
}

Entry widerBody(const Contest& contest) {
    Placement placement = contest.stated;
    placement.width = 2;
    return Rival{contest.ratioOf(contest.fitsOf(placement, contest.centre.values)),
                 "signal comes from beyond the field of view",
                 {"Check [[traj-units]] and [[encoded-matrix]], or enlarge [[fov]] and [[matrix]] together.",
                  contest.scan.enlargements}};
}

Entry changeInTime(const Contest& contest) {
    const std::size_t runs = contest.centre.runs.size();
    Entry gradual = scaledReadouts(contest, false);
    Fits finest;
    const std::size_t fewest = contest.centre.dimensions == 2 ? 5 : 20;
    for (std::size_t parts = 3; runs / parts >= fewest && spreadsOut(contest, runs / parts); parts *= 3) {
        Fits fits = contest.fitsIn([&](const CentreSample& sample) { return sample.run * parts / runs; });
        const double ratio = contest.ratioOf(fits);
        finest = ratio < 1 ? std::move(fits) : std::move(finest);
        keepBetter(gradual, Rival{ratio, "the image changes gradually, as with contrast, breathing or a heartbeat",
                                  "For a series of images, use [[readouts-per-frame]].", true});
    }
    const Entry smooth = scaledReadouts(contest, true);
    if (runs < 6 || (smooth && smooth->ratio < 0.5) ||
        (gradual && gradual->ratio > 0.7 && contest.misfit.value() < grossMisfit)) {
        return gradual;
    }
    const auto [sudden, fits] = suddenChange(contest);
    // Cutting a gradual change in two leaves about a quarter of it.
    const bool finerHelps =
        !finest.empty() && contest.ratioOn(fits, finest, false) > contest.ratioOn(finest, fits, false) + 0.03;
    const bool isSudden = !finerHelps && sudden.ratio < 0.15 && (!gradual || sudden.ratio < gradual->ratio + 0.02);
    return isSudden ? sudden : gradual;
}

Entry changeAlongReadouts(const Contest& contest) {
    // A run that comes to the centre more than once, as a rosette does, is cut into its visits.
    const Array<CentreSample>& samples = contest.centre.samples;
    std::vector<std::size_t> visits(samples.size());
    for (std::size_t i = 2; i < samples.size(); ++i) {
        const double before = length(samples[i - 1].cell);
        const bool leftCentre = before > contest.centre.radius && before >= length(samples[i - 2].cell) &&
                                dot(samples[i - 1].cell, samples[i - 1].step) > 0 &&
                                dot(samples[i].cell, samples[i].step) < 0;
        visits[i] = samples[i].run == samples[i - 1].run ? visits[i - 1] + (leftCentre ? 1 : 0) : 0;
    }
    if (samples.empty() || std::ranges::max(visits) == 0) {
        return std::nullopt;
    }
    return Rival{
        contest.ratioOf(contest.fitsIn([&](const CentreSample& sample) { return visits[&sample - samples.data()]; })),
        "the signal changes along each readout, as with relaxation or off-resonance",
        contest.scan.options.contains("field-map") ? "" : "If the image is blurred, give a [[field-map]].",
        contest.scan.options.contains("field-map") || contest.overall < 2 * grossMisfit};
}

} // namespace volute::consistency
