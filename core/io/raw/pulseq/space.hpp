#pragma once

#include "core/io/raw/pulseq/paths.hpp"

namespace volute::pulseq {

/// Gives a scan the matrix and field of view that its trajectory, in cycles per metre, was designed for. Points that
/// rounding has put just beyond the matrix are brought to its edge.
void inferSpace(const Sequence& sequence, const Planes& planes, Scan& scan, Findings& findings);

} // namespace volute::pulseq
