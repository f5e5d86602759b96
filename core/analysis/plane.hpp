#pragma once

#include "core/analysis/metrics.hpp"
#include "core/analysis/placement.hpp"

// One plane through an image as real values, and what is measured on it.
namespace volute {

enum class ShownPart : std::uint8_t { Magnitude, Phase, Real, Imaginary };

/// A value that is not finite stays so in every part.
float partOf(Complex value, ShownPart part);

/// Across and down in a cut.
using PlanePoint = std::array<double, 2>;

/// A plane in space, with the directions that are drawn to the right and downwards.
struct Cut {
    Point across{1, 0, 0};
    Point down{0, 1, 0};
    /// Any point of it.
    Point through{};

    [[nodiscard]] Point normal() const { return cross(across, down); }
    [[nodiscard]] PlanePoint project(const Point& place) const { return {dot(place, across), dot(place, down)}; }
    [[nodiscard]] Point placeOf(const PlanePoint& at) const {
        return at[0] * across + at[1] * down + dot(through, normal()) * normal();
    }
    /// As it looks after so many quarter turns clockwise, and then perhaps with left and right changed.
    [[nodiscard]] Cut turned(int quarters, bool mirrored) const;
};

/// The image's axes that are normal to its axial, coronal and sagittal planes. Without a pose, z, y and x.
std::array<std::size_t, 3> normalAxes(const Placed& placed);
/// Along the image's own voxels, and turned as a radiologist reads it if the image has a pose.
Cut cutAcross(const Placed& placed, std::size_t normalAxis, const Point& through);

struct Plane {
    std::size_t width = 0;
    std::size_t height = 0;
    /// Of a pixel, and the centre of the first. They are in millimetres if `hasSize`.
    PlanePoint spacing{1, 1};
    PlanePoint origin{};
    bool hasSize = false;
    /// The patient's sides at the left, right, top and bottom; empty if they are not known.
    std::array<std::string, 4> sides;
    std::vector<float> values;
    /// For each pixel, its place among the placed values, or `outside`. Empty for a picture that is no image's.
    std::vector<std::size_t> voxels;

    static constexpr std::size_t outside = std::numeric_limits<std::size_t>::max();

    [[nodiscard]] float at(std::size_t x, std::size_t y) const { return values[y * width + x]; }
    [[nodiscard]] bool covers(std::size_t pixel) const { return voxels.empty() || voxels[pixel] != outside; }
    [[nodiscard]] PlanePoint centreOf(std::size_t pixel) const;
    /// Nothing outside the image.
    [[nodiscard]] std::optional<std::size_t> pixelAt(const PlanePoint& at) const;
};

/// Each pixel is a voxel's own value, at that image's resolution. It is empty if the cut misses the image.
Plane planeOf(const Placed& placed, const Cut& cut, ShownPart part);

/// On the pixels of another plane of this cut, with values between voxels interpolated linearly.
Plane resampledOnto(const Plane& other, const Placed& placed, const Cut& cut, ShownPart part);

/// The pixels whose centres lie in the rectangle with these corners, or in the ellipse that fills it.
std::vector<std::size_t> pixelsIn(const Plane& plane, const PlanePoint& from, const PlanePoint& to, bool isEllipse);

/// The nearest pixels, one step apart, each with its distance from the line's start.
std::vector<std::pair<double, std::size_t>> pixelsAlong(const Plane& plane, const PlanePoint& from,
                                                        const PlanePoint& to);

/// Of the finite values.
struct RegionStatistics {
    std::size_t pixels = 0;
    std::size_t notFinite = 0;
    double mean = 0;
    double deviation = 0;
    double least = 0;
    double most = 0;

    void add(double value);

private:
    double squares_ = 0;
};

/// Of two volumes' magnitudes, or of the values of maps, on the voxels of the first that both have.
struct Agreement {
    Similarity similarity;
    /// What the other was multiplied by.
    double scale = 1;
    /// Of the first one's voxels.
    double sharedPart = 1;
};
/// The other is the reference. With `fitsScale`, it is first brought to the first one's by least squares. Nothing if
/// they share no voxel.
std::optional<Agreement> agreementOf(const Placed& placed, const Placed& other, bool fitsScale);

} // namespace volute
