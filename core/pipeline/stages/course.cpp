// Which time points a basis or a fit has, and where its basis comes from.
#include "core/data/timing.hpp"
#include "core/pipeline/stages/framing.hpp"
#include "core/pipeline/stages/preparation.hpp"
#include "core/pipeline/stages/tables.hpp"

#include <numeric>

namespace volute {
namespace {

constexpr std::size_t defaultFrames = 20;

TimeCourse overEchoes(const PreparedScan& prepared, bool needsTimes) {
    const Axis echoes = prepared.binning.axes.named(AxisKind::Echo);
    if (echoes.size < 2) {
        throw refusal("a decay or a frequency needs two echoes or more, and the scan has one",
                      "Name an axis of echoes with [[axes]] or [[split]], and do not [[merge]] them.");
    }
    if (needsTimes && (echoes.coordinates.size() != echoes.size ||
                       std::ranges::min(echoes.coordinates) == std::ranges::max(echoes.coordinates))) {
        throw refusal(text("the scan does not state different times for its {} echoes", echoes.size),
                      "Give them in milliseconds with [[echo-times]].");
    }
    return {.axis = AxisKind::Echo, .points = echoes.size, .ms = echoes.coordinates};
}

TimeCourse overTrains(PreparedScan& prepared, const Recipe& recipe, std::optional<std::size_t> length, double delayMs) {
    if (prepared.scan.varies(&Readout::set)) {
        throw refusal("the scan has several sets, and a train's time points would mix them",
                      {"Select one with [[readouts]], or use [[merge frames]] if they are parts of one series.",
                       {setting("merge", "frames")}});
    }
    TimeCourse course = courseOfTrains(prepared.scan, prepared.clock, length);
    course.delayMs = delayMs;
    course.wholePoints = length.value_or(0);
    course.pointsInImage =
        std::min(course.points, recipe.readoutsPerFrame.value_or(divideUp(course.points, defaultFrames)));
    prepared.binning = binByCourse(prepared.scan, prepared.binning, course);
    return course;
}

/// The frames that the recipe will cut, or else the file's.
std::size_t framesOf(const PreparedScan& prepared, const Recipe& recipe) {
    Findings unseen;
    const std::size_t perFrame = recipe.readoutsPerFrame.value_or(0);
    return (perFrame > 0 ? binIntoFrames(prepared.scan, prepared.trajectory, prepared.binning, perFrame,
                                         recipe.frameStep.value_or(perFrame), unseen)
                         : prepared.binning)
        .axes.sizeOf(AxisKind::Frame);
}

TimeCourse afterInversion(PreparedScan& prepared, const Recipe& recipe, Findings& findings) {
    const std::vector<double> times =
        !recipe.inversionTimesMs.empty() ? recipe.inversionTimesMs : statedInversionTimes(prepared.scan);
    TimeCourse course{.points = times.size(), .ms = times};
    if (times.size() < 2) {
        prepared.clock.require("an inversion recovery");
        course = overTrains(prepared, recipe, recipe.trainLength, times.empty() ? 0 : times.front());
        prepared.binning.inversionMs = mapped<std::vector<double>>(prepared.binning.axes.back().coordinates,
                                                                   [](double seconds) { return 1000 * seconds; });
        findings.note(
            "trains",
            text("The readouts are taken as {} of {} over {} s, by {}, with the first {} ms after an inversion.",
                 counted(course.trains, "train"), course.firstPoint + course.points, course.ms.back() / 1000,
                 prepared.clock.describe(), course.delayMs),
            "Correct that with [[train-length]] and [[inversion-times]].");
    } else if (const std::size_t frames = framesOf(prepared, recipe); frames != times.size()) {
        course.axis = AxisKind::Echo;
        if (const std::size_t echoes = prepared.binning.axes.sizeOf(AxisKind::Echo); echoes != times.size()) {
            throw refusal(
                text("there are {} inversion times, for {} and {} {}", times.size(), counted(frames, "frame"), echoes,
                     echoes == 1 ? "echo" : "echoes"),
                "Give [[inversion-times]] one for each frame or echo, or a single one for a train's first readout.");
        }
    }
    std::vector<double> distinct = course.ms;
    std::ranges::sort(distinct);
    if (std::ranges::unique(distinct).begin() - distinct.begin() < 3 || (course.images() < 3 && !recipe.hasBasis())) {
        throw refusal("an inversion recovery needs three times or more",
                      "Check [[inversion-times]], [[train-length]] and [[readouts-per-frame]].");
    }
    return course;
}

/// One of the array's sides must count the readouts of a train, the frames or the echoes. If both do, the longer is
/// time, since a basis cannot have more vectors than time points.
TimeCourse asInFile(const CurveFile& file, PreparedScan& prepared, const Recipe& recipe) {
    const std::size_t longer = std::ranges::max(file.sides());
    const Axes& axes = prepared.binning.axes;
    const bool longerFits =
        longer == axes.sizeOf(AxisKind::Echo) || (longer == axes.sizeOf(AxisKind::Frame) && !recipe.readoutsPerFrame);
    const auto fits = [&](std::size_t count) {
        return count > 1 && (count == longer || (!longerFits && count == std::ranges::min(file.sides())));
    };
    const Scan& scan = prepared.scan;
    const Readout& last = scan.readouts.back();
    const auto unselected = std::ranges::count_if(scan.beforeSelection, [&](const Readout& readout) {
        return readout.fileIndex > last.fileIndex && readout.slice == last.slice && readout.echo == last.echo;
    });
    const std::size_t excitations =
        std::ranges::max(scan.hasHeader ? prepared.clock.excitations : prepared.clock.sweeps) + 1 +
        static_cast<std::size_t>(unselected);
    if (recipe.trainLength || fits(excitations)) {
        return overTrains(prepared, recipe, recipe.trainLength.value_or(excitations), 0);
    }
    if (const std::size_t frames = framesOf(prepared, recipe); fits(frames)) {
        return {.points = frames};
    }
    if (fits(axes.sizeOf(AxisKind::Echo))) {
        return overEchoes(prepared, false);
    }
    if (prepared.clock.source == ReadoutClock::Source::Stamps) {
        return overTrains(prepared, recipe, std::nullopt, 0);
    }
    Remedy remedy("Give it a value for each readout, frame or echo. If its train is repeated, give [[train-length]].");
    for (const std::size_t side : file.sides()) {
        remedy.fixes.insert(remedy.fixes.end(), side > mostMixedChannels && excitations % side == 0 ? 1 : 0,
                            setting("train-length", toText(side)));
    }
    throw refusal(text("{}: is {} by {}, and the scan has {}, {} and {} for each slice and echo", file.name(),
                       file.sides()[0], file.sides()[1], prepared.binning.axes.describeSizes()[1],
                       counted(framesOf(prepared, recipe), "frame"), counted(excitations, "readout")),
                  remedy);
}

Basis basisInFile(CurveFile& file, const TimeCourse& course, std::optional<std::size_t> rank, bool isDictionary) {
    constexpr std::size_t enoughAtoms = 2000;
    file.load(course);
    if (file.count() <= mostMixedChannels && !isDictionary) {
        Matrix vectors = orthogonalised(file.curves(0, std::min(file.count(), rank.value_or(mostMixedChannels))));
        const Matrix squares = product(adjointOf(vectors), vectors);
        for (std::size_t column = 0; column < vectors.columns; ++column) {
            if (squares(column, column) == 0.0) {
                throw refusal(text("{}: vector {} is zero, or a sum of those before it", file.name(), column),
                              "Leave it out.");
            }
        }
        return {std::move(vectors)};
    }
    // A step that shares no factor with the count meets all values of each of a grid's parameters.
    std::size_t step = divideUp(file.count(), enoughAtoms);
    while (std::gcd(step, file.count()) > 1) {
        ++step;
    }
    Basis basis = basisOf(normalised(file.curves(0, divideUp(file.count(), step), step)), rank, 1e-4, 10);
    if (basis.lost > 0.999) {
        throw refusal(file.name() + ": holds only zeros", "Check how it was saved.");
    }
    return basis;
}

} // namespace

std::string dictionaryOf(const Recipe& recipe) {
    if (!recipe.hasFile("dictionary") && !recipe.hasFile("basis")) {
        throw refusal(text("[[fit dictionary]] has no dictionary"), "Give its file with [[dictionary]].");
    }
    return recipe.file(recipe.hasFile("dictionary") ? "dictionary" : "basis");
}

TimeCourse planCourse(PreparedScan& prepared, const Recipe& recipe, Findings& findings) {
    const BasisChoice model = recipe.hasBasis() ? recipe.basis : BasisChoice::Auto;
    const bool recovers = model == BasisChoice::InversionRecovery || recipe.fit.isRecovery();
    const bool decays = model == BasisChoice::Decay || recipe.fit.isOverEchoes();
    if (recovers && decays) {
        throw refusal(text("[[basis {}]] does not go with [[fit {}]]", nameOf(model), formatFit(recipe.fit)),
                      {"Use [[basis auto]].", {setting("basis", "auto")}});
    }
    std::optional<CurveFile> dictionary;
    if (recipe.fit.kind == FitKind::Dictionary) {
        dictionary.emplace(dictionaryOf(recipe));
    }
    std::optional<CurveFile> file =
        recipe.hasBasis() && recipe.hasFile("basis") ? CurveFile(recipe.file("basis")) : dictionary;
    TimeCourse course;
    if (recovers) {
        course = afterInversion(prepared, recipe, findings);
    } else if (decays) {
        course = overEchoes(prepared, true);
    } else if (file) {
        course = asInFile(*file, prepared, recipe);
    }
    if (const double latest = course.ms.empty() ? 1e9 : std::ranges::max(course.ms);
        latest < (recovers ? 20 : 0.2) && (recovers || decays)) {
        findings.warn("times-doubtful", text("The latest time is only {} ms.", latest),
                      "Give times in milliseconds, and not in seconds.");
    }
    course.inverts = recovers || !course.pointOfReadout.empty();
    if (dictionary) {
        dictionary->load(course);
        std::ignore = dictionary->parameter(recipe.fit.parameter); // so that a wrong name is refused before the work
    }
    if (recipe.hasBasis() && file && model == BasisChoice::Auto) {
        course.basis = basisInFile(*file, course, recipe.rank, dictionary && dictionary->name() == file->name());
    } else if (recipe.hasBasis() && recovers) {
        course.basis = basisOf(recoveryCurves(course.ms), recipe.rank, 1e-4, 6);
    }
    if (const auto& basis = course.basis) {
        describeBasis(
            text("has {} over {}", counted(basis->vectors.columns, "vector"), counted(course.points, "time point")),
            basis->lost, findings);
    }
    return course;
}

} // namespace volute
