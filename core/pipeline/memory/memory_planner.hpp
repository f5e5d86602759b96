#pragma once

#include "core/pipeline/memory/memory_plan.hpp"
#include "core/pipeline/stages/coil_plan.hpp"

namespace volute {

/// Keeps a job's memory plan up to date as its sizes become known, and refuses the job as soon as it cannot fit.
/// What is not known yet is taken at its least.
class MemoryPlanner {
public:
    /// `publish` is given each plan. The model, which may be null, and the backend must outlive this object.
    MemoryPlanner(const Scan& scan, const Recipe& recipe, const network::Model* model, std::size_t exportBytesPerVoxel,
                  bool keepsResults, const Backend& backend, std::function<void(const MemoryPlan&)> publish);

    /// Refuses a large scan before its trajectory is looked at, if its headers tell enough.
    void learnHeaders(const Scan& scan);
    /// From the trajectory; again if the samples show that a larger matrix must be solved.
    void learnLayout(const PreparedScan& prepared);
    /// Whether the number of virtual coils depends on the samples.
    [[nodiscard]] bool needsSamples() const { return !size_.recipe.virtualCoils && size_.coils < size_.fileCoils; }
    /// The last unknowns. Null for the coils keeps the number that the recipe implies.
    const JobSize& learnRest(const CoilPlan* coils, std::size_t segments);
    // These two let go of the samples if the plan no longer has room for them.
    /// Completes the plan, for the backend that will make the images.
    void learnDevice(const Backend& backend, const SampleStore& samples);
    /// For a scan whose samples turn out not to be the stack that its trajectory is, or the other way round.
    void learnStack(bool stack, const SampleStore& samples);

    [[nodiscard]] bool solvesSlices() const { return volute::solvesSlices(size_.model); }
    [[nodiscard]] const Residence& residence() const { return plan_.residence; }
    /// How many parts of this kind may run side by side.
    [[nodiscard]] std::size_t widthFor(Parts parts) const;
    /// Whether what all solves set up may stay in memory, beside the job.
    [[nodiscard]] bool hasRoomToKeep() const;
    [[nodiscard]] bool hasRoomOn(const Backend& other) const;

private:
    void fit(const SampleStore* samples = nullptr);

    const Backend* backend_;
    std::function<void(const MemoryPlan&)> publish_;
    JobSize size_;
    Footprint budget_;
    MemoryPlan plan_;
    bool complete_ = false;
    /// Or else they come from a reader, which serves one thread at a time.
    bool holdsSamples_ = false;
};

} // namespace volute
