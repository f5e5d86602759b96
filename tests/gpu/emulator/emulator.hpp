#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

// Runs the sources of gpu/ on the CPU, as unkindly as CUDA's rules allow:
// - Nothing that is queued runs until someone waits for its stream.
// - Fresh, freed and shared memory hold NaN, and a free takes effect at once.
// - Each warp runs as far ahead as barriers let it, and blocks, warps and threads run in a chosen order.
// - Indices are checked, and so are the bytes round each allocation.
// It tests logic. It says nothing of speed, or of what a GPU and its compiler really do.
namespace emulator {

enum class Order : std::uint8_t { Forward, Reversed, Shuffled };

/// The machine that is emulated. Change it only while no work is queued.
struct Machine {
    Order order = Order::Shuffled;
    int driverVersion = 13000;
    int devices = 1;
    int architecture = 90;
    std::size_t memoryBytes = std::size_t{8} << 30;
    /// The CUDA or cuFFT call with this number fails. 0 means none.
    std::size_t failingCall = 0;
    /// The kernel or FFT with this number does nothing, and reports success.
    std::size_t lostLaunch = 0;
};

struct Counters {
    std::atomic<std::size_t> calls;
    std::atomic<std::size_t> launches;
    std::atomic<std::size_t> allocations;
    std::atomic<std::size_t> downloadedBytes;
};

inline Machine machine;
inline Counters counters;

/// Sets the machine, and the counters to 0.
void reset(const Machine& next = {});
std::size_t bytesAllocated();

} // namespace emulator
