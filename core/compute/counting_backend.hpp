#pragma once

#include "core/compute/backend.hpp"

#include <functional>

namespace volute {

/// The most that `work` holds in buffers at once, were it to run on `real`. It is given a backend that allocates and
/// computes nothing, and whose inner products are all 1. Plans are leaves with a formula of their own, and are refused.
Footprint countBuffers(const Backend& real, const std::function<void(Backend&)>& work);

} // namespace volute
