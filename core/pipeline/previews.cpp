#include "core/pipeline/previews.hpp"

#include "core/io/arrays/array_file.hpp"
#include "core/io/images/reference.hpp"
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

std::vector<std::string> fittingTrajectories(const std::string& input, const Recipe& recipe, Observer& observer) {
    std::vector<std::string> names = filesBeside(input);
    std::ranges::copy(allNames<Generator>(), std::back_inserter(names));
    std::erase_if(names, [&, tried = recipe](const std::string& name) mutable {
        observer.throwIfStopped();
        try {
            tried.trajectory = name;
            Findings unseen;
            return readScan(input, tried, unseen, observer).trajectory.empty();
        } catch (const Error&) {
            return true;
        }
    });
    return names;
}

double Preview::doubt() const {
    if (!image) {
        return std::numeric_limits<double>::infinity();
    }
    // Readouts that never overlap say nothing for the reading or against it.
    const double misfit =
        report.consistency && !std::isnan(report.consistency->misfit) ? report.consistency->misfit : 0.3;
    const auto warns = [this](const char* code) {
        const Finding* found = report.findings.find(code);
        return found != nullptr && found->severity == Severity::Warning;
    };
    const bool isRefuted = warns("model-mismatch") || warns("trajectory-doubtful") || warns("sequence-differs");
    const bool isGenerated = fromName<Generator>(report.recipe.trajectory).has_value();
    return misfit + (isRefuted ? 1 : 0) + (isGenerated ? 0.1 : 0) +
           0.05 * static_cast<double>(report.findings.warningCount());
}

Preview previewOf(const std::string& input, const Recipe& recipe, Observer& observer) {
    Preview preview;
    try {
        Recipe quick = plainGridding(recipe);
        quick.check = Checking::On;
        const ImageSpace space = runJob({input, quick, Goal::Description}, preview.report, observer).prepared->space;
        const std::size_t step = divideUp(std::ranges::max(space.matrix), dimensionsOf(space.matrix) == 3 ? 64 : 256);
        if (space.fovMm && step > 1) {
            Extent& matrix = quick.matrix.emplace();
            std::ranges::transform(space.matrix, matrix.begin(), [step](std::size_t side) {
                return std::max(divideUp(side, step), std::min<std::size_t>(side, 8));
            });
            quick.fovMm = space.fovMm;
            quick.encodedMatrix = preview.report.recipe.encodedMatrix;
            quick.encodedFovMm = space.encodedFovMm;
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
