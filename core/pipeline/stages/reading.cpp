#include "core/pipeline/stages/reading.hpp"

#include "core/io/images/reference.hpp"
#include "core/io/onnx/onnx.hpp"
#include "core/io/open_scan.hpp"
#include "core/recipe/option.hpp"

namespace volute {

Scan readScan(const std::string& input, const Recipe& recipe, Findings& findings, Observer& observer,
              bool onlyToDescribe) {
    return openScan({.input = input,
                     .trajectory = recipe.trajectory,
                     .weights = recipe.file("density"),
                     .axes = recipe.axes,
                     .selection = recipe.selection,
                     .encoding = recipe.encoding,
                     .generation = {recipe.spokeDegrees, recipe.encodedMatrix, recipe.ramp, recipe.interleaves},
                     .split = recipe.split,
                     .plusSign = recipe.sign == TransformSign::Plus,
                     .onlyToDescribe = onlyToDescribe,
                     .trim = recipe.trim,
                     .merge = recipe.merge,
                     .shiftsToPosition = recipe.fovShift.toPosition},
                    findings, observer);
}

std::vector<std::string> inputFiles(const std::string& input, const Recipe& recipe) {
    std::vector<std::string> files = filesOfScan(input, recipe.trajectory.empty());
    for (const Option& option : recipeOptions()) {
        if (const std::string name = recipe.hasFile(option.name) ? recipe.file(option.name) : option.get(recipe);
            option.namesFile(name)) {
            const bool isReference = option.value.file == FileKind::Reference;
            const auto filesOf = [&] {
                return option.value.file == FileKind::Calibration ? filesOfScan(name, true) : filesNamedBy(name);
            };
            std::ranges::copy(isReference ? referenceFiles(name) : filesOf(), std::back_inserter(files));
            if (option.value.file == FileKind::Model) {
                std::ranges::copy(externalWeightFiles(name), std::back_inserter(files));
            }
        }
    }
    std::erase(files, "");
    return files;
}

} // namespace volute
