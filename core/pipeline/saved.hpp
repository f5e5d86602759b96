#pragma once

#include "core/io/file/output_file.hpp"
#include "core/pipeline/image_loops.hpp"

#include <set>

namespace volute {

/// What a job can write beside its image.
enum class Saved : std::uint8_t {
    Maps,
    CoilImages,
    Weights,
    Trajectory,
    Psf,
    Snr,
    GFactor,
    FieldMap,
    Gating,
    Bins,
    FitQuality,
    Unconfirmed
};
template <>
inline constexpr std::array enumNames<Saved>{"maps",   "coil-images", "weights",     "trajectory",
                                             "psf",    "snr",         "g-factor",    "field-map",
                                             "gating", "bins",        "fit-quality", "unconfirmed"};

/// Of the weights and the trajectory, the matrix counts components and samples, and the axes the readouts.
/// The gating and the bins have the readouts on their slowest axis.
using SavedArrays = std::map<Saved, Image>;

/// Refuses, before any work, a file that cannot hold it or cannot be written.
void requireSavable(Saved what, const std::string& path, Overwrite overwrite);
void stageSaved(Saved what, const std::string& path, const Image& array, Outputs& outputs);

/// How .npy holds it.
struct SavedLayout {
    std::vector<std::size_t> shape;
    bool firstAxisFastest;
    bool isReal;
};
SavedLayout layoutOfSaved(Saved what, const Image& array);

/// In radians per encoded pixel, times `scale`.
Image usedTrajectory(const PreparedScan& prepared, const Point& scale = {1, 1, 1});

/// The sizes over 1, with the slowest first.
std::vector<std::size_t> shapeOfList(const Image& list);

/// Says what the method must work out for them. Refuses those that it cannot give.
SolveExtras extrasFor(const std::set<Saved>& wanted, const CalibratedScan& scan, const Recipe& recipe,
                      Observer& observer);

/// Takes what it needs out of the images.
SavedArrays savedArrays(const std::set<Saved>& wanted, const CalibratedScan& scan, const Recipe& recipe,
                        const SolveExtras& extras, Images& images, Backend& backend, Observer& observer);

} // namespace volute
