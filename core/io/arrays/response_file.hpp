#pragma once

#include "core/trajectory/gradient_response.hpp"

namespace volute {

/// A gradient impulse response, as a spectrum in any format of arrays. Without frequencies in its file, it spans
/// `bandwidthKhz`.
GradientResponse readGradientResponse(const std::string& name, std::optional<double> bandwidthKhz, Findings& findings);

} // namespace volute
