#pragma once

#include "core/recipe/recipe.hpp"

#include <functional>

namespace volute {

/// The first work that an option's change outdates. Each includes those after it.
enum class Outdates : std::uint8_t { Reading, Preparing, Coils, Maps, Operator, Solving, Export, Nothing };

/// The headings under which the window shows options.
enum class OptionGroup : std::uint8_t { Method, Trajectory, Image, Time, Samples, File, Geometry, Computing, Export };
template <>
inline constexpr std::array enumNames<OptionGroup>{
    "Method",   "Trajectory", "Image", "Motion and contrast", "Samples and coils", "How the file is read",
    "Geometry", "Computing",  "Export"};

/// What a side input holds. A bundle stores arrays over the image and models whole, and those over the readouts as part
/// of its scan.
enum class FileKind : std::uint8_t { None, OverReadouts, OverImage, Model, Reference, Calibration, Table };

/// How an option is written, and where a recipe keeps it.
struct OptionValue {
    enum class Type : std::uint8_t { Text, Choice, Count, Real, Flag };

    Type type;
    std::string placeholder; ///< stands for the value in help
    std::vector<std::string> choices;
    /// Empty text means "not set". The first argument of each is the option's name.
    std::function<std::string(const std::string&, const Recipe&)> get;
    std::function<void(const std::string&, Recipe&, const std::string&)> parse;
    FileKind file = FileKind::None;
};

/// Flags, recipe keys, the report, the window's controls and the reference all come from this.
struct Option {
    using Type = OptionValue::Type;

    std::string name;
    std::string label; ///< for the window
    /// The window's heading, and the row under it.
    std::pair<OptionGroup, int> place;
    Outdates outdates;
    OptionValue value;
    std::string help;
    /// Null if it always has a use, or if the methods that take it say so.
    bool (*applies)(const Recipe&) = nullptr;

    [[nodiscard]] std::string get(const Recipe& recipe) const { return value.get(name, recipe); }
    /// Refuses a value outside the option's range, naming the option.
    void set(Recipe& recipe, const std::string& given) const;
    [[nodiscard]] bool isUsed(const Recipe& recipe) const;
    /// Whether the value stands without quotes in TOML and JSON.
    [[nodiscard]] bool isBare() const { return value.type >= Type::Count; }
    [[nodiscard]] bool namesFile(const std::string& given) const;
    [[nodiscard]] bool takesArray() const {
        return value.file != FileKind::None && value.file != FileKind::Model && value.file != FileKind::Reference;
    }
};

const std::vector<Option>& recipeOptions();
/// Refuses an unknown name.
const Option& recipeOption(const std::string& name);

/// Sets an option to an array of a caller's, and returns the name under which LentFiles must have it. Refuses an option
/// that takes no array.
std::string setToLentArray(const std::string& name, Recipe& recipe);

/// With each value that names a file replaced by what `change` makes of it.
Recipe withPaths(Recipe recipe, const std::function<std::string(const std::string&)>& change);
/// The side inputs of these kinds that the recipe has a use for, by their options.
std::map<std::string, std::string> usedFiles(const Recipe& recipe, std::initializer_list<FileKind> kinds);
/// Whether any array lies over the image, so that no other matrix can be solved for.
bool hasArrayOverImage(const Recipe& recipe);
Outdates outdatedBy(const Recipe& before, const Recipe& after);

} // namespace volute
