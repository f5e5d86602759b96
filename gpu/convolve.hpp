#pragma once

#include "core/compute/items/features.hpp"
#include "gpu/stream.hpp"

namespace volute::gpu {

void convolve(Stream& stream, const items::Convolve& work, const ConvolutionTuning& tuning);

} // namespace volute::gpu
