#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

// Runs the sources of gpu/ on the CPU, as unkindly as CUDA's rules allow:
// - Nothing that is queued runs until someone waits for its stream.
// - Fresh, freed and shared memory hold NaN, and a free takes effect at once.
// - Each warp runs as far ahead as barriers let it, and blocks, warps and threads run in a chosen order.
// - Indices are checked, and so are the bytes round each allocation.
// - After a fault in a kernel, every call of the process fails.
// It tests logic, and counts what a GPU would be asked to do. It says nothing of speed, or of what a GPU and its
// compiler really do.
namespace emulator {

enum class Order : std::uint8_t { Forward, Reversed, Shuffled };

/// The machine that is emulated. Change it only while no work is queued.
struct Machine {
    Order order = Order::Shuffled;
    int driverVersion = 13000;
    int devices = 1;
    int architecture = 80;
    int multiprocessors = 100;
    /// The number in the name of the cuFFT that is installed.
    int cufft = 12;
    std::size_t totalBytes = std::size_t{8} << 30;
    /// What other programs leave of that.
    std::size_t memoryBytes = totalBytes;
    /// The CUDA or cuFFT call with this number fails. 0 means none.
    std::size_t failingCall = 0;
    /// The kernel or FFT with this number does nothing, and reports success.
    std::size_t lostLaunch = 0;
    /// Every kernel whose parameters have this in their types meets an illegal address. It is read from
    /// $VOLUTE_EMULATED_FAULT when the module is loaded.
    std::string faultyKernel;
    bool countsSectors = false;
};

struct Counters {
    std::atomic<std::size_t> calls;
    std::atomic<std::size_t> launches;
    /// Each time that the host stands still for a stream or an event.
    std::atomic<std::size_t> waits;
    std::atomic<std::size_t> fftPlans;
    /// Of device memory, and of pinned memory.
    std::atomic<std::size_t> allocations;
    std::atomic<std::size_t> pageableUploads;
    std::atomic<std::size_t> uploadedBytes;
    std::atomic<std::size_t> downloadedBytes;
};

/// A request is one load or store by a warp, of at most 16 bytes for each thread. A sector is 32 aligned bytes.
struct Traffic {
    std::size_t requests = 0;
    std::size_t sectors = 0;
};

extern Machine machine;
inline Counters counters;

/// Sets the machine and the counters to 0, and gives a lost context back, as a new process would.
void reset(const Machine& next = {});
std::size_t bytesAllocated();
/// By the kernels' signatures, since the last reset, if the machine counts sectors.
std::map<std::string, Traffic> traffic();

} // namespace emulator
