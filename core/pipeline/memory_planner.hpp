#pragma once

#include "core/pipeline/prepare.hpp"

namespace volute {

/// Keeps a job's memory plan up to date as its sizes become known, and refuses the job as soon as it cannot fit.
/// What is not known yet is taken at its least.
class MemoryPlanner {
public:
    /// From the headers alone. The arguments must outlive this object.
    MemoryPlanner(const Scan& scan, const Recipe& recipe, std::size_t exportBytesPerVoxel, const Backend& backend,
                  Report& report);

    /// From the trajectory. With `closely`, even a small job's density method is found out.
    void learnLayout(const Scan& scan, const PreparedScan& prepared, bool closely);
    /// Whether the number of virtual coils depends on the samples.
    [[nodiscard]] bool needsSamples() const;
    /// The last unknowns. Nothing for the coils keeps the number that the recipe implies.
    void learnRest(std::optional<std::size_t> coils, std::size_t segments);
    /// For a scan whose samples turn out not to be the stack that its trajectory is, or the other way round.
    void learnStack(bool stack);

    /// Null unless the method is the learned one.
    [[nodiscard]] const network::Model* model() const { return size_.model.get(); }
    /// Whether the method may solve a stack slice by slice.
    [[nodiscard]] bool allowsSlices() const;
    [[nodiscard]] const Residence& residence() const { return plan_.residence; }
    /// Whether what so many solves set up may all stay in memory, beside the job.
    [[nodiscard]] bool hasRoomToKeep(std::size_t solves) const;
    [[nodiscard]] bool hasRoomOn(const Backend& other) const;

private:
    void fit();

    const Backend& backend_;
    Report& report_;
    JobSize size_;
    Footprint budget_;
    MemoryPlan plan_;
    bool complete_ = false;
};

} // namespace volute
