#include "core/consistency/consistency.hpp"

#include "core/base/text.hpp"
#include "core/consistency/contest.hpp"

namespace volute {
namespace {

using namespace consistency;

/// A smaller misfit starts no contest. Where distant readouts meet all over k-space, the misfit hides nothing, and only
/// a visible one does.
constexpr double suspectMisfit = 0.05;
/// What no rival explains is reported from here on. Sound real scans leave up to about 0.15.
constexpr double unexplainedMisfit = 0.33;

constexpr float unknownMisfit = std::numeric_limits<float>::quiet_NaN();
float figureOf(const Misfit& misfit) { return misfit.isKnown() ? static_cast<float>(misfit.value()) : unknownMisfit; }
long percent(double share) { return std::lround(100 * share); }

struct SheetSurvey {
    std::size_t image = 0;
    Sheet runs;
    Misfit misfit;
    /// The larger of its sure squares, under either focus.
    double keenest = 0;
    /// The mean over its probes.
    double power = 0;
    bool overlaps = false;
    bool isWellMixed = false;
    std::vector<Misfit> byRun;
    std::vector<Misfit> byCoil;
};

SheetSurvey surveyOf(const CheckedScan& scan, Sheet runs, const std::vector<double>& noise, std::size_t probes) {
    scan.observer.throwIfStopped();
    Centre centre = centreOf(scan, std::move(runs), noise, probes);
    const Predictor predictor(centre, {centre.cells()}, scan.pool);
    const Fits fits = predictor.fits(centre.values);
    SheetSurvey survey{.misfit = misfitOf(centre, fits, Focus::Everywhere),

                       .overlaps = std::ranges::count(fits, true, &ProbeFit::isPredictable) >= fewestProbes,
                       .isWellMixed = foreignShare(fits) > 0.5,
                       .byRun = misfitsOfRuns(centre, fits),
                       .byCoil = std::vector<Misfit>(noise.size())};
    const std::vector<double> weights = probeWeights(centre, fits, Focus::Everywhere);
    const Array<Complex> residuals = predictor.residuals(centre.values);
    for (std::size_t probe = 0; probe < fits.size(); ++probe) {
        survey.power += fits[probe].power / static_cast<double>(fits.size());
        for (std::size_t coil = 0; coil < noise.size(); ++coil) {
            const double power = squaredMagnitude(centre.values[centre.probes[probe] * noise.size() + coil]);
            survey.byCoil[coil].add(
                {weights[probe] * (squaredMagnitude(residuals[probe * noise.size() + coil]) - noise[coil]),
                 weights[probe] * (power - noise[coil])});
        }
    }
    survey.keenest = std::max(survey.misfit.surelySquared(), misfitOf(centre, fits, Focus::Crossings).surelySquared());
    survey.runs = std::move(centre.runs);
    return survey;
}

/// The part, of so many, whose misfit stands out from the others'.
std::optional<std::size_t> outstanding(const std::vector<Misfit>& parts) {
    const auto errorOf = [](const Misfit& part) { return part.isKnown() ? part.squared() : 0; };
    const auto worst = std::ranges::max_element(parts, {}, errorOf);
    Misfit rest;
    std::ranges::for_each(parts, [&](const Misfit& part) { rest.add(&part == &*worst ? Misfit{} : part); });
    return rest.isKnown() && errorOf(*worst) > 2.5 * rest.squared() ? std::optional(worst - parts.begin())
                                                                    : std::nullopt;
}

/// Whether a few consecutive readouts disagree grossly. Where all follow each other in k-space, that is all that shows
/// of a wrong order.
bool hasBreak(const SheetSurvey& survey) {
    const std::size_t width = std::max<std::size_t>(6, survey.runs.size() / 24);
    for (std::size_t first = width; first + 2 * width <= survey.runs.size(); first += width / 3) {
        Misfit window;
        std::ranges::for_each(std::span(survey.byRun).subspan(first, width),
                              [&](const Misfit& run) { window.add(run); });
        if (window.isKnown() && window.surelySquared() > std::max(0.1, 6 * survey.misfit.squared())) {
            return true;
        }
    }
    return false;
}

std::string whereItLies(const CheckedScan& scan, const SheetSurvey& survey, Location& first) {
    const std::size_t parts = std::clamp<std::size_t>(survey.runs.size() / 4, 1, 6);
    std::vector<Misfit> byTime(parts);
    std::vector<Misfit> byAngle(parts);
    std::vector<Misfit> byParity(2);
    for (std::size_t run = 0; run < survey.runs.size(); ++run) {
        byTime[run * parts / survey.runs.size()].add(survey.byRun[run]);
        byParity[run % 2].add(survey.byRun[run]);
        if (const double share = statedAngle(scan, survey.runs[run]) / pi + 2; std::isfinite(share)) {
            byAngle[static_cast<std::size_t>(share * static_cast<double>(parts)) % parts].add(survey.byRun[run]);
        }
    }
    const auto readoutAt = [&](std::size_t run) { return scan.scan.readouts[survey.runs[run].readout].fileIndex; };
    std::vector<std::string> places;
    if (const auto part = outstanding(byTime)) {
        first.readout = readoutAt(divideUp(*part * survey.runs.size(), parts));
        places.push_back(text("in readouts {} to {}", *first.readout,
                              readoutAt(divideUp((*part + 1) * survey.runs.size(), parts) - 1)));
    }
    if (const auto part = outstanding(byAngle)) {
        places.push_back(text("at angles from {}° to {}°", *part * 180 / parts, (*part + 1) * 180 / parts));
    }
    if (outstanding(byParity)) {
        places.emplace_back("in every other readout");
    }
    if (const auto coil = outstanding(survey.byCoil)) {
        first.coil = scan.samples.fileCoils[*coil];
        places.push_back(text("in coil {}", *first.coil));
    }
    return places.empty() ? "It is spread evenly over time, angle and the coils."
                          : text("It lies mostly {}.", join(places, " and "));
}

/// A frame of few readouts can tell little, so the frames that follow it are added. Empty if there is no need or none.
Sheet withLaterFrames(const CheckedScan& scan, const SheetSurvey& survey, std::size_t enoughRuns) {
    const Axes& axes = scan.binning.axes;
    const std::size_t stride = scan.binning.frameStride();
    const auto levelOf = [&](const Sheet& sheet) {
        return scan.dimensions() == 2 ? scan.trajectory.points[sheet[0].first + sheet[0].count / 2][2] : 0;
    };
    Sheet joined;
    for (std::size_t image = survey.image % stride; image < axes.volumes() && joined.size() < enoughRuns;
         image += stride) {
        for (const Sheet& sheet : sheetsOf(scan, scan.binning.bins[image])) {
            if (std::abs(levelOf(sheet) - levelOf(survey.runs)) < 1e-3) {
                joined.insert(joined.end(), sheet.begin(), sheet.end());
            }
        }
    }
    return survey.runs.size() < enoughRuns && joined.size() > survey.runs.size() ? joined : Sheet();
}

/// Returns whether a rival explains the misfit. It is reported if it matters.
bool reportWinner(const CheckedScan& scan, const SheetSurvey& survey, Sheet runs, const std::vector<double>& noise,
                  Findings& findings) {
    const bool joinsFrames = runs.size() > survey.runs.size();
    const Contest contest(scan, std::move(runs), noise);
    const bool overlaps = std::ranges::count(contest.fits, true, &ProbeFit::isPredictable) >= fewestProbes;
    const Entry winner = overlaps && contest.misfit.surelySquared() > suspectMisfit * suspectMisfit
                             ? winnerOf(contest, joinsFrames)
                             : Entry();
    if (!winner) {
        return false;
    }
    if (contest.effectOf(*winner) < visibleMisfit) {
        return !joinsFrames && winner->ratio * contest.misfit.squared() < grossMisfit * grossMisfit;
    }
    const std::string image = scan.binning.bins.size() > 1 && !joinsFrames
                                  ? text("In {}, the", scan.binning.axes.describe(survey.image))
                                  : "The";
    const std::string evidence =
        contest.misfit.isKnown()
            ? text("{} readouts disagree by {}% where they overlap, and by {}% if {}.", image,
                   percent(contest.misfit.value()), percent(std::sqrt(contest.misfit.squared() * winner->ratio)),
                   winner->claim)
            : text("{} centre of k-space holds no signal, and it does if {}.", image, winner->claim);
    if (winner->isExpected) {
        findings.note("signal-changes", evidence, winner->remedy);
    } else {
        findings.warn("model-mismatch", evidence, winner->remedy);
    }
    return true;
}

void diagnose(const CheckedScan& scan, const std::vector<SheetSurvey>& surveys, const std::vector<double>& noise,
              Findings& findings) {
    // Faint slices and outer partitions matter little, and have the least certain figures.
    const SheetSurvey& strongest = *std::ranges::max_element(surveys, {}, &SheetSurvey::power);
    const auto concernOf = [&](const SheetSurvey& survey) {
        const double share = survey.power / (strongest.power + 1e-300);
        const bool isStack = scan.trajectory.dimensions() > scan.dimensions();
        return survey.misfit.isKnown() && share > (isStack ? 0.2 : 0.02) ? survey.keenest : -1;
    };
    const SheetSurvey& worst =
        strongest.misfit.isKnown() ? *std::ranges::max_element(surveys, {}, concernOf) : strongest;
    const bool isSuspect = worst.misfit.isKnown()
                               ? concernOf(worst) > std::pow(worst.isWellMixed ? visibleMisfit : suspectMisfit, 2)
                               : worst.overlaps;
    if (Sheet joined = withLaterFrames(
            scan, worst, isSuspect && (scan.isPieced || scan.options.contains("readouts-per-frame")) ? 512 : 64);
        !joined.empty() && reportWinner(scan, worst, std::move(joined), noise, findings)) {
        return;
    }
    if (!isSuspect || reportWinner(scan, worst, worst.runs, noise, findings)) {
        return;
    }
    const std::optional<std::size_t> coil = outstanding(worst.byCoil);
    const bool coilFails = coil && worst.byCoil[*coil].squared() > std::max(0.3, 10 * worst.misfit.squared() / 3) &&
                           worst.byCoil[*coil].signal * static_cast<double>(10 * noise.size()) > worst.misfit.signal;
    if (concernOf(worst) > unexplainedMisfit * unexplainedMisfit || coilFails || (!scan.isPieced && hasBreak(worst))) {
        Location first;
        const std::string place = whereItLies(scan, worst, first);
        findings.warn(
            "model-mismatch",
            text("{} readouts disagree by {}% where they overlap, and no other reading of the scan explains "
                 "that. {}",
                 scan.binning.bins.size() > 1 ? text("In {}, the", scan.binning.axes.describe(worst.image)) : "The",
                 percent(worst.misfit.value()), place),
            "Check that the trajectory belongs to these samples and has their order, and check [[axes]]. The "
            "report gives each readout's misfit.",
            1, first);
    }
}

} // namespace

Consistency checkConsistency(const CheckedScan& scan, Findings& findings) {
    const std::vector<double> noise = noiseBounds(scan);
    std::vector<SheetSurvey> surveys;
    for (std::size_t image = 0; image < scan.binning.bins.size(); ++image) {
        for (Sheet& runs : sheetsOf(scan, scan.binning.bins[image])) {
            surveys.push_back({image, std::move(runs)});
        }
    }
    Consistency result{.images = std::vector<float>(scan.binning.bins.size(), unknownMisfit),
                       .readouts = std::vector<float>(scan.scan.readouts.back().fileIndex + 1, unknownMisfit),
                       .coils = std::vector<float>(scan.scan.coils, unknownMisfit)};
    // The weights level each sheet, so its sums are scaled back to its power before they are pooled.
    const auto pooled = [](const SheetSurvey& survey, const Misfit& part) {
        const double scale = survey.misfit.isKnown() ? survey.power / survey.misfit.signal : 0;
        return Misfit{scale * part.error, scale * part.signal};
    };
    Misfit whole;
    std::vector<Misfit> byImage(result.images.size());
    std::vector<Misfit> byCoil(noise.size());
    std::vector<Misfit> byReadout(result.readouts.size());
    const std::size_t probes = std::clamp<std::size_t>(1024 / std::max<std::size_t>(surveys.size(), 1), 48, 384);
    const auto surveyAll = [&](std::size_t begin, std::size_t end) {
        for (SheetSurvey& survey : std::span(surveys).subspan(begin, end - begin)) {
            const std::size_t image = survey.image;
            survey = surveyOf(scan, std::move(survey.runs), noise, probes);
            survey.image = image;
        }
    };
    // A file is read by one thread at a time, and a few sheets leave threads idle that each could use.
    if (scan.samples.isHeld() && surveys.size() >= scan.pool.size()) {
        scan.pool.runRanges(surveys.size(), surveyAll, 1);
    } else {
        surveyAll(0, surveys.size());
    }
    for (const SheetSurvey& survey : surveys) {
        whole.add(pooled(survey, survey.misfit));
        byImage[survey.image].add(pooled(survey, survey.misfit));
        for (std::size_t coil = 0; coil < noise.size(); ++coil) {
            byCoil[coil].add(pooled(survey, survey.byCoil[coil]));
        }
        for (std::size_t run = 0; run < survey.runs.size(); ++run) {
            byReadout[scan.scan.readouts[survey.runs[run].readout].fileIndex].add(pooled(survey, survey.byRun[run]));
        }
    }
    result.misfit = figureOf(whole);
    std::ranges::transform(byImage, result.images.begin(), figureOf);
    std::ranges::transform(byReadout, result.readouts.begin(), figureOf);
    for (std::size_t coil = 0; coil < noise.size(); ++coil) {
        result.coils[scan.samples.fileCoils[coil]] = figureOf(byCoil[coil]);
    }
    if (!surveys.empty()) {
        diagnose(scan, surveys, noise, findings);
    }
    return result;
}

} // namespace volute
