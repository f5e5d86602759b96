#pragma once

#include "core/analysis/plane.hpp"
#include "ui/model/outcome.hpp"
#include "ui/widgets/colour_map.hpp"

#include <QPointF>

namespace volute::ui {

/// The first three are the planes of `normalAxes`.
enum class Arrangement : std::uint8_t { Axial, Coronal, Sagittal, ThreePlanes, MaximumIntensity, Volume };
enum class Comparison : std::uint8_t { SideBySide, Difference, Flicker, Wipe };

/// Whether a series along it can be played and plotted.
constexpr bool isTimeLike(AxisKind kind) { return kind != AxisKind::Slice && kind != AxisKind::Coil; }

/// Where the canvases of one plane look.
struct Viewpoint {
    double zoom = 1;
    /// From the middle of all that is shown, in the plane's unit.
    QPointF offset;
    int quarterTurns = 0;
    bool mirrored = false;
};

/// It lies in space, and is measured in whichever plane is shown that is parallel to its own.
struct Region {
    enum class Shape : std::uint8_t { Rectangle, Ellipse, Line };

    QString name;
    Shape shape = Shape::Rectangle;
    /// Two corners, or a line's ends.
    Point from{};
    Point to{};
    Point normal{0, 0, 1};
    /// Its deviation is the noise in the others' SNR.
    bool isNoise = false;
    /// Among the colours of curves.
    std::size_t colour = 0;

    [[nodiscard]] bool liesIn(const Cut& cut) const { return std::abs(dot(normal, cut.normal())) > 0.999; }
};

/// How one scan's images are looked at.
struct ViewState {
    Source source = Source::Image;
    ShownPart part = ShownPart::Magnitude;
    Arrangement arrangement = Arrangement::ThreePlanes;
    Comparison comparison = Comparison::SideBySide;
    /// Where the three planes meet; nothing for the centre.
    std::optional<Point> crosshair;
    std::map<AxisKind, std::size_t> indices;
    std::array<Viewpoint, 3> viewpoints;
    /// By what they are for. Images on one scale share one.
    std::map<QString, Contrast> contrasts;
    std::vector<Region> regions;
    /// What is laid over the image, unless it is the image itself or a result is.
    Source overlay = Source::Image;
    double overlayOpacity = 0.6;
    double volumeOpacity = 0.5;
    /// Whether pixels are blended, or drawn as squares.
    bool smooth = true;

    /// It starts as `first`, and its limits follow that until the user has chosen them.
    Contrast& contrastFor(const QString& key, const Contrast& first) {
        Contrast& contrast = contrasts.try_emplace(key, first).first->second;
        if (!contrast.fixed) {
            contrast.low = first.low;
            contrast.high = first.high;
        }
        return contrast;
    }
};

} // namespace volute::ui

template <>
inline constexpr std::array volute::enumNames<volute::ui::Arrangement>{"axial",        "coronal", "sagittal",
                                                                       "three-planes", "maximum", "volume"};
template <>
inline constexpr std::array volute::enumNames<volute::ui::Comparison>{"side-by-side", "difference", "flicker", "wipe"};
template <> inline constexpr std::array volute::enumNames<volute::ui::Region::Shape>{"rectangle", "ellipse", "line"};
template <>
inline constexpr std::array volute::enumNames<volute::ui::ColourMap>{"grey", "viridis", "hot", "signed", "cyclic"};
template <> inline constexpr std::array volute::enumNames<volute::ShownPart>{"magnitude", "phase", "real", "imaginary"};
template <>
inline constexpr std::array volute::enumNames<volute::ui::Source>{
    "image",    "all-coils", "coil-images", "maps",        "psf",    "snr",
    "g-factor", "field-map", "fit-quality", "unconfirmed", "support"};
