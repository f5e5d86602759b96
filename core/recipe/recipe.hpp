#pragma once

#include "core/calibration/map_estimation.hpp"
#include "core/data/image.hpp"
#include "core/density/density.hpp"
#include "core/methods/method.hpp"
#include "core/recipe/option_values.hpp"
#include "core/trajectory/generators.hpp"
#include "core/trajectory/third_column.hpp"
#include "core/trajectory/units.hpp"

namespace volute {

enum class Whitening : std::uint8_t { Auto, On, Off };
template <> struct Names<Whitening> {
    static constexpr std::array values{"auto", "on", "off"};
};

enum class SupportChoice : std::uint8_t { Auto, None };
template <> struct Names<SupportChoice> {
    static constexpr std::array values{"auto", "none"};
};

enum class Shading : std::uint8_t { Keep, Correct };
template <> struct Names<Shading> {
    static constexpr std::array values{"keep", "correct"};
};

enum class Device : std::uint8_t { Auto, Cpu, Cuda };
template <> struct Names<Device> {
    static constexpr std::array values{"auto", "cpu", "cuda"};
};

/// Everything that decides a reconstruction, as plain data. recipe.cpp declares each option's name and help.
struct Recipe {
    std::string trajectory; ///< an array, or a generator's name
    Units units = Units::Auto;
    ThirdColumn thirdColumn = ThirdColumn::Auto;
    RangePolicy outOfRange = RangePolicy::Drop;
    NonFinitePolicy nonFinite = NonFinitePolicy::Drop;
    SpikePolicy spikes = SpikePolicy::Keep;
    std::optional<Extent> matrix;
    std::optional<Point> fovMm;
    std::optional<Extent> encodedMatrix;
    std::optional<Point> encodedFovMm;
    std::vector<AxisRole> axes;
    DensityMethod density = DensityMethod::Auto;
    std::string densityArray; ///< takes the place of `density` when set
    const Method* method = &griddingMethod;
    MapsMethod maps = MapsMethod::Auto;
    std::string mapsArray; ///< takes the place of `maps` when set
    std::optional<double> lambda;
    std::optional<std::size_t> iterations;
    std::string model; ///< empty for the shipped one
    SupportChoice support = SupportChoice::Auto;
    std::string supportArray; ///< takes the place of `support` when set
    std::optional<std::size_t> virtualCoils;
    Whitening whiten = Whitening::Auto;
    Shading shading = Shading::Keep;
    std::optional<std::size_t> readoutsPerFrame;
    DelayChoice delays;
    std::string fieldMap;
    std::optional<double> dwellMicroseconds;
    Device device = Device::Auto;
    std::size_t threads = 0;
    std::optional<std::size_t> memoryBytes;
    double tolerance = 1e-4;
    ReadoutSelection selection;
    std::optional<std::size_t> encoding;
    std::optional<double> spokeDegrees;
    AxisMap axisMap;
    TransformSign sign = TransformSign::Minus;
    FovShift fovShift;
    std::optional<Directions> orientation;
    std::optional<Point> positionMm;
    std::optional<double> sliceSpacingMm;
    std::string geometryFrom;
    ImagePart part = ImagePart::Auto;
    bool anonymise = false;

    bool operator==(const Recipe&) const = default;

    /// Whether an iterative method weighs the samples as gridding would, in place of its preconditioner.
    [[nodiscard]] bool hasOwnWeights() const {
        return density != DensityMethod::Auto || !densityArray.empty() || thirdColumn == ThirdColumn::Weights;
    }
};

/// One option. Flags, recipe keys, the report, the window's controls and the reference all come from this.
struct Option {
    enum class Type : std::uint8_t { Text, Choice, ChoiceOrArray, Array, Count, Real, Flag };

    std::string name;
    std::string label; ///< for the window
    Type type;
    std::string placeholder; ///< stands for the value in help
    std::vector<std::string> choices;
    std::string help;
    /// Empty text means "not set".
    std::function<std::string(const Recipe&)> get;
    std::function<void(Recipe&, const std::string&)> parse;

    /// Refuses a value outside the option's range, naming the option.
    void set(Recipe& recipe, const std::string& value) const;
    /// Whether the value stands without quotes in TOML and JSON.
    [[nodiscard]] bool isBare() const { return type == Type::Count || type == Type::Real || type == Type::Flag; }
    /// Whether this value names a file.
    [[nodiscard]] bool namesArray(const std::string& value) const;
};

const std::vector<Option>& recipeOptions();
/// Refuses an unknown name.
const Option& recipeOption(const std::string& name);
/// With each value that names a file replaced by what `change` makes of it.
Recipe withPaths(Recipe recipe, const std::function<std::string(const std::string&)>& change);

} // namespace volute
