#include "core/pipeline/trajectory_job.hpp"

#include "core/compute/cpu/cpu_backend.hpp"
#include "core/io/arrays/array_file.hpp"
#include "core/io/arrays/npy.hpp"
#include "core/io/arrays/response_file.hpp"
#include "core/io/open_scan.hpp"
#include "core/io/raw/pulseq/playback.hpp"
#include "core/pipeline/stages/preparation.hpp"
#include "core/pipeline/stages/reading.hpp"
#include "core/pipeline/summaries.hpp"
#include "core/recipe/option.hpp"

namespace volute {
namespace {

/// Refuses options that need a scan.
void requireFitsSequence(const Recipe& recipe, Units unit) {
    for (const Option& option : recipeOptions()) {
        const bool applies = option.name.starts_with("girf") ||
                             (option.name == "delays" && !recipe.delays.isEstimated()) ||
                             option.place.first == OptionGroup::Computing;
        if (!applies && option.get(recipe) != option.get({})) {
            throw refusal(text("[[{} {}]] needs a scan, and this is a sequence alone", option.name, option.get(recipe)),
                          "Give the scan as the input, and the sequence with [[traj]].");
        }
    }
    if (unit != Units::Auto && unit != Units::CyclesPerMetre && unit != Units::RadiansPerMetre) {
        throw refusal(text("a sequence alone has no image, and so no {}", nameOf(unit)), "Ask for a unit per metre.");
    }
}

void delaySamples(std::span<Point> points, const DelayChoice& choice, double dwell) {
    // Delays pass over points that are far beyond π.
    constexpr double scale = 0x1p20;
    std::ranges::for_each(points, [](Point& k) { k = (1 / scale) * k; });
    applyDelays(points, std::array<std::size_t, 2>{0, points.size()}, choice.inSamples(3, dwell));
    std::ranges::for_each(points, [](Point& k) { k = scale * k; });
}

PlayedTrajectory writeSequence(OutputFile& file, const std::string& path, const Recipe& recipe, Units unit,
                               Findings& findings, Observer& observer) {
    requireFitsSequence(recipe, unit);
    const pulseq::Playback playback(pulseq::readSequence(path));
    if (playback.events.empty()) {
        throw refusal(path + ": the sequence has no ADC event, and so no trajectory", "Give the sequence of a scan.");
    }
    std::optional<GradientResponse> response;
    std::optional<pulseq::DeviationTracker> tracker;
    if (recipe.hasFile("girf")) {
        tracker.emplace(playback,
                        response.emplace(readGradientResponse(recipe.file("girf"), recipe.girfBandwidthKhz, findings)),
                        unitDirections);
    }
    PlayedTrajectory played{.shape = {0, 3}, .unit = unit == Units::Auto ? Units::CyclesPerMetre : unit};
    std::ranges::for_each(playback.events,
                          [&](const pulseq::Event& event) { played.shape[0] += playback.adcOf(event).samples; });
    writeNpy<float>(file, {}, played.shape, false);
    constexpr std::size_t pieceValues = std::size_t{1} << 18;
    std::vector<float> piece;
    const double scale = played.unit == Units::RadiansPerMetre ? 2 * pi : 1;
    Array<Point> points;
    for (const pulseq::Event& event : playback.events) {
        observer.throwIfStopped();
        if (const std::size_t samples = playback.adcOf(event).samples; samples > points.capacity()) {
            requireMemory(bytesOf(samples, 3 * sizeof(Point)), path + ": its trajectory");
        }
        points.resize(playback.adcOf(event).samples);
        playback.pointsOf(event, points);
        if (tracker) {
            std::ranges::transform(points, tracker->of(event), points.begin(),
                                   [](const Point& k, const Deviation& one) { return k + one.k; });
        }
        if (recipe.delays.mode == DelayChoice::Mode::Given) {
            delaySamples(points, recipe.delays, playback.adcOf(event).dwell);
        }
        piece.resize(piece.size() + 3 * points.size());
        for (auto next = piece.end() - 3 * std::ssize(points); const Point& k : points) {
            next =
                std::ranges::transform(k, next, [scale](double part) { return static_cast<float>(scale * part); }).out;
        }
        if (piece.size() >= pieceValues || &event == &playback.events.back()) {
            file.write(std::as_bytes(std::span(piece)));
            piece.clear();
        }
    }
    return played;
}

/// An array file that holds one array, and is given no other trajectory, is the trajectory itself.
bool isBareTrajectory(const ArrayName& name, const Recipe& recipe) {
    return recogniseFormat(name).openRecords == nullptr && recipe.trajectory.empty() && openArrays(name).size() == 1;
}

Scan selectedTrajectory(const std::string& input, const Recipe& recipe, Findings& findings) {
    Scan scan = openTrajectory(input);
    applySelection(scan, recipe.selection, findings);
    applyTrim(scan, recipe.trim, findings);
    return scan;
}

} // namespace

std::shared_ptr<const PreparedScan> prepareTrajectory(const std::string& input, const Recipe& recipe, Report& report,
                                                      Observer& observer) {
    Job job{input, recipe, Goal::Description};
    job.recipe.check = Checking::Off;
    job.scan = isBareTrajectory(ArrayName(input), recipe) ? selectedTrajectory(input, recipe, report.findings)
                                                          : readScan(input, recipe, report.findings, observer);
    return runJob(std::move(job), report, observer).prepared;
}

std::shared_ptr<const PreparedScan> examineTrajectory(const std::string& input, const Recipe& recipe, Report& report,
                                                      Observer& observer) {
    Runner runner(report, observer);
    runner.record(jobEntry(recipe, false));
    const auto stored = std::make_shared<const Scan>(runner.run(Stage::Read, [&](Notes& notes) {
        if (&recogniseFormat(ArrayName(input)) != &pulseqFormat) {
            return selectedTrajectory(input, recipe, notes);
        }
        return openScan({.input = input,
                         .selection = recipe.selection,
                         .onlyToDescribe = true,
                         .trim = recipe.trim,
                         .keepsPoints = true},
                        notes, observer);
    }));
    if (stored->trajectory.empty()) {
        throw refusal(input + ": the sequence has no ADC event for an image, and so no trajectory",
                      "Open the sequence of a scan.");
    }
    const auto prepared = std::make_shared<PreparedScan>(*stored);
    prepared->stored = stored;
    const auto host = makeCpuBackend(recipe.threads);
    layOut(*prepared, recipe, host->hostThreads(), runner);
    if (recipe.delays.isEstimated()) {
        throw refusal("delays are estimated from samples, and this is a trajectory alone",
                      "Give [[delays]] as numbers.");
    }
    moveTrajectory(*prepared, recipe, *host, runner);
    runner.run(Stage::Range, [&](Notes& notes) {
        const RangeCheck range =
            checkRange(prepared->scan, recipe.outOfRange, prepared->trajectory, host->hostThreads());
        runner.record(rangeEntry(range));
        judgeRange(*prepared, recipe, range, notes);
    });
    return prepared;
}

PlayedTrajectory writeTrajectory(OutputFile& file, const std::string& input, const Recipe& recipe, Units unit,
                                 Report& report, Observer& observer) {
    const ArrayName name(input);
    if (&recogniseFormat(name) == &pulseqFormat) {
        return writeSequence(file, name.path, recipe, unit, report.findings, observer);
    }
    const std::shared_ptr<const PreparedScan> prepared = prepareTrajectory(input, recipe, report, observer);
    PlayedTrajectory played{.unit = unit == Units::Auto ? Units::Radians : unit};
    const auto toRadians =
        radiansPerUnit(played.unit, prepared->trajectory.encodedMatrix, prepared->space.encodedFovMm);
    if (!toRadians) {
        throw refusal(text("a trajectory in {} needs the field of view", nameOf(unit)),
                      "Give it in millimetres with [[fov]].");
    }
    Point scale{};
    std::ranges::transform(*toRadians, scale.begin(), [](double factor) { return factor > 0 ? 1 / factor : 0; });
    const Image list = usedTrajectory(*prepared, scale);
    played.shape = shapeOfList(list);
    writeNpy<float>(file, list.realValues(list.values), played.shape, false);
    return played;
}

} // namespace volute
