#pragma once

#include "core/compute/gpu_module.hpp"

namespace volute::gpu {

/// A backend with a stream of its own on the first visible GPU, which is this card.
std::unique_ptr<Backend> makeCudaBackend(const GpuCard& card, const GpuSettings& settings);

/// GpuModule::timeKernels
KernelTimes timeKernels(Backend& backend, std::size_t runs, const std::function<void()>& work);
void inStream(Backend& backend, void* stream, const std::function<void()>& work);

} // namespace volute::gpu
