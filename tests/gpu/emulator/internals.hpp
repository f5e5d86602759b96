#pragma once

#include "tests/gpu/emulator/emulator.hpp"

#include <cuda_runtime.h>

namespace emulator {

/// Counts a call, and says whether it is the one that must fail.
inline bool callFails() { return ++counters.calls == machine.failingCall; }
/// Counts a launch, and queues it unless it is the one that must be lost.
void queueLaunch(cudaStream_t stream, std::function<void()> work);

/// Runs every thread of every block.
void runKernel(const cudaLaunchConfig_t& shape, const std::function<void()>& thread);

/// Throws a Fault unless these bytes lie in one live allocation.
void requireAllocated(const void* address, std::size_t bytes);
/// Throws a Fault if guard bytes or freed memory have been written to.
void checkMemory();
/// Returns freed memory to the system, once no queued work can touch it.
void forgetFreedMemory();

/// A NaN as float and as double, and a huge index.
inline constexpr unsigned char poison = 0xff;

} // namespace emulator
