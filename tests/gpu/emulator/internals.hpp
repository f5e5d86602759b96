#pragma once

#include "tests/gpu/emulator/emulator.hpp"

#include <cuda_runtime.h>

namespace emulator {

/// Counts a call. It fails if it is the one that must, or if the context is lost.
cudaError_t callStatus();
inline bool callFails() { return callStatus() != cudaSuccess; }
void enqueue(cudaStream_t stream, std::function<void()> work);
/// Counts a launch, and queues it unless it is the one that must be lost.
void queueLaunch(cudaStream_t stream, std::function<void()> work);

/// Runs every thread of every block.
void runKernel(const cudaLaunchConfig_t& shape, const std::function<void()>& thread);

/// Adds up the accesses since the last call, which are those of one block.
void countBlock();
/// Books the blocks that were counted since the last call.
void countKernel(const char* signature);
void forgetTraffic();

[[nodiscard]] bool isPinned(const void* address);
/// Throws a Fault unless these bytes lie in one live allocation.
void requireAllocated(const void* address, std::size_t bytes);
/// Throws a Fault if guard bytes or freed memory have been written to.
void checkMemory();
/// Returns freed memory to the system, once no queued work can touch it.
void forgetFreedMemory();

/// A NaN as float and as double, and a huge index.
inline constexpr unsigned char poison = 0xff;

} // namespace emulator
