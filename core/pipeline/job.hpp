#pragma once

#include "core/base/part_observer.hpp"
#include "core/pipeline/memory_planner.hpp"
#include "core/pipeline/recheck.hpp"
#include "core/pipeline/stage_cache.hpp"
#include "core/pipeline/weighting.hpp"

namespace volute {

/// What the stages from density on work with, and what they fill.
struct Job {
    const Scan& scan;
    PreparedScan& prepared;
    const Recipe& recipe;
    ThreadPool& pool;
    Report& report;
    Observer& observer;
    MemoryPlanner& memory;
    /// The only way to the backend.
    Recheck recheck;
    /// Null for a job that runs once.
    StageCache* cache = nullptr;
    CoilPlan coils;
    /// [slice][voxel]; empty without a field map.
    Array<float> hertz;

    Array<Complex> values;
    std::optional<std::size_t> lastFinished;
    std::vector<std::size_t> emptyImages;
    std::vector<DensityMethod> densityMethods;

    /// Lets go of the samples if the plan no longer has room for them.
    void followMemoryPlan() {
        if (!memory.residence().samples) {
            prepared.samples.release();
        }
    }
    [[nodiscard]] std::span<Complex> image(std::size_t index);
    [[nodiscard]] std::span<const float> fieldMapOf(std::size_t slice) const;
    /// The density stage for one image. Nothing if it has no sample.
    std::optional<WeightedSamples> weigh(Backend& backend, std::size_t index, Observer& part);
    /// The samples at these positions, in the coils that the method sees.
    [[nodiscard]] RowSource rowsOf(Array<std::size_t> indices) const;
    /// For these samples, the time since their readouts passed the centre of k-space. Empty without a field map.
    [[nodiscard]] Array<float> secondsOf(const Array<std::size_t>& indices) const;
    /// Brings a method's result to the host and the scan's scale, where its magnitude must be finite too.
    ValueScan finish(Backend& backend, const Buffer<Complex>& result, const Extent& matrix, double gain,
                     std::span<Complex> out) const;
    /// Runs work that belongs to one image, so that a bad value names it.
    static void forImage(std::size_t index, const std::function<void()>& work) {
        withContext(work, [index](BadValues& bad) { bad.image = index; });
    }
};

/// The recipe's, or else the readout's. Refused if neither states one.
double dwellSeconds(const Readout& readout, const Recipe& recipe);

/// The stages up to the complete memory plan.
void planJob(Job& job, Backend& backend);
/// The stages after it.
Image makeImage(Job& job, const Backend& device);

// Each fills the job's images.
void runGridding(Job& job);
void runIterative(Job& job);

} // namespace volute
