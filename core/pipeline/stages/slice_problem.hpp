#pragma once

#include "core/calibration/data_scale.hpp"
#include "core/pipeline/stages/calibrated_scan.hpp"
#include "core/pipeline/stages/solve_order.hpp"
#include "core/pipeline/stages/weighting.hpp"

namespace volute {

/// One slice or volume as the iterative methods take it: measured, weighted, and cut into slices if it is a stack.
struct SliceProblem {
    /// [z][image], in the order of solving. There is one z unless it is a stack. Beyond the first z, a
    /// stack keeps only the coils and rows, since the rest is the same.
    std::vector<Measurement> measurements;
    bool isStack = false;
    /// Of one solve.
    Extent matrix{1, 1, 1};
    DataScale scale;
    std::vector<DensityMethod> densities;
    /// For each z, the coils of its measurements, if it has some of its own.
    std::vector<std::unique_ptr<const CoilPlan>> coils;
};

/// What shares one set of coil maps: a slice or volume, or one slice of a stack.
struct Section {
    std::size_t slice;
    std::optional<std::size_t> z; ///< in the image, for a stack
    std::span<const Measurement> measurements;
    /// From the job's coils to its own, if it has some.
    const CoilPlan* coils = nullptr;
    /// Holds the measurements, unless the problem does.
    std::shared_ptr<const std::vector<Measurement>> owner;
};

/// A model must hold all that gave signal: the image, the encoded field of view, and a body beyond that.
Extent matrixForBody(const PreparedScan& prepared);
/// What an iterative method solves for, which is that unless supplied arrays fix the size.
Extent solvedMatrix(const PreparedScan& prepared, const Recipe& recipe);

/// Turns a solution into the intensities that it would have on the encoded matrix.
double solutionGain(const PreparedScan& prepared, const Recipe& recipe);

/// The samples of one image, with the density weights that the recipe asks for in place of a preconditioner. Returns
/// their method too, if there are any. With a basis, the samples are at this time point unless the readouts have their
/// own.
std::pair<Measurement, std::optional<DensityMethod>> measureImage(const CalibratedScan& scan, const Recipe& recipe,
                                                                  std::size_t image, std::size_t timePoint,
                                                                  Backend& backend, Notes& notes, Observer& observer);

/// From [image] to [z][image], for images that are full stacks or empty.
std::vector<Measurement> splitStacks(std::vector<Measurement> stacks, const Extent& matrix, const CalibratedScan& scan,
                                     Findings& findings);

/// For measurements that fill k-space together. Times the weights that they have from their bins.
std::vector<Array<float>> preconditionersOf(std::span<const Measurement> measurements, const Extent& matrix,
                                            Backend& backend, Notes& notes, Observer& observer);

/// Gives each z of a problem with so many images coils of its own.
void compressEachSlice(SliceProblem& problem, std::size_t images, const CalibratedScan& scan, const Recipe& recipe);

/// For a stack, the one at this z of an image that is so deep.
Section sectionOf(const SliceProblem& problem, std::size_t slice, std::size_t images, std::size_t z, std::size_t depth);

} // namespace volute
