#include "gpu/items.hpp"

#include "core/compute/items/kernel.hpp"
#include "gpu/convolve.hpp"
#include "gpu/kernel_support.cuh"

#include <bit>

namespace volute::gpu {
namespace {

using items::Value;

/// A GPU divides 32 bits several times as fast as 64.
__device__ items::Place placeOf(std::size_t index, const items::Box& box) {
    const auto narrow = static_cast<std::uint32_t>(index);
    if (narrow != index) {
        return items::Place::of(index, box);
    }
    const std::uint32_t row = narrow / box[0];
    const std::uint32_t plane = row / box[1];
    return {{narrow % box[0], row % box[1], plane % box[2], plane / box[2]}, index};
}

template <class Work> __global__ void itemKernel(Work work) {
    if (const std::size_t i = globalThread(); i < items::placesIn(work.box)) {
        work(placeOf(i, work.box), DeviceAccess{});
    }
}

__global__ void dotRowsKernel(items::DotRows<wideLanes> work) {
    const DeviceAccess at{};
    const std::size_t first = globalThread() / warpLanes * warpLanes;
    if (first >= work.out.size) {
        return;
    }
    const Pack<2> sum =
        sumLanes<2, wideLanes>(work.out.size - first, work.lanes, [&](unsigned row, std::uint32_t lane) {
            const std::size_t index = (first + row) * work.lanes + lane;
            const Value term = conjugate(at(work.left, index)) * at(work.right, index);
            return Pack<2>{{term.real, term.imag}};
        });
    if (const std::size_t row = first + rowInTurn<wideLanes>(threadIdx.x % wideLanes); row < work.out.size) {
        Value& stored = at(work.out, row);
        stored = work.add ? stored + Value{sum[0], sum[1]} : Value{sum[0], sum[1]};
    }
}

/// As many as fit into shared memory.
using PatchScratch = std::array<items::ShrinkPatches::Scratch, 4>;

__global__ void shrinkPatchesKernel(items::ShrinkPatches work) {
    constexpr std::size_t patches = std::tuple_size_v<PatchScratch>;
    if (const std::size_t i = blockIdx.x * patches + threadIdx.x;
        threadIdx.x < patches && i < items::placesIn(work.box)) {
        work.shrink(placeOf(i, work.box), DeviceAccess{}, sharedMemory<PatchScratch>()[threadIdx.x]);
    }
}

void launch(Stream& stream, const items::ShrinkPatches& work) {

    stream.launch(items::ShrinkPatches::stage, shrinkPatchesKernel,
                  divideUp(items::placesIn(work.box), std::tuple_size_v<PatchScratch>), warpLanes, sizeof(PatchScratch),
                  work);
}

template <class Work> void launch(Stream& stream, const Work& work) {
    launchItems(stream, Work::stage, itemKernel<Work>, items::placesIn(work.box), work);
}

/// Eight lanes at once suit a CPU's vectors. Here they would put a warp's threads two sectors apart, so each lane gets
/// a thread, with the same arithmetic.
template <template <unsigned> class Family> void launch(Stream& stream, const Family<wideLanes>& wide) {
    auto work = std::bit_cast<Family<1>>(wide);
    work.box[0] *= wideLanes;
    launch(stream, work);
}

void launch(Stream& stream, const items::DotRows<wideLanes>& work) {
    launchItems(stream, items::DotRows<wideLanes>::stage, dotRowsKernel, work.out.size, work);
}

} // namespace

void runItems(Stream& stream, const items::Kernel& kernel, const ConvolutionTuning& tuning) {
    std::visit(
        [&](const auto& work) {
            if constexpr (std::is_same_v<decltype(work), const items::Convolve&>) {
                convolve(stream, work, tuning);
            } else {
                launch(stream, work);
            }
        },
        kernel.chosen);
}

} // namespace volute::gpu
