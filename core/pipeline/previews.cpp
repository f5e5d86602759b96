#include "core/pipeline/previews.hpp"

#include "core/io/arrays/array_file.hpp"
#include "core/io/images/reference.hpp"
#include "core/io/open_scan.hpp"
#include "core/pipeline/pipeline.hpp"
#include "core/pipeline/stages/reading.hpp"

#include <filesystem>

namespace volute {
namespace {

/// Those that may hold a trajectory. In a crowded folder, the ones whose names start most like the scan's.
std::vector<std::string> filesBeside(const std::string& input) {
    constexpr std::size_t mostTried = 40;
    constexpr std::array endings{".npy", ".npz", ".cfl", ".mat", ".h5", ".hdf5", ".seq", ".txt", ".csv"};
    const std::string own = std::filesystem::absolute(ArrayName(input).path);
    std::vector<std::string> files = referenceFiles(std::filesystem::path(own).parent_path());
    std::erase_if(files, [&](const std::string& file) {
        return file == own ||
               std::ranges::none_of(endings, [&](const char* ending) { return lowercase(file).ends_with(ending); });
    });
    std::ranges::stable_sort(files, std::greater{}, [&](const std::string& file) {
        return std::ranges::mismatch(file, own).in1 - file.begin();
    });
    files.resize(std::min(files.size(), mostTried));
    return files;
}

/// The stretch that has the readouts of the commonest length, and its even and its odd ones, as two scans that are
/// interleaved have them.
std::vector<std::string> likelyParts(const Scan& scan) {
    std::map<std::size_t, std::vector<std::size_t>> byLength;
    std::ranges::for_each(scan.readouts,
                          [&](const Readout& readout) { byLength[readout.samples].push_back(readout.fileIndex); });
    const std::vector<std::size_t>& most =
        std::ranges::max_element(byLength, {}, [](const auto& entry) { return entry.second.size(); })->second;
    const std::size_t stop = most.back() + 1;
    return {text("{}:{}", most.front(), stop), text("{}:{}:2", most.front(), stop),
            text("{}:{}:2", most.front() + 1, stop)};
}

/// Spokes are many and short, and the arms of a spiral would make a huge image of them.
bool isPlausible(Generator generator, const Scan& scan) {
    return generator == Generator::Spiral ||
           (scan.readouts.size() >= 8 && scan.readouts.front().samples <= (makesVolume(generator) ? 1024U : 2048U));
}

} // namespace

Recipe plainGridding(Recipe recipe) {
    for (const Option& option : recipeOptions()) {
        const bool isAboutTime = option.place.first == OptionGroup::Time && option.outdates != Outdates::Reading;
        if (isAboutTime || option.place.first == OptionGroup::Method || option.value.file == FileKind::OverImage) {
            option.set(recipe, option.get({}));
        }
    }
    recipe.device = Device::Cpu;
    return recipe;
}

bool lacksTrajectory(const std::string& input, const Recipe& recipe, Observer& observer) {
    try {
        Findings findings;
        return readScan(input, recipe, findings, observer, true).hasSamples() &&
               findings.find("no-trajectory") != nullptr;
    } catch (const Error&) {
        return false;
    }
}

TrajectoryChoices trajectoryChoices(const std::string& input, const Recipe& recipe, Observer& observer) {
    Findings unseen;
    const Scan described = readScan(input, recipe, unseen, observer, true);
    TrajectoryChoices choices;
    std::optional<Error> refused;
    const auto tryFix = [&](const Fix& fix, std::vector<Fix>& fitting) {
        observer.throwIfStopped();
        try {
            Recipe tried = recipe;
            std::ranges::for_each(fix.options,
                                  [&](const auto& option) { recipeOption(option.first).set(tried, option.second); });
            const Scan scan = readScan(input, tried, unseen, observer);
            if (const auto generator = fromName<Generator>(tried.trajectory);
                !generator || isPlausible(*generator, scan)) {
                fitting.push_back(fix);
            }
            return true;
        } catch (const Error& error) {
            refused = refused.value_or(error);
            return false;
        }
    };
    for (const std::string& file : filesBeside(input)) {
        const std::string name = std::filesystem::path(file).filename();
        refused.reset();
        if (tryFix({{{"traj", file}}, name}, choices.files) || !holdsOnlyTrajectory(file)) {
            continue;
        }
        const std::size_t before = choices.files.size();
        for (const std::string& part :
             described.hasHeader && !recipe.selection.range ? likelyParts(described) : std::vector<std::string>()) {
            tryFix({{{"traj", file}, {"readouts", part}}, text("{}, readouts {}", name, part)}, choices.files);
        }
        if (choices.files.size() == before && refused) {
            choices.misfits.push_back(*refused);
        }
    }
    for (const std::string& name : allNames<Generator>()) {
        tryFix({{{"traj", name}}, name}, choices.generators);
    }
    return choices;
}

bool Preview::isRefuted() const {
    return std::ranges::any_of(std::array{"model-mismatch", "trajectory-doubtful", "sequence-differs"},
                               [this](const char* code) {
                                   const Finding* found = report.findings.find(code);
                                   return found != nullptr && found->severity == Severity::Warning;
                               });
}

double Preview::doubt() const {
    if (!image) {
        return std::numeric_limits<double>::infinity();
    }
    // Readouts that never overlap say nothing for the reading or against it.
    const double misfit =
        report.consistency && !std::isnan(report.consistency->misfit) ? report.consistency->misfit : 0.3;
    const double shortfall = misfit + 0.05 * static_cast<double>(report.findings.warningCount());
    if (fromName<Generator>(report.recipe.trajectory)) {
        return 0.1 + shortfall + (isRefuted() ? 1 : 0);
    }
    // Only a pattern that fits well comes before the scan's own file.
    return isRefuted() ? 0.26 + 0.05 * std::min(shortfall, 1.5) : 0.25 * std::min(shortfall, 1.0);
}

Preview previewOf(const std::string& input, const Recipe& recipe, Observer& observer) {
    Preview preview;
    try {
        Recipe quick = plainGridding(recipe);
        quick.check = Checking::On;
        const ImageSpace space = runJob({input, quick, Goal::Description}, preview.report, observer).prepared->space;
        const std::size_t step = divideUp(std::ranges::max(space.matrix), dimensionsOf(space.matrix) == 3 ? 64 : 256);
        if (step > 1 && preview.report.recipe.units != Units::Auto) {
            // Without a stated field of view, any number serves.
            const Point anyFov{100, 100, 100};
            quick.units = preview.report.recipe.units;
            Extent& matrix = quick.matrix.emplace();
            std::ranges::transform(space.matrix, matrix.begin(), [step](std::size_t side) {
                return std::max(divideUp(side, step), std::min<std::size_t>(side, 8));
            });
            quick.fovMm = space.fovMm.value_or(anyFov);
            quick.encodedMatrix = preview.report.recipe.encodedMatrix;
            quick.encodedFovMm = space.encodedFovMm.value_or(anyFov);
        }
        quick.check = Checking::Off;
        quick.tolerance = 1e-2;
        Report unseen;
        preview.image = runJob({input, quick}, unseen, observer).image;
    } catch (const Error& error) {
        preview.report.error = error;
    }
    return preview;
}

} // namespace volute
