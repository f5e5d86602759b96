#pragma once

#include "core/base/memory.hpp"
#include "core/base/names.hpp"
#include "core/data/axes.hpp"
#include "core/data/geometry.hpp"
#include "core/data/study.hpp"

#include <span>

namespace volute {

/// What an export holds of the complex values. Auto leaves it to the format. The real part is for maps that have a
/// sign, and no option names it.
enum class ImagePart : std::uint8_t { Auto, Magnitude, Phase, ComplexValue, Real };
template <> inline constexpr std::array enumNames<ImagePart>{"auto", "magnitude", "phase", "complex"};

inline constexpr std::string_view researchNotice = "For research only, not for diagnosis.";

/// When a volume was acquired.
struct Timing {
    std::optional<double> startSeconds; ///< since the midnight before the scan began
    std::optional<double> triggerMs;    ///< since the heartbeat, in the mean
    std::optional<double> inversionMs;
};

/// How a result is listed in an archive. What is left empty follows from the result itself.
struct Series {
    std::optional<std::size_t> number;
    std::string description;
    std::string studyUid;
    std::string studyDescription;

    bool operator==(const Series&) const = default;
};

struct Image {
    Extent matrix{1, 1, 1};
    Axes axes;
    Geometry geometry;
    /// x fastest, then y, z and the axes. Axis i belongs to trajectory component i.
    Array<Complex> values;
    /// What the values are. Signal has the scan's own scale, and no unit.
    std::string quantity = "signal";
    std::string unit;

    // For exports.
    ImagePart part = ImagePart::Auto;
    Study study;
    /// One for each volume, or none.
    std::vector<Timing> times;
    Series series;
    std::string method;
    /// Whether NIfTI gets a BIDS sidecar.
    bool bids = false;
    std::string deidentification; ///< how that was anonymised, if it was
    std::string recipe;           ///< as TOML

    [[nodiscard]] bool isMap() const { return part == ImagePart::Real; }
    [[nodiscard]] std::string shownUnit() const { return part == ImagePart::Phase ? "rad" : unit; }
    /// "T1 (ms)". The quantity is cut if the whole would be longer than `most`.
    [[nodiscard]] std::string label(std::size_t most = 80) const {
        const std::string ending = unit.empty() ? "" : " (" + unit + ")";
        return quantity.substr(0, most - ending.size()) + ending;
    }
    [[nodiscard]] std::size_t volumes() const { return axes.volumes(); }
    [[nodiscard]] std::size_t slices() const { return axes.sizeOf(AxisKind::Slice); }
    [[nodiscard]] std::span<const Complex> volume(std::size_t index) const {
        return std::span(values).subspan(index * volumeOf(matrix), volumeOf(matrix));
    }
    [[nodiscard]] std::span<Complex> volume(std::size_t index) {
        return std::span(values).subspan(index * volumeOf(matrix), volumeOf(matrix));
    }
    [[nodiscard]] Timing timeOf(std::size_t volume) const { return volume < times.size() ? times[volume] : Timing{}; }
    /// In seconds, if the frames are evenly spaced along the first axis of time.
    [[nodiscard]] std::optional<double> frameSeconds() const;
    /// The phase in radians or the real part if that is the part, and else the magnitude.
    [[nodiscard]] Array<float> realValues(std::span<const Complex> some) const;
    /// The magnitude to show as white: all but the brightest thousandth of the voxels are below it.
    [[nodiscard]] double displayWhite() const;
};

} // namespace volute
