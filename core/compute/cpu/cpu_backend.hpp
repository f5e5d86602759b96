#pragma once

#include "core/compute/backend.hpp"

namespace volute {

/// 0 threads means every usable core. Results are the same at any count.
std::unique_ptr<Backend> makeCpuBackend(std::size_t threads = 0);

} // namespace volute
