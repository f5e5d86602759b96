#include "core/recipe/recipe.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/nufft/kernel_design.hpp"

namespace volute {
namespace {

using Type = Option::Type;

constexpr std::size_t mostThreads = 1024;

template <class Enum> Option choiceOption(const char* name, const char* label, Enum Recipe::* field, const char* help) {
    return {name,
            label,
            Type::Choice,
            "NAME",
            allNames<Enum>(),
            help,
            [field](const Recipe& recipe) { return nameOf(recipe.*field); },
            [field](Recipe& recipe, const std::string& value) { recipe.*field = parseChoice<Enum>(value); }};
}

/// `select` gives the recipe's field. Empty text stands for its default, which has text only if `format` gives it some.
template <class Select, class Parse, class Format>
Option textOption(const char* name, const char* label, const char* placeholder, Select select, Parse parse,
                  Format format, const char* help) {
    const auto get = [=](const Recipe& recipe) -> std::string {
        const auto& field = std::invoke(select, recipe);
        if constexpr (requires { field.has_value(); }) {
            return field ? format(*field) : "";
        } else {
            return format(field);
        }
    };
    const auto set = [select, read = std::move(parse)](Recipe& recipe, const std::string& value) {
        auto& field = std::invoke(select, recipe);
        if (trim(value).empty()) {
            field = {};
        } else {
            field = read(value);
        }
    };
    return {name, label, Type::Text, placeholder, {}, help, get, set};
}

Option fileOption(const char* name, const char* label, const char* placeholder, std::string Recipe::* field,
                  const std::vector<std::string>& choices, const char* help) {
    return {name,
            label,
            choices.empty() ? Type::Array : Type::ChoiceOrArray,
            placeholder,
            choices,
            help,
            [field](const Recipe& recipe) { return recipe.*field; },
            [field, choices](Recipe& recipe, const std::string& value) {
                recipe.*field = std::ranges::count(choices, lowercase(value)) > 0 ? lowercase(value) : value;
            }};
}

std::string formatMatrix(const Extent& matrix) { return describe(matrix); }

std::size_t parseEncoding(const std::string& value) {
    if (const auto index = parseCount(value)) {
        return *index;
    }
    throw refusal("'" + value + "' is not the number of an encoding", "Count from 0, in the order of the header.");
}

void setAnonymise(Recipe& recipe, const std::string& value) {
    if (value != "true" && value != "false") {
        throw refusal("'" + value + "' is neither true nor false", "Write anonymise = true.");
    }
    recipe.anonymise = value == "true";
}

/// A bare word is a mistyped choice far more often than a cfl file without its ending.
bool looksLikePath(const std::string& value) { return value.find_first_of("./") != std::string::npos; }

template <class Enum>
Option choiceOrArrayOption(const char* name, const char* label, Enum Recipe::* choice, std::string Recipe::* array,
                           const char* help) {
    return {name,
            label,
            Type::ChoiceOrArray,
            "NAME|ARRAY",
            allNames<Enum>(),
            help,
            [=](const Recipe& recipe) { return (recipe.*array).empty() ? nameOf(recipe.*choice) : recipe.*array; },
            [=](Recipe& recipe, const std::string& value) {
                recipe.*choice = looksLikePath(value) ? Enum::Auto : parseChoice<Enum>(value);
                recipe.*array = looksLikePath(value) ? value : "";
            }};
}

Option countOption(const char* name, const char* label, std::optional<std::size_t> Recipe::* field, std::size_t most,
                   const char* help) {
    const auto parse = [most](const std::string& value) {
        const std::size_t count = parseCount(value).value_or(0);
        if (count == 0 || count > most) {
            throw refusal("'" + value + "' is not a valid count", text("Give a whole number from 1 to {}.", most));
        }
        return count;
    };
    Option option = textOption(name, label, "COUNT", field, parse, toText<std::size_t>, help);
    option.type = Type::Count;
    return option;
}

Option realOption(const char* name, const char* label, const char* placeholder, std::optional<double> Recipe::* field,
                  double least, double most, const char* help) {
    Option option = textOption(name, label, placeholder, field, numberBetween(least, most), exact, help);
    option.type = Type::Real;
    return option;
}

std::vector<std::string> methodNames() {
    std::vector<std::string> names(methods.size());
    std::ranges::transform(methods, names.begin(), &Method::name);
    return names;
}

void setMethod(Recipe& recipe, const std::string& value) {
    recipe.method = methods.at(parseChoice(value, methodNames()));
}

void setThreads(Recipe& recipe, const std::string& value) {
    const auto count = parseCount(value);
    if (!count || *count > mostThreads) {
        throw refusal("'" + value + "' is not a number of threads",
                      text("Give a whole number up to {}, or 0 for every core.", mostThreads));
    }
    recipe.threads = *count;
}

void setTolerance(Recipe& recipe, const std::string& value) {
    const auto tolerance = parseReal(value);
    if (!tolerance || *tolerance < tightestTolerance || *tolerance > loosestTolerance) {
        throw refusal("'" + value + "' is not a supported tolerance", "Give a number from 1e-5 to 1e-2.");
    }
    recipe.tolerance = *tolerance;
}

} // namespace

const std::vector<Option>& recipeOptions() {
    static const std::vector<Option> options{
        fileOption("traj", "Trajectory", "ARRAY|NAME", &Recipe::trajectory, allNames<Generator>(),
                   "The trajectory as FILE or FILE:NAME, or a generator, if it is not in the input."),
        choiceOption("traj-units", "Units", &Recipe::units, "The trajectory's unit; auto judges it by its reach."),
        choiceOption("third-column", "Third column", &Recipe::thirdColumn, "What a third trajectory column holds."),
        choiceOption("out-of-range", "Out of range", &Recipe::outOfRange, "What to do with points beyond ±π."),
        choiceOption("non-finite", "Not finite", &Recipe::nonFinite,
                     "What to do with NaN or infinite samples and coordinates."),
        choiceOption("spikes", "Spikes", &Recipe::spikes, "What to do with samples far above the signal round them."),
        textOption("matrix", "Matrix", "XxY[xZ]", &Recipe::matrix, parseMatrix, formatMatrix,
                   "The image's size. By default the header's, or else inferred."),
        textOption("fov", "FOV (mm)", "X[xY[xZ]]", &Recipe::fovMm, parseFov, formatFov,
                   "The image's field of view in mm. In 2D a third number is the slice thickness."),
        textOption("encoded-matrix", "Encoded matrix", "XxY[xZ]", &Recipe::encodedMatrix, parseMatrix, formatMatrix,
                   "The matrix that the scan was designed for; units are judged against it. By default the header's, "
                   "or else --matrix."),
        textOption("encoded-fov", "Encoded FOV", "X[xY[xZ]]", &Recipe::encodedFovMm, parseFov, formatFov,
                   "The field of view in mm that the scan was designed for. By default the header's, or else --fov."),
        textOption("axes", "Axes", "ROLE,...", &Recipe::axes, parseRoles, formatRoles,
                   "The data's axes in order, when shape cannot tell: sample, readout, partition, coil, slice, echo, "
                   "frame, average or complex."),
        choiceOrArrayOption("density", "Density", &Recipe::density, &Recipe::densityArray,
                            "Density compensation, or an array of weights."),
        {"method", "Method", Type::Choice, "NAME", methodNames(),
         "Gridding combines coils by their root sum of squares; the others use coil maps and iterate.",
         [](const Recipe& recipe) { return recipe.method->name; }, setMethod},
        choiceOrArrayOption("maps", "Coil maps", &Recipe::maps, &Recipe::mapsArray,
                            "How coil maps are estimated, or an array of them."),
        realOption("lambda", "Lambda", "WEIGHT", &Recipe::lambda, 0, 1e6,
                   "The penalty's weight, or for learned the noise to expect, whatever the data's scale. By default "
                   "from the data."),
        countOption(
            "iterations", "Iterations", &Recipe::iterations, 1'000'000,
            "The most iterations; a solver stops sooner if it converges. Default: 60; 30 for sense, 10 for learned."),
        fileOption("model", "Model", "FILE.onnx", &Recipe::model, {},
                   "The network of --method learned. By default the shipped one."),
        choiceOrArrayOption(
            "support", "Support", &Recipe::support, &Recipe::supportArray,
            "Where that network runs: auto finds the object, none is everywhere, and an array is a mask."),
        countOption(
            "virtual-coils", "Virtual coils", &Recipe::virtualCoils, limits::coils,
            "Compress to this many coils. By default, iterative methods keep 99% of the energy, and gridding all."),
        choiceOption("whiten", "Whiten", &Recipe::whiten,
                     "Decorrelate the coils by the noise scan; auto does so in iterative methods."),
        choiceOption("shading", "Shading", &Recipe::shading, "correct divides the image by its own smooth brightness."),
        countOption("readouts-per-frame", "Readouts per frame", &Recipe::readoutsPerFrame, limits::readouts,
                    "Cut the readouts into frames of this many; in a stack, this many in each partition."),
        textOption("delays", "Delays", "none|auto|refine|X:Y:XY", &Recipe::delays, parseDelays, formatDelays,
                   "Gradient delays in samples, given or estimated. In 3D, X:Y:XY:Z:XZ:YZ."),
        fileOption("field-map", "Field map", "ARRAY", &Recipe::fieldMap, {},
                   "Correct off-resonance with this map in Hz, of the image's size."),
        realOption("dwell", "Dwell (µs)", "MICROSECONDS", &Recipe::dwellMicroseconds, 0.001, 1e5,
                   "The time between samples, for --field-map. By default the scan's."),
        choiceOption("device", "Device", &Recipe::device,
                     "Where to compute; auto takes a GPU that passes a quick check."),
        {"threads",
         "Threads",
         Type::Count,
         "COUNT",
         {},
         "Threads to use; 0 means every core. The result does not depend on it.",
         [](const Recipe& recipe) { return toText(recipe.threads); },
         setThreads},
        textOption("memory", "Memory", "SIZE", &Recipe::memoryBytes, parseBytes, formatBytes,
                   "The most memory to use, such as 2G or 500M, on the host and on a GPU each. By default what is "
                   "free. The result does not depend on it."),
        {"tolerance",
         "Tolerance",
         Type::Real,
         "ERROR",
         {},
         "The NUFFT's relative error, from 1e-5 to 1e-2.",
         [](const Recipe& recipe) { return exact(recipe.tolerance); },
         setTolerance},
        textOption(
            "readouts", "Readouts", "START:STOP:STEP", [](auto& recipe) -> auto& { return recipe.selection.range; },
            parseRange, formatRange, "The readouts to use, from 0 in the order of the file. STOP is left out."),
        textOption(
            "exclude-readouts", "Leave out", "INDEX,...",
            [](auto& recipe) -> auto& { return recipe.selection.excluded; }, parseRanges, formatRanges,
            "Readouts to leave out: indices or ranges."),
        textOption("encoding", "Encoding", "INDEX", &Recipe::encoding, parseEncoding, toText<std::size_t>,
                   "Which encoding of an ISMRMRD file to use. By default the one with the most samples."),
        textOption("spoke-angle", "Spoke angle", "DEGREES", &Recipe::spokeDegrees, numberBetween(-360, 360), exact,
                   "The turn from one generated spoke to the next, in place of the generator's own."),
        textOption(
            "traj-axes", "Trajectory axes", "AXIS,...", &Recipe::axisMap, parseAxisMap, formatAxisMap,
            "Which stored trajectory axis becomes x, y and z, each perhaps with a minus: y,x swaps and x,-y flips."),
        choiceOption("sign", "Sign", &Recipe::sign,
                     "The sign of the exponent in the samples; the other turns the image by 180°."),
        textOption("fov-shift", "FOV shift", "none|position|X:Y[:Z]", &Recipe::fovShift, parseFovShift, formatFovShift,
                   "position applies the scan's offset from the isocentre, if the scanner has not; millimetres move "
                   "the image's centre."),
        textOption("orientation", "Orientation", "NAME|X:Y:Z:X:Y:Z", &Recipe::orientation, parseOrientation,
                   formatOrientation,
                   "axial, coronal, sagittal, or the directions of the image's x and y (and z) in LPS."),
        textOption("position", "Position (mm)", "X:Y:Z", &Recipe::positionMm, parsePosition, formatPosition,
                   "The centre of the volume or of the middle slice, in LPS millimetres."),
        textOption("slice-spacing", "Slice spacing", "MM", &Recipe::sliceSpacingMm, numberBetween(0.001, 1000), exact,
                   "The distance between the centres of 2D slices. By default the scan's, or else their thickness."),
        fileOption("geometry-from", "Geometry from", "FILE", &Recipe::geometryFrom, {},
                   "Take position and orientation from a NIfTI file, a DICOM file, or a folder with one DICOM series."),
        choiceOption("values", "Exported values", &Recipe::part,
                     "What exports hold; auto is complex in .npy and .cfl, and else the magnitude."),
        {"anonymise",
         "Anonymise",
         Type::Flag,
         "",
         {},
         "Leave out of exports all that identifies the patient, the study or the site.",
         [](const Recipe& recipe) { return recipe.anonymise ? "true" : "false"; },
         setAnonymise},
    };
    return options;
}

const Option& recipeOption(const std::string& name) {
    std::vector<std::string> names;
    for (const Option& option : recipeOptions()) {
        if (option.name == name) {
            return option;
        }
        names.push_back(option.name);
    }
    throw refusal("'" + name + "' is not an option", "The options are: " + join(names, ", ") + ".");
}

Recipe withPaths(Recipe recipe, const std::function<std::string(const std::string&)>& change) {
    for (const Option& option : recipeOptions()) {
        if (const std::string value = option.get(recipe); option.namesArray(value)) {
            option.set(recipe, change(value));
        }
    }
    return recipe;
}

void Option::set(Recipe& recipe, const std::string& value) const {
    try {
        parse(recipe, value);
    } catch (const Error& error) {
        throw error.about(text("[[{}]]", name));
    }
}

bool Option::namesArray(const std::string& value) const {
    return !value.empty() && (type == Type::Array || type == Type::ChoiceOrArray) &&
           std::ranges::count(choices, value) == 0;
}

} // namespace volute
