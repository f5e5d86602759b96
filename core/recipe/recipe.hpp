#pragma once

#include "core/calibration/map_estimation.hpp"
#include "core/data/image.hpp"
#include "core/density/density.hpp"
#include "core/methods/method.hpp"
#include "core/recipe/option_values.hpp"
#include "core/recipe/time_values.hpp"
#include "core/screening/screening.hpp"
#include "core/trajectory/generators.hpp"
#include "core/trajectory/third_column.hpp"
#include "core/trajectory/units.hpp"
#include <map>

namespace volute {

enum class Whitening : std::uint8_t { Auto, On, Off };
template <> inline constexpr std::array enumNames<Whitening>{"auto", "on", "off"};

enum class SupportChoice : std::uint8_t { Auto, None };
template <> inline constexpr std::array enumNames<SupportChoice>{"auto", "none"};

enum class Shading : std::uint8_t { Keep, Correct };
template <> inline constexpr std::array enumNames<Shading>{"keep", "correct"};

enum class Device : std::uint8_t { Auto, Cpu, Cuda };
template <> inline constexpr std::array enumNames<Device>{"auto", "cpu", "cuda"};

enum class Checking : std::uint8_t { On, Off };
template <> inline constexpr std::array enumNames<Checking>{"on", "off"};

enum class ReadoutPhase : std::uint8_t { None, Alternate, AlternateInFile, Auto };
template <> inline constexpr std::array enumNames<ReadoutPhase>{"none", "alternate", "alternate-in-file", "auto"};

/// Where a field map comes from that is not in a file.
enum class FieldMapSource : std::uint8_t { None, Echoes, Auto };
template <> inline constexpr std::array enumNames<FieldMapSource>{"none", "echoes", "auto"};

enum class BasisChoice : std::uint8_t { Auto, InversionRecovery, Decay };
template <> inline constexpr std::array enumNames<BasisChoice>{"auto", "inversion-recovery", "decay"};

/// Everything that decides a reconstruction, as plain data. options.cpp declares each option's name and help.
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
    const Method* method = &griddingMethod;
    /// The pipeline then replaces `method` by its choice.
    bool choosesMethod = false;
    MapsMethod maps = MapsMethod::Auto;
    std::optional<double> lambda;
    std::optional<std::size_t> iterations;
    SupportChoice support = SupportChoice::Auto;
    std::optional<std::size_t> virtualCoils;
    Whitening whiten = Whitening::Auto;
    Shading shading = Shading::Keep;
    std::optional<std::size_t> readoutsPerFrame;
    DelayChoice delays;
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
    ImagePart part = ImagePart::Auto;
    bool anonymise = false;
    Series series;
    bool bids = false;
    Checking check = Checking::On;
    std::optional<Split> split;
    Rereading rereading;
    ReadoutPhase readoutPhase = ReadoutPhase::None;
    std::optional<Displacement> motion;
    std::optional<Point> trajectoryScale;
    /// A weight for each of the file's first coils; empty for the strongest combination.
    std::vector<Complex> phaseReference;
    FieldMapSource fieldMap = FieldMapSource::None;
    std::vector<double> echoTimesMs;
    std::optional<double> echoSpacingMs;
    std::optional<double> girfBandwidthKhz;
    Trim trim;
    Merge merge = Merge::None;
    std::optional<SpokeRamp> ramp;
    std::optional<std::size_t> interleaves;
    std::optional<double> repetitionMs;
    GatingChoice gating;
    std::optional<std::size_t> frameStep;
    PenaltyWeights penalties;
    BasisChoice basis = BasisChoice::Auto;
    std::optional<std::size_t> rank;
    FitChoice fit;
    std::vector<double> inversionTimesMs;
    std::optional<std::size_t> trainLength;
    std::optional<double> strength;
    /// By their places in the file.
    std::vector<IndexRange> excludedCoils;
    /// The side inputs, by the options that name them. A file takes the place of its option's choice.
    std::map<std::string, std::string> files;

    bool operator==(const Recipe&) const = default;

    /// Empty if the option names none.
    [[nodiscard]] std::string file(const std::string& option) const;
    [[nodiscard]] bool hasFile(const std::string& option) const { return !file(option).empty(); }

    [[nodiscard]] bool hasFieldMap() const { return fieldMap != FieldMapSource::None || hasFile("field-map"); }

    /// Whether frames are parted by the body's state.
    [[nodiscard]] bool gates() const { return gating.isOn() || hasFile("bins"); }
    [[nodiscard]] bool hasBasis() const { return method->takes("basis"); }
    /// Whether a basis or a fit follows the signal through time.
    [[nodiscard]] bool hasCourse() const { return hasBasis() || fit.kind != FitKind::None; }
    /// Whether the frames may be others than the file's counters give.
    [[nodiscard]] bool regroups() const { return readoutsPerFrame || gates() || hasCourse(); }
    [[nodiscard]] double toleranceInSolver() const { return std::min(tolerance, solverTolerance); }
    [[nodiscard]] bool allowsToeplitz() const { return lambda.value_or(solverTolerance) >= solverTolerance; }

    /// Whether an iterative method weighs the samples as gridding would, in place of its preconditioner.
    [[nodiscard]] bool hasOwnWeights() const {
        return density != DensityMethod::Auto || hasFile("density") || thirdColumn == ThirdColumn::Weights;
    }
};

} // namespace volute
