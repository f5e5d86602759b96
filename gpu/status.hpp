#pragma once

#include "core/base/error.hpp"

#include <cuda_runtime.h>

// CUDA's statuses as Volute's errors. A `stage` says what was being done.
namespace volute::gpu {

Error deviceFailure(const std::string& stage, const std::string& status);
/// After a fault in a kernel, CUDA answers every call of the process with that status, and the error says so.
Error deviceFailure(const std::string& stage, cudaError_t status);
Error outOfMemory(const std::string& detail);

/// For calls that belong to no stream.
void check(cudaError_t status, const char* stage);

} // namespace volute::gpu
