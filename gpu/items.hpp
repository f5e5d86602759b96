#pragma once

#include "core/compute/backend.hpp"
#include "gpu/stream.hpp"

namespace volute::gpu {

/// Queues an item kernel with a thread for each place, so that a warp works on neighbouring memory.
void runItems(Stream& stream, const items::Kernel& kernel, const ConvolutionTuning& tuning);

} // namespace volute::gpu
