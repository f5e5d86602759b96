#pragma once

#include "core/base/thread_pool.hpp"
#include "core/compute/backend.hpp"

#include "core/compute/items/kernel.hpp"

namespace volute::cpu {

struct HostMemory {
    using Values = items::Value;
    template <class T> T& operator()(const items::View<T>& view, std::size_t index) const {
        return view.address[index];
    }
};

void runItems(const items::Kernel& kernel, ThreadPool& pool);

void convolve(const items::Convolve& work, ThreadPool& pool);

/// The kernels that take runs of places, which go in vectors. Each place gets the bits that it would get alone.
using RunKernel = std::variant<items::HaarSmooth<2>, items::HaarSmooth<3>, items::HaarShrink<2>, items::HaarShrink<3>,
                               items::HaarGather<2>, items::HaarGather<3>, items::VariationAscend,
                               items::VariationDescend, items::WeightedSum>;
void runInVectors(const RunKernel& kernel, std::size_t begin, std::size_t end);

} // namespace volute::cpu
