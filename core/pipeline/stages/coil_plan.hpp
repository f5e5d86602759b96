#pragma once

#include "core/compute/linear_algebra.hpp"
#include "core/data/row_source.hpp"
#include "core/operators/measurement.hpp"
#include "core/pipeline/stages/prepared_scan.hpp"

namespace volute {

/// The coils that a method sees.
struct CoilPlan {
    std::size_t coils = 1;
    /// From the screened coils to these; nothing if they are the same.
    std::optional<Matrix> mixing;
    /// The strongest combination of these coils, whose phase the image takes.
    std::vector<Complex> reference;
    bool whitened = false;
    /// Unless it is 0, each slice is compressed further, with a matrix of its own, to at most so many.
    std::size_t inEachSlice = 0;
    /// The reference in the file's coils, if it takes more than the selected readouts to find.
    std::vector<Complex> referenceInFile;

    [[nodiscard]] std::size_t solvedCoils() const { return inEachSlice > 0 ? inEachSlice : coils; }

    /// From rows of the screened coils to rows of these. The plan and the pool must outlive the result.
    [[nodiscard]] RowSource mixed(RowSource rows, ThreadPool& pool) const;
};

/// Leaves out silent and repeated coils, whitens and compresses. Gridding takes the coils as they are, unless the
/// recipe asks for whitening or compression.
CoilPlan planCoils(const PreparedScan& prepared, const Recipe& recipe, Backend& backend, Findings& findings,
                   Observer& observer);

/// That further step, from the job's coils, for the measurements of one slice.
CoilPlan planSliceCoils(const CoilPlan& job, std::span<const Measurement> measurements, bool countIsGiven);

} // namespace volute
