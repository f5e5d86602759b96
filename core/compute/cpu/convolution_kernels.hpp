#pragma once

#include "core/base/thread_pool.hpp"
#include "core/compute/items/features.hpp"

namespace volute::cpu {

void convolve(const items::Convolve& work, ThreadPool& pool);

} // namespace volute::cpu
