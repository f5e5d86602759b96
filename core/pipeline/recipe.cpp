#include "core/pipeline/recipe.hpp"

#include "core/base/text.hpp"
#include "core/nufft/kernel_design.hpp"
#include "core/scan/matrix_inference.hpp"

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

std::string formatMatrix(const Extent& matrix) { return describe(matrix); }

std::string formatFov(const Point& fov) {
    return exact(fov[0]) + (fov[1] > 0 ? "x" + exact(fov[1]) : "") + (fov[2] > 0 ? "x" + exact(fov[2]) : "");
}

template <class Size>
Option sizeOption(const char* name, const char* label, const char* placeholder, std::optional<Size> Recipe::* field,
                  Size (*parse)(const std::string&), std::string (*format)(const Size&), const char* help) {
    const auto get = [=](const Recipe& recipe) {
        const std::optional<Size>& size = recipe.*field;
        return size ? format(*size) : "";
    };
    return {name, label, Type::Text, placeholder, {}, help, get, [=](Recipe& recipe, const std::string& value) {
                recipe.*field = trim(value).empty() ? std::nullopt : std::optional(parse(value));
            }};
}

std::string getAxes(const Recipe& recipe) {
    std::vector<std::string> names(recipe.axes.size());
    std::ranges::transform(recipe.axes, names.begin(), nameOf<AxisRole>);
    return join(names, ",");
}

void setAxes(Recipe& recipe, const std::string& value) {
    std::vector<AxisRole> axes;
    if (!trim(value).empty()) {
        std::ranges::transform(split(value, ","), std::back_inserter(axes), parseChoice<AxisRole>);
    }
    recipe.axes = axes;
}

/// A bare word is a mistyped choice far more often than a cfl file without its ending.
bool looksLikePath(const std::string& value) { return value.find_first_of("./") != std::string::npos; }

void setDensity(Recipe& recipe, const std::string& value) {
    recipe.density = looksLikePath(value) ? DensityMethod::Auto : parseChoice<DensityMethod>(value);
    recipe.densityArray = looksLikePath(value) ? value : "";
}

void setThreads(Recipe& recipe, const std::string& value) {
    const auto count = parseCount(value);
    if (!count || *count > mostThreads) {
        throw refusal("'" + value + "' is not a number of threads",
                      text("Give a whole number up to ", mostThreads, ", or 0 for every core."));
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
        {"traj",
         "Trajectory",
         Type::Array,
         "ARRAY",
         {},
         "The trajectory, as FILE or FILE:NAME, if it is not in the input.",
         [](const Recipe& recipe) { return recipe.trajectory; },
         [](Recipe& recipe, const std::string& value) { recipe.trajectory = value; }},
        choiceOption("traj-units", "Units", &Recipe::units, "The trajectory's unit; auto judges it by its reach."),
        choiceOption("third-column", "Third column", &Recipe::thirdColumn, "What a third trajectory column holds."),
        choiceOption("out-of-range", "Out of range", &Recipe::outOfRange, "What to do with points beyond ±π."),
        choiceOption("non-finite", "Not finite", &Recipe::nonFinite,
                     "What to do with NaN or infinite samples and coordinates."),
        sizeOption("matrix", "Matrix", "XxY[xZ]", &Recipe::matrix, parseMatrix, formatMatrix,
                   "The image's size. By default the header's, or else inferred."),
        sizeOption("fov", "FOV (mm)", "X[xY[xZ]]", &Recipe::fovMm, parseFov, formatFov,
                   "The image's field of view in mm. In 2D a third number is the slice thickness."),
        sizeOption("encoded-matrix", "Encoded matrix", "XxY[xZ]", &Recipe::encodedMatrix, parseMatrix, formatMatrix,
                   "The matrix that the scan was designed for; units are judged against it. By default the header's, "
                   "or else --matrix."),
        sizeOption("encoded-fov", "Encoded FOV", "X[xY[xZ]]", &Recipe::encodedFovMm, parseFov, formatFov,
                   "The field of view in mm that the scan was designed for. By default the header's, or else --fov."),
        {"axes",
         "Axes",
         Type::Text,
         "ROLE,...",
         {},
         "The data's axes in order, when shape cannot tell: sample, readout, coil, slice, echo, frame or average.",
         getAxes,
         setAxes},
        {"density", "Density", Type::ChoiceOrArray, "NAME|ARRAY", allNames<DensityMethod>(),
         "Density compensation, or an array of weights.",
         [](const Recipe& recipe) {
             return recipe.densityArray.empty() ? nameOf(recipe.density) : recipe.densityArray;
         },
         setDensity},
        choiceOption("method", "Method", &Recipe::method, "Gridding combines coils by their root sum of squares."),
        choiceOption("device", "Device", &Recipe::device,
                     "Where to compute; auto takes a GPU that passes a quick check."),
        {"threads",
         "Threads",
         Type::Count,
         "COUNT",
         {},
         "Threads to use; 0 means every core. The result does not depend on it.",
         [](const Recipe& recipe) { return text(recipe.threads); },
         setThreads},
        {"tolerance",
         "Tolerance",
         Type::Real,
         "ERROR",
         {},
         "The NUFFT's relative error, from 1e-5 to 1e-2.",
         [](const Recipe& recipe) { return exact(recipe.tolerance); },
         setTolerance},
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

void Option::set(Recipe& recipe, const std::string& value) const {
    try {
        parse(recipe, value);
    } catch (const Error& error) {
        throw error.about("--" + name);
    }
}

bool Option::namesArray(const std::string& value) const {
    return !value.empty() && (type == Type::Array || (type == Type::ChoiceOrArray && looksLikePath(value)));
}

Extent parseMatrix(const std::string& value) {
    const std::vector<std::string> pieces = split(value, "xX");
    Extent matrix{1, 1, 1};
    for (std::size_t axis = 0; axis < pieces.size(); ++axis) {
        const std::size_t side = parseCount(pieces[axis]).value_or(0);
        if (pieces.size() < 2 || axis > 2 || side == 0 || side > largestMatrixSide) {
            throw refusal("'" + value + "' is not a matrix",
                          text("Write it as 256x256 or 128x128x96, with sides from 1 to ", largestMatrixSide, "."));
        }
        matrix[axis] = side;
    }
    return matrix;
}

Point parseFov(const std::string& value) {
    const std::vector<std::string> pieces = split(value, "xX");
    Point fov{};
    for (std::size_t axis = 0; axis < pieces.size(); ++axis) {
        const double side = parseReal(pieces[axis]).value_or(0);
        if (axis > 2 || side < 1e-3 || side > 1e6) {
            throw refusal("'" + value + "' is not a field of view",
                          "Write it in millimetres with a decimal point, as 240, 240.5x180 or 240x240x5.");
        }
        fov[axis] = side;
    }
    return fov;
}

Point expandFov(const Point& fov, std::size_t dimensions) {
    return fov[1] > 0 ? fov : Point{fov[0], fov[0], dimensions == 3 ? fov[0] : 0};
}

} // namespace volute
