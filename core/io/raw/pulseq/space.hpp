#pragma once

#include "core/io/raw/pulseq/paths.hpp"

namespace volute::pulseq {

/// A readout's points on its image's axes, in cycles per metre. They are valid until the next call.
using PointSource = std::function<std::span<Point>(const Readout&)>;

/// Gives a scan the matrix and field of view that its trajectory was designed for, and its structure as its type.
/// Returns the edge of that matrix, which rounding may have put points just beyond.
Point inferSpace(const Sequence& sequence, const Planes& planes, const PointSource& pointsOf, Scan& scan,
                 Findings& findings);

} // namespace volute::pulseq
