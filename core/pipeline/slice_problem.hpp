#pragma once

#include "core/pipeline/job.hpp"

// One slice or volume as the iterative methods take it: measured, weighted, and cut into slices if it is a stack.
namespace volute {

struct SliceProblem {
    /// [z][echo][frame], with one z unless it is a stack. Empty if the slice has no sample.
    std::vector<Measurement> measurements;
    bool isStack = false;
    /// Of one solve.
    NufftShape shape;
    DataScale levels;
    bool keepsWork = false;

    /// Null if nothing is kept. A fault may have spoilt what was, so a second run starts afresh.
    template <class Part> [[nodiscard]] Part* cached(Job& job, Part StageCache::* part) const {
        if (job.cache == nullptr || !keepsWork) {
            return nullptr;
        }
        if (job.recheck.isRepeating()) {
            job.cache->encodings.clear();
            job.cache->maps.clear();
            return nullptr;
        }
        return &(job.cache->*part);
    }
};

/// What shares one set of coil maps: a slice or volume, or one slice of a stack.
struct Section {
    std::size_t slice;
    std::optional<std::size_t> z; ///< in the image, for a stack
    /// [echo][frame]
    std::span<const Measurement> measurements;

    [[nodiscard]] StageCache::Section key() const { return {slice, z.value_or(0)}; }
};

/// The density stage of every echo and frame of a slice.
SliceProblem measureSlice(Job& job, std::size_t slice, Observer& observer);
/// Those that lie in the image.
std::vector<Section> sectionsOf(const Job& job, const SliceProblem& problem, std::size_t slice);

/// The job's index for a slice's image, which counts as [echo][frame].
std::size_t imageIndex(const ImageGroups& groups, std::size_t slice, std::size_t image);
std::size_t framesPerSolve(const Job& job);
/// Turns a solution into the intensities that it would have on the encoded matrix.
double solutionGain(const Job& job);

} // namespace volute
