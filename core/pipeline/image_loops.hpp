#pragma once

#include "core/pipeline/memory/memory_planner.hpp"
#include "core/pipeline/runner.hpp"
#include "core/pipeline/stages/calibrated_scan.hpp"
#include "core/pipeline/stages/side_images.hpp"
#include "core/pipeline/stages/slice_problem.hpp"

namespace volute {

struct Images {
    Image image;
    /// Those that have no sample.
    std::vector<std::size_t> empty;
    /// Of each image that has density weights.
    std::vector<DensityMethod> densities;
    /// 1 where a network worked, if one did and the runner keeps results.
    std::optional<Image> support;
    // What an iterative method gives on request.
    /// For the file's coils, which are its fastest axis.
    std::optional<Image> maps;
    /// The deviation of each voxel's noise, and that times the coils' sensitivity.
    std::optional<Image> noise;
    std::optional<Image> noiseInCoils;
    /// By how much the magnitude would be less without Solved::unconfirmed.
    std::optional<Image> unconfirmed;
    /// For a fit: [solve][vector][voxel] of the job's basis, in the order of solving.
    Array<Complex> coefficients;
    /// The part of each voxel's energy that a fit explains.
    std::optional<Image> fitQuality;
};

struct SolveModel;
/// Shown each solve's model, task and solution, before that is turned into images.
using SolveWitness = std::function<void(const SolveModel&, const Task&, const Solution&)>;

/// What an iterative method takes beside the scan, and is asked for beside the image.
struct SolveExtras {
    const network::Model* model = nullptr;
    /// As Images::maps, on the matrix that is solved for.
    std::shared_ptr<const Image> borrowedMaps;
    bool wantsMaps = false;
    bool wantsUnconfirmed = false;
    /// Of a sample as the method sees it. With this, the noise in the image is measured.
    std::optional<double> noiseDeviation;
    SolveWitness witness;
};

/// For each image: density, then method.
Images gridImages(const CalibratedScan& scan, const Recipe& recipe, const MemoryPlanner& memory, Backend& backend,
                  Runner& whole);

/// The density stage of one slice's images, for an iterative method.
SliceProblem measureSlice(const CalibratedScan& scan, const Recipe& recipe, const SolveOrder& order, std::size_t slice,
                          MemoryPlanner& memory, Backend& backend, Runner& runner, Observer& observer);

/// For each slice: density. For each of its sections: coils. For each of that section's solves: method.
Images solveImages(const CalibratedScan& scan, const Recipe& recipe, const SolveExtras& extras, MemoryPlanner& memory,
                   Backend& backend, Runner& runner);

/// Under which a session finds the SectionMaps of a slice, and of a stack's z.
inline StageCache::Key mapsKey(std::size_t slice, std::size_t z) { return {Outdates::Maps, "maps", {slice, z}}; }

} // namespace volute
