#pragma once

#include "core/data/selection.hpp"
#include "core/io/arrays/stored_array.hpp"
#include "core/trajectory/conventions.hpp"
#include "core/trajectory/delays.hpp"
#include "core/trajectory/rereading.hpp"

// The text of options that are more than a word. Each parser refuses with an example, and reads back
// whatever its formatter writes.
namespace volute {

/// A parser of one number within bounds.
std::function<double(const std::string&)> numberBetween(double least, double most);
std::size_t countBetween(const std::string& value, std::size_t least, std::size_t most);

/// "2G", "1.5 GiB" or "500M", in powers of 1024; a bare number is bytes.
std::size_t parseBytes(const std::string& value);
std::string formatBytes(std::size_t bytes);

/// "256x256" or "128x128x96".
Extent parseMatrix(const std::string& value);

/// "240", "240x180" or "240x240x5". One number stands for every axis, and is kept as (n, 0, 0).
Point parseFov(const std::string& value);
std::string formatFov(const Point& fov);
/// Fills in the axes that one number stands for.
Point expandFov(const Point& fov, std::size_t dimensions);

std::vector<AxisRole> parseRoles(const std::string& value);
std::string formatRoles(const std::vector<AxisRole>& roles);

/// "0:2000:2", with any part left out; or one index.
IndexRange parseRange(const std::string& value);
std::string formatRange(const IndexRange& range);
/// "3,17,100:200".
std::vector<IndexRange> parseRanges(const std::string& value);
std::string formatRanges(const std::vector<IndexRange>& ranges);

/// "y,-x" or "x,y,-z".
AxisMap parseAxisMap(const std::string& value);
std::string formatAxisMap(const AxisMap& map);

/// "none", "position", "X:Y" or "X:Y:Z".
FovShift parseFovShift(const std::string& value);
std::string formatFovShift(const FovShift& shift);

struct DelayChoice {
    enum class Mode : std::uint8_t { None, Auto, Refine, Given };
    Mode mode = Mode::None;
    Delays given;
    /// The given ones count microseconds, and not samples.
    bool inMicroseconds = false;
    /// The first of them holds for all axes that the scan has.
    bool isForAllAxes = false;

    bool operator==(const DelayChoice&) const = default;
    [[nodiscard]] bool isEstimated() const { return mode == Mode::Auto || mode == Mode::Refine; }
    /// The given ones, for a trajectory with this time between its samples.
    [[nodiscard]] Delays inSamples(std::size_t dimensions, double dwellSeconds) const;
};
/// "none", "auto" or "refine"; or "X:Y:XY", "X:Y:XY:Z:XZ:YZ" or one number for all axes, perhaps followed by "us".
DelayChoice parseDelays(const std::string& value);
std::string formatDelays(const DelayChoice& choice);

/// "START:END", or START alone.
Trim parseTrim(const std::string& value);
std::string formatTrim(const Trim& trim);

/// "SAMPLES" or "SAMPLES:DELAY".
SpokeRamp parseRamp(const std::string& value);
std::string formatRamp(const SpokeRamp& ramp);

/// "2.5,7.1".
std::vector<double> parseMilliseconds(const std::string& value);
std::string formatMilliseconds(const std::vector<double>& times);

// These three are written by their own `describe`.
Split parseSplit(const std::string& value);
Passes parsePasses(const std::string& value);
Displacement parseMotion(const std::string& value);

/// "X:Y" or "X:Y:Z", all above 0.
Point parseScale(const std::string& value);

/// A coil's index, or "RE:IM,..." for each coil.
std::vector<Complex> parseCoilWeights(const std::string& value);
std::string formatCoilWeights(const std::vector<Complex>& weights);

/// "X:Y:Z".
Point parsePosition(const std::string& value);
std::string formatPosition(const Point& position);

/// "axial", "coronal", "sagittal", or the directions of x, y and perhaps z as 6 or 9 numbers.
Directions parseOrientation(const std::string& value);
std::string formatOrientation(const Directions& directions);

} // namespace volute
