#pragma once

#include "core/base/names.hpp"
#include "core/operators/encoding.hpp"

#include <optional>

// Maps that are estimated give an image the intensity that gridding would, and take up its smooth phase, which leaves
// the unknown as sparse as it can be. Every function here takes a shape whose lanes are set.
namespace volute {

enum class MapsMethod : std::uint8_t { Auto, Espirit, Joint };
template <> inline constexpr std::array enumNames<MapsMethod>{"auto", "espirit", "joint"};

/// As they are, with voxels for samples.
CoilMaps uploadMaps(Backend& backend, const RowSource& values, const NufftShape& shape);

/// Divides by the root sum of squares, and clears the voxels where the gate's real part is below `level`.
CoilMaps normaliseMaps(Backend& backend, CoilBlocks blocks, const Extent& matrix, Input gate, float level);

/// Divides by sqrt(r² + (knee · max r)²), where r is the root sum of squares. Maps that are weak in air stay weak
/// there.
CoilMaps softenMaps(Backend& backend, CoilBlocks blocks, const Extent& matrix, double knee);

/// Makes the image's phase the one that this combination of the coils sees.
void referPhase(Backend& backend, CoilMaps& maps, const NufftShape& shape, std::span<const Complex> combination);

/// The part of the centre of k-space that the frames together leave empty, if coil images from it would be folded, as
/// those of an undersampled spiral are. Otherwise 0: so for spokes, whose gaps give faint streaks and no folds, and for
/// Cartesian scans, whose calibration lines ESPIRiT looks for itself.
double foldedShare(std::span<const Measurement> frames, const Extent& matrix);

/// Whether the centre has only lines across this axis, two cells or more apart. Their samples may lie anywhere, as on
/// echo-planar ramps.
bool skipsLines(std::span<const Measurement> frames, const Extent& matrix, std::size_t axis);
Error noCalibrationLines();

/// ESPIRiT (Uecker et al. 2014), from the centre of k-space of all the frames. Nothing if the scan is Cartesian and has
/// too few calibration lines; it is refused if it has none.
std::optional<CoilMaps> espiritMaps(Backend& backend, std::span<const Measurement> frames, const NufftShape& shape,
                                    Observer& observer, std::size_t mostHeld = allBlocks);

/// Smooth maps, estimated together with the image by regularised Gauss-Newton steps (NLINV, Uecker et al. 2008).
CoilMaps jointMaps(Backend& backend, std::span<const Measurement> frames, const NufftShape& shape, Observer& observer,
                   std::size_t mostHeld = allBlocks);

struct MapBytes {
    Footprint kept;
    /// Beside that, once the coarse maps are known.
    Footprint making;
};
MapBytes mapBytes(const Backend& backend, const NufftShape& shape, std::size_t mostHeld);

// For each estimate: how far the samples that it uses reach, in radians per pixel, and what it holds for so many.
Point espiritKMax(const Extent& matrix);
Footprint espiritBytes(const Backend& backend, const NufftShape& shape, std::size_t samples);
Point jointKMax(const Extent& matrix);
Footprint jointBytes(const Backend& backend, const NufftShape& shape, std::size_t samples);

} // namespace volute
