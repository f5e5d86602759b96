// The lazy streams, and the calls that describe the device.
#include "tests/gpu/emulator/internals.hpp"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

struct CUstream_st { // NOLINT(readability-identifier-naming): CUDA's name
    std::vector<std::function<void()>> queue;
    cudaError_t status = cudaSuccess; ///< a fault stays, as on a GPU
};

namespace emulator {
namespace {

std::atomic<std::size_t> queuedAnywhere{0};

void enqueue(cudaStream_t stream, std::function<void()> work) {
    ++queuedAnywhere;
    stream->queue.push_back(std::move(work));
}

cudaError_t drain(cudaStream_t stream) {
    const auto queue = std::exchange(stream->queue, {});
    try {
        for (std::size_t i = 0; i < queue.size() && stream->status == cudaSuccess; ++i) {
            queue[i]();
        }
        if (!queue.empty()) {
            checkMemory();
        }
    } catch (const Fault& fault) {
        stream->status = fault.status;
    }
    if (queuedAnywhere.fetch_sub(queue.size()) == queue.size()) {
        forgetFreedMemory();
    }
    return stream->status;
}

cudaError_t callStatus() { return callFails() ? cudaErrorUnknown : cudaSuccess; }

} // namespace

void reset(const Machine& next) {
    machine = next;
    counters.calls = counters.launches = counters.allocations = counters.downloadedBytes = 0;
}

void queueLaunch(cudaStream_t stream, std::function<void()> work) {
    if (++counters.launches != machine.lostLaunch) {
        enqueue(stream, std::move(work));
    }
}

cudaError_t launch(const cudaLaunchConfig_t& shape, std::function<void()> thread) {
    constexpr std::size_t sharedLimit = std::size_t{48} * 1024;
    if (callFails()) {
        return cudaErrorUnknown;
    }
    if (shape.stream == nullptr || shape.gridDim.x == 0 || shape.blockDim.x == 0 || shape.blockDim.x > 1024 ||
        shape.blockDim.x % 32 != 0 || shape.dynamicSmemBytes > sharedLimit) {
        return cudaErrorInvalidValue;
    }
    queueLaunch(shape.stream, [shape, body = std::move(thread)] { runKernel(shape, body); });
    return cudaSuccess;
}

} // namespace emulator

using namespace emulator;

const char* cudaGetErrorString(cudaError_t status) {
    constexpr std::array texts{"no error",
                               "invalid argument",
                               "out of memory",
                               "the driver is insufficient",
                               "no device",
                               "unknown error",
                               "an index is out of bounds",
                               "a write is out of bounds",
                               "freed memory is used",
                               "not all threads reach a barrier or shuffle"};
    return texts.at(status);
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaDriverGetVersion(int* version) {
    *version = machine.driverVersion;
    return callStatus();
}

cudaError_t cudaGetDeviceCount(int* count) {
    if (machine.driverVersion < CUDART_VERSION) {
        return cudaErrorInsufficientDriver;
    }
    *count = machine.devices;
    return machine.devices == 0 ? cudaErrorNoDevice : callStatus();
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
    *properties = {{}, machine.architecture / 10, machine.architecture % 10};
    std::ranges::copy(std::string_view("emulator on the CPU, not a GPU"), properties->name.begin());
    return callStatus();
}

// Both sides are touched only when the copy runs, as if the host's memory were pinned.
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    if (callFails()) {
        return cudaErrorUnknown;
    }
    counters.downloadedBytes += kind == cudaMemcpyDeviceToHost ? bytes : 0;
    enqueue(stream, [=] {
        if (kind != cudaMemcpyHostToDevice) {
            requireAllocated(from, bytes);
        }
        if (kind != cudaMemcpyDeviceToHost) {
            requireAllocated(to, bytes);
        }
        std::memcpy(to, from, bytes);
    });
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
    if (callFails()) {
        return cudaErrorUnknown;
    }
    *stream = new CUstream_st;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    drain(stream);
    delete stream;
    return callStatus();
}

// Nothing can be queued on the default stream here.
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    const cudaError_t status = stream == nullptr ? cudaSuccess : drain(stream);
    return callFails() ? cudaErrorUnknown : status;
}
