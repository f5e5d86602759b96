#pragma once

#include "core/compute/linear_algebra.hpp"
#include "core/data/row_source.hpp"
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

    /// From rows of the screened coils to rows of these. The plan and the pool must outlive the result.
    [[nodiscard]] RowSource mixed(RowSource rows, ThreadPool& pool) const;
};

/// Leaves out silent and repeated coils, whitens and compresses. Gridding takes the coils as they are, unless the
/// recipe asks for whitening or compression.
CoilPlan planCoils(const PreparedScan& prepared, const Recipe& recipe, Backend& backend, Findings& findings,
                   Observer& observer);

} // namespace volute
