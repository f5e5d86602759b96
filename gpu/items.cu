#include "gpu/items.hpp"

#include "core/compute/items/kernel.hpp"
#include "gpu/convolve.hpp"
#include "gpu/kernel_support.cuh"

namespace volute::gpu {
namespace {

template <class Work> __global__ void itemKernel(Work work) {
    if (const std::size_t i = globalThread(); i < items::placesIn(work.box)) {
        work(items::Place::of(i, work.box), DeviceAccess{});
    }
}

template <class Work> void launch(Stream& stream, const Work& work) {
    launchItems(stream, Work::stage, itemKernel<Work>, items::placesIn(work.box), work);
}

void launch(Stream& stream, const items::Convolve& work) { convolve(stream, work); }

} // namespace

void runItems(Stream& stream, const items::Kernel& kernel) {
    std::visit([&](const auto& work) { launch(stream, work); }, kernel.chosen);
}

} // namespace volute::gpu
