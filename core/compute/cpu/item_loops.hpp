#pragma once

#include "core/base/thread_pool.hpp"
#include "core/compute/backend.hpp"
#include "core/compute/items/features.hpp"
#include "core/compute/items/item.hpp"

namespace volute::cpu {

struct HostMemory {
    template <class T> T& operator()(const items::View<T>& view, std::size_t index) const {
        return view.address[index];
    }
};

void runItems(const items::Kernel& kernel, ThreadPool& pool);

void convolve(const items::Convolve& work, ThreadPool& pool);

} // namespace volute::cpu
