#pragma once

#include "core/base/thread_pool.hpp"
#include "core/compute/backend.hpp"

namespace volute::cpu {

void runItems(const items::Kernel& kernel, ThreadPool& pool);

} // namespace volute::cpu
