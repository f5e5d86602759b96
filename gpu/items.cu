#include "gpu/items.hpp"

#include "core/compute/items/kernel.hpp"
#include "gpu/kernel_support.cuh"

namespace volute::gpu {
namespace {

struct DeviceMemory {
    template <class T> VOLUTE_ITEM T& operator()(const items::View<T>& view, std::size_t index) const {
#ifdef VOLUTE_CUDA_EMULATED
        emulator::requireIndex(index, view.size);
#endif
        return view.address[index];
    }
};

template <class Work> __global__ void itemKernel(Work work) {
    if (const std::size_t i = globalThread(); i < items::placesIn(work.box)) {
        work(items::Place::of(i, work.box), DeviceMemory{});
    }
}

template <class Work> void launch(Stream& stream, const Work& work) {
    launchItems(stream, Work::stage, itemKernel<Work>, items::placesIn(work.box), work);
}

} // namespace

void runItems(Stream& stream, const items::Kernel& kernel) {
    std::visit([&](const auto& work) { launch(stream, work); }, kernel.chosen);
}

} // namespace volute::gpu
