#pragma once

#include "core/density/density.hpp"

namespace volute {

struct AnalyticWeights {
    Array<float> weights;
    /// Empty if the readouts really are turned copies of one arm through the centre; else how they are not.
    std::string misfit;
};

/// The Jacobian |k|^(d-1) · d|k| · dΩ of radial and spiral readouts (Hoge, Kwan and Pike 1997), taken from the
/// samples themselves, so that ramp sampling, variable density and golden angles are followed.
AnalyticWeights analyticWeights(const Sampling& sampling);

} // namespace volute
