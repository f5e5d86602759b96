// Rivals that pair the samples with the trajectory in another way.
#include "core/base/text.hpp"
#include "core/consistency/contest.hpp"
#include "core/trajectory/rereading.hpp"

namespace volute::consistency {
namespace {

/// Within one sheet, counting the readouts there and counting them through the file may come to the same, and then only
/// the other sheets tell. A scanner alternates through the file, and an array is more often made image by image.
Remedy alternation(const Contest& contest, const std::string& option, const std::string& inImage,
                   const std::string& inFile) {
    const CheckedScan& scan = contest.scan;
    const auto offsetOf = [&](const Run& run) { return (scan.inPartition.place[run.readout] + run.readout) % 2; };
    const bool fitsSheet =
        std::ranges::all_of(contest.sheet, [&](const Run& run) { return offsetOf(run) == offsetOf(contest.sheet[0]); });
    bool differs = false;
    for (std::size_t readout = 0; readout < scan.scan.readouts.size(); ++readout) {
        differs = differs || (scan.inPartition.place[readout] + readout) % 2 == 1;
    }
    std::vector<Fix> fixes{contest.toggled(option, inImage)};
    if (fitsSheet && differs && !inFile.empty()) {
        fixes.insert(scan.scan.hasHeader ? fixes.begin() : fixes.end(), contest.toggled(option, inFile));
    }
    return {text("Use {}.",
                 join(fixes, ", or else ",
                      [](const Fix& fix) { return text("[[{} {}]]", fix.options[0].first, fix.options[0].second); })),
            fixes};
}

Rival reversal(const Contest& contest, Reversal which) {
    const Centre& centre = contest.centre;
    const auto isTurned = [&](const CentreSample& sample) { return reverses(which, contest.placeOf(sample.run), 0); };
    Array<CentreSample> samples = centre.samples;
    Array<Complex> values = centre.values;
    Fits fits;
    if (isAboutCentre(which)) {
        for (CentreSample& sample : samples) {
            sample = isTurned(sample) ? CentreSample{-sample.cell, -sample.step, sample.run, sample.index} : sample;
        }
        fits = contest.fitsOf({mapped<Array<Point>>(samples, std::mem_fn(&CentreSample::cell))}, values);
    } else {
        values = valuesFrom(contest.scan, centre, [&](const CentreSample& sample) {
            const Run& run = centre.runs[sample.run];
            return run.first + (isTurned(sample) ? run.count - 1 - sample.index : sample.index);
        });
        fits = contest.predictor.fits(values);
    }
    return {.ratio = contest.ratioOf(fits),
            .claim = which == Reversal::All ? "the readouts run backwards" : "every other readout runs backwards",
            .remedy = alternation(contest, "reverse-readouts", nameOf(which),
                                  which == Reversal::Odd ? nameOf(Reversal::OddInFile) : ""),
            .reading = std::pair(std::move(samples), std::move(values))};
}

bool isRepeatOf(const Trajectory& trajectory, const Run& a, const Run& b) {
    const auto same = [&](std::size_t index) {
        return distance(trajectory.points[a.first + index], trajectory.points[b.first + index]) < 1e-4;
    };
    return a.count == b.count && same(a.count / 5) && same(a.count * 3 / 4);
}

/// As the trajectory repeats itself: so many times, in stretches of so many readouts.
std::optional<Split> repeatsOf(const Contest& contest) {
    const Sheet& sheet = contest.sheet;
    const auto repeats = [&](const Run& run) { return isRepeatOf(contest.scan.trajectory, sheet.front(), run); };
    const auto again = std::find_if(sheet.begin() + 1, sheet.end(), repeats);
    if (again == sheet.end()) {
        return std::nullopt;
    }
    const auto stride = static_cast<std::size_t>(again - sheet.begin());
    Split split;
    while (split.images * stride < sheet.size() && repeats(sheet[split.images * stride])) {
        ++split.images;
    }
    const std::vector<std::size_t>& places = contest.scan.byCounters.place;
    split.stretch = places[again->readout] - std::min(places[again->readout], places[sheet.front().readout]);
    return split.stretch > 0 && split.images <= Split::mostImages ? std::optional(split) : std::nullopt;
}

Fits splitFits(const Contest& contest, const Split& split) {
    return contest.fitsIn([&](const CentreSample& sample) { return split.imageOf(contest.splitPlaceOf(sample.run)); });
}

Rival splitRival(Split split, double ratio) {
    const bool inTurn = split.stretch == 1;
    std::vector<Fix> fixes;
    for (const AxisKind kind : {inTurn ? AxisKind::Echo : AxisKind::Frame, AxisKind::Slice}) {
        split.kind = kind;
        fixes.push_back(setting("split", describe(split)));
    }
    return {
        ratio,
        inTurn ? text("they belong to {} images in turn, such as echoes or slices", split.images)
               : text("each {} of them make one of {} images, such as frames or slices", split.stretch, split.images),
        {text("Use [[split {}]], or [[split {}]].", fixes[0].options[0].second, fixes[1].options[0].second), fixes}};
}

/// A generator turns on with every readout, though the images that take turns share each angle.
Entry sharedAngles(const Contest& contest, const Split& split) {
    const CheckedScan& scan = contest.scan;
    if (scan.scan.generator.empty() || contest.misfit.value() < grossMisfit) {
        return std::nullopt;
    }
    const double step = statedAngle(scan, contest.sheet[1]) - statedAngle(scan, contest.sheet[0]);
    const bool spansHalfCircle = scan.scan.generator == "radial" && !scan.options.contains("spoke-angle");
    const auto turned = turnedTo(contest, [&](std::size_t run) {
        const std::size_t spoke = contest.splitPlaceOf(run) / split.images;
        return step * static_cast<double>(spoke * (spansHalfCircle ? split.images : 1));
    });
    if (!turned) {
        return std::nullopt;
    }
    const Placement placement{mapped<Array<Point>>(*turned, std::mem_fn(&CentreSample::cell)),
                              mapped<Array<std::uint32_t>>(*turned, [&](const CentreSample& sample) {
                                  return static_cast<std::uint32_t>(split.imageOf(contest.splitPlaceOf(sample.run)));
                              })};
    return splitRival(split, contest.ratioOf(contest.fitsOf(placement, contest.centre.values)));
}

} // namespace

Entry negatedReadouts(const Contest& contest) {
    if (!contest.scan.runsAreReadouts() || contest.misfit.value() < grossMisfit) {
        return std::nullopt;
    }
    Array<Complex> values = contest.centre.values;
    for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] *= contest.placeOf(contest.centre.samples[i / contest.centre.coils.size()].run) % 2 == 1 ? -1 : 1;
    }
    return Rival{.ratio = contest.ratioOf(contest.predictor.fits(values)),
                 .claim = "every other readout has the opposite sign, as a phase cycle leaves it",
                 .remedy = alternation(contest, "readout-phase", "alternate", "alternate-in-file"),
                 .reading = std::pair(contest.centre.samples, std::move(values))};
}

Entry reversedReadouts(const Contest& contest) {
    Entry best;
    if (contest.scan.runsAreReadouts() && contest.misfit.value() > grossMisfit / 2) {
        using enum Reversal;
        for (const Reversal which : {Odd, Even, All, OddAboutCentre}) {
            keepBetter(best, reversal(contest, which));
        }
    }
    return best;
}

Entry storedInPasses(const Contest& contest) {
    const CheckedScan& scan = contest.scan;
    const Sheet& sheet = contest.sheet;
    const auto isInPlace = [&](const Run& run) {
        return run.count == sheet.front().count && scan.inPartition.groupSize[run.readout] == sheet.size() &&
               &run == &sheet[scan.inPartition.place[run.readout]];
    };
    if (!scan.runsAreReadouts() || scan.options.contains("readout-order") || !std::ranges::all_of(sheet, isInPlace)) {
        return std::nullopt;
    }
    Entry best;
    const std::size_t mostPasses = contest.misfit.value() > 2 * grossMisfit ? 8 : 3;
    for (std::size_t tried = 4; tried < 2 * (std::min(mostPasses, sheet.size() / 2) + 1); ++tried) {
        const Passes passes{tried / 2, tried % 2 == 1};
        // The samples that a stretch of the trajectory gets are found by the opposite order.
        const std::vector<std::size_t> holder = Passes{passes.count, !passes.ofTrajectory}.sources(sheet.size());
        const Array<Complex> values = valuesFrom(scan, contest.centre, [&](const CentreSample& sample) {
            return sheet[holder[contest.placeOf(sample.run)]].first + sample.index;
        });
        keepBetter(best, Rival{.ratio = contest.ratioOf(contest.predictor.fits(values)),
                               .claim = text("the {} in {} interleaved passes, and the {} not",
                                             passes.ofTrajectory ? "trajectory is listed" : "samples are stored",
                                             passes.count, passes.ofTrajectory ? "samples are" : "trajectory is"),
                               .remedy = {text("Use [[readout-order {}]].", describe(passes)),
                                          {setting("readout-order", describe(passes))}},
                               .effect = 1,
                               .reading = std::pair(contest.centre.samples, values)});
    }
    return best;
}

Entry repeatedImages(const Contest& contest) {
    const std::optional<Split> split =
        contest.scan.runsAreReadouts() && !contest.scan.options.contains("split") ? repeatsOf(contest) : std::nullopt;
    if (!split) {
        return std::nullopt;
    }
    // Repeats overlap everywhere, and so may disagree only where each image alone cannot be tested.
    const Fits fits = splitFits(contest, *split);
    return splitRival(*split, std::min(contest.ratioOf(fits), misfitOf(contest.centre, fits, contest.focus).squared() /
                                                                  contest.misfit.squared()));
}

Entry mergedImages(const Contest& contest) {
    const CheckedScan& scan = contest.scan;
    if (!scan.runsAreReadouts() || scan.options.contains("split")) {
        return std::nullopt;
    }
    Entry best;
    const std::size_t mostImages = contest.misfit.value() > 1.5 * grossMisfit ? 8 : 3;
    for (std::size_t images = 2; images <= std::min(mostImages, contest.centre.runs.size() / 4); ++images) {
        const Split split{.images = images};
        if (!scan.scan.generator.empty()) {
            keepBetter(best, sharedAngles(contest, split));
        } else if (const Fits fits = splitFits(contest, split); foreignShare(fits) > 0.7 * foreignShare(contest.fits)) {
            // Every eighth golden-angle spoke, say, lies beside the one before, and so would hide any slow change.
            keepBetter(best, splitRival(split, contest.ratioOf(fits)));
        }
    }
    return best;
}

} // namespace volute::consistency
