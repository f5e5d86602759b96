#include "gpu/gridder.hpp"

#include "gpu/kernel_support.cuh"

namespace volute::gpu {
namespace {

constexpr const char* planPurpose = "the transform's plan";

/// A thread for each sample, axis and tap.
__global__ void storeWeights(DeviceSpan<const TapTable::value_type> taps, DeviceSpan<const PlacedSample> samples,
                             unsigned dimensions, DeviceSpan<float> weights) {
    if (const std::size_t i = globalThread(); i < weights.size()) {
        const std::size_t axis = i / maxKernelWidth % dimensions;
        const float offset = samples[i / maxKernelWidth / dimensions].offset[axis];
        float weight = 0;
        VOLUTE_UNROLLED
        for (unsigned power = tapTerms; power > 0; --power) {
            weight = fmaf(weight, offset, taps[axis][power - 1][i % maxKernelWidth]);
        }
        weights[i] = weight;
    }
}

std::size_t weightsOf(const GridPlan& plan, const GriddingTuning& tuning, std::size_t samples) {
    return tuning.storesWeights ? samples * plan.dimensions * maxKernelWidth : 0;
}

std::size_t floatsInPart(const GridPlan& plan, const GriddingTuning& tuning, unsigned floats) {
    return plan.lanes * tileCells(plan.dimensions, tuning.broadTiles) * floats;
}

} // namespace

Gridder::Gridder(Stream& owner, const GridPlan& plan, const GriddingTuning& chosen, unsigned floats)
    : stream(owner), shape(shapeOf(plan)), tuning(chosen), valueFloats(floats),
      taps{plan.axes[0].taps, plan.axes[1].taps, plan.axes[2].taps}, deviceTaps(stream.uploaded(taps, planPurpose)),
      lists(stream, plan, tuning),
      weights(stream.allocate<float>(weightsOf(plan, tuning, plan.samples.size()), planPurpose)),
      partialTiles(stream.allocate<float>(
          lists.parts * floatsInPart(plan, tuning, floats),
          bytesOf(WorkLists::expectedParts(plan, tuning, plan.samples.size()), floatsInPart(plan, tuning, floats)),
          planPurpose)) {
    launchItems(stream, "storing the weights", storeWeights, weights.size(), stream.view(deviceTaps),
                stream.view(lists.sorted.samples), shape.dimensions, stream.view(weights));
}

PlanBytes Gridder::bytes(const GridPlan& plan, const GriddingTuning& tuning, std::size_t samples, unsigned floats) {
    PlanBytes bytes = WorkLists::bytes(plan, tuning, samples);
    bytes.kept.device +=
        bytesOf(weightsOf(plan, tuning, samples), sizeof(float)) +
        bytesOf(WorkLists::expectedParts(plan, tuning, samples), floatsInPart(plan, tuning, floats), sizeof(float));
    return bytes;
}

} // namespace volute::gpu
