#pragma once

#include "core/pipeline/prepare.hpp"
#include "core/recon/linear_algebra.hpp"

namespace volute {

/// The coils that a method sees.
struct CoilPlan {
    std::size_t coils = 1;
    /// From the screened coils to these; nothing if they are the same.
    std::optional<Matrix> mixing;
    /// The strongest combination of these coils, whose phase the image takes.
    std::vector<Complex> reference;
    bool whitened = false;

    /// [row][coil], from the screened coils to these.
    [[nodiscard]] Array<Complex> mixed(Array<Complex> rows, ThreadPool& pool) const;
};

/// Leaves out silent and repeated coils, whitens and compresses. Gridding takes the coils as they are, unless the
/// recipe asks for whitening or compression.
CoilPlan planCoils(const Scan& scan, const PreparedScan& prepared, const Recipe& recipe, Backend& backend,
                   Findings& findings, Observer& observer);

} // namespace volute
