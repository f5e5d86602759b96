// The lazy streams, and the calls that describe the device.
#include "tests/gpu/emulator/internals.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <memory>
#include <string_view>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming): CUDA's names
struct CUstream_st {
    std::deque<std::function<void()>> queue;
    /// Of all that was ever queued.
    std::size_t done = 0;
};

struct CUevent_st {
    cudaStream_t stream = nullptr;
    /// It is reached when the stream has done so much.
    std::size_t position = 0;
    std::shared_ptr<std::chrono::steady_clock::time_point> time =
        std::make_shared<std::chrono::steady_clock::time_point>();
};
// NOLINTEND(readability-identifier-naming)

namespace emulator {
namespace {

std::atomic<std::size_t> queuedAnywhere{0};
/// A fault in any stream stays, and ends all others too.
std::atomic<cudaError_t> contextStatus{cudaSuccess};

thread_local int currentDevice = 0;

/// Runs so many of the queue's first entries. One that waits for another stream may come back to this one.
void drain(cudaStream_t stream, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
        const std::function<void()> work = std::move(stream->queue.front());
        stream->queue.pop_front();
        ++stream->done;
        try {
            if (contextStatus == cudaSuccess) {
                work();
            }
            if (i + 1 == count) {
                checkMemory();
            }
        } catch (const Fault& fault) {
            contextStatus = contextStatus == cudaSuccess ? fault.status : contextStatus.load();
        }
    }
    if (queuedAnywhere.fetch_sub(count) == count) {
        forgetFreedMemory();
    }
}

void drainTo(cudaStream_t stream, std::size_t position) {
    if (stream != nullptr && position > stream->done) {
        drain(stream, position - stream->done);
    }
}

Machine firstMachine() {
    const char* fault = std::getenv("VOLUTE_EMULATED_FAULT");
    return {.faultyKernel = fault != nullptr ? fault : ""};
}

/// For the calls that need no context.
cudaError_t plainStatus() { return ++counters.calls == machine.failingCall ? cudaErrorUnknown : cudaSuccess; }

} // namespace

Machine machine = firstMachine();

cudaError_t callStatus() {
    const cudaError_t status = plainStatus();
    return status != cudaSuccess ? status : contextStatus.load();
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
    ++queuedAnywhere;
    stream->queue.push_back(std::move(work));
}

void reset(const Machine& next) {
    machine = next;
    contextStatus = cudaSuccess;
    counters.calls = counters.launches = counters.waits = counters.fftPlans = counters.allocations = 0;
    counters.pageableUploads = counters.uploadedBytes = counters.downloadedBytes = 0;
    forgetTraffic();
}

void queueLaunch(cudaStream_t stream, std::function<void()> work) {
    if (++counters.launches != machine.lostLaunch) {
        enqueue(stream, std::move(work));
    }
}

cudaError_t launch(const cudaLaunchConfig_t& shape, const char* signature, std::function<void()> thread) {
    constexpr std::size_t sharedLimit = std::size_t{48} * 1024;
    if (const cudaError_t status = callStatus(); status != cudaSuccess) {
        return status;
    }
    if (shape.stream == nullptr || shape.gridDim.x == 0 || shape.blockDim.x == 0 || shape.blockDim.x > 1024 ||
        shape.blockDim.x % 32 != 0 || shape.dynamicSmemBytes > sharedLimit) {
        return cudaErrorInvalidValue;
    }
    queueLaunch(shape.stream, [shape, signature, body = std::move(thread)] {
        if (!machine.faultyKernel.empty() && std::strstr(signature, machine.faultyKernel.c_str()) != nullptr) {
            throw Fault{cudaErrorIllegalAddress};
        }
        notesAccesses = machine.countsSectors;
        runKernel(shape, body);
        countKernel(signature);
    });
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
                               "an illegal address",
                               "a launch timed out",
                               "an assertion failed",
                               "an uncorrectable ECC error",
                               "a stack error",
                               "an index is out of bounds",
                               "a write is out of bounds",
                               "freed memory is used",
                               "not all threads reach a barrier or shuffle",
                               "a launch failed"};
    return texts.at(status);
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaDriverGetVersion(int* version) {
    *version = machine.driverVersion;
    return plainStatus();
}

cudaError_t cudaGetDeviceCount(int* count) {
    if (machine.driverVersion / 1000 < CUDART_VERSION / 1000) {
        return cudaErrorInsufficientDriver;
    }
    *count = machine.devices;
    return machine.devices == 0 ? cudaErrorNoDevice : plainStatus();
}

cudaError_t cudaGetDevice(int* device) {
    *device = currentDevice;
    return plainStatus();
}

cudaError_t cudaSetDevice(int device) {
    if (device < 0 || device >= machine.devices) {
        return cudaErrorInvalidValue;
    }
    currentDevice = device;
    return plainStatus();
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
    *properties = {
        {}, machine.architecture / 10, machine.architecture % 10, machine.multiprocessors, machine.totalBytes};
    std::ranges::copy(std::string_view("emulator on the CPU, not a GPU"), properties->name.begin());
    return plainStatus();
}

// Both sides are touched only when the copy runs, as if the host's memory were pinned.
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    if (const cudaError_t status = callStatus(); status != cudaSuccess) {
        return status;
    }
    counters.pageableUploads += kind == cudaMemcpyHostToDevice && !isPinned(from) ? 1 : 0;
    counters.uploadedBytes += kind == cudaMemcpyHostToDevice ? bytes : 0;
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
    if (const cudaError_t status = callStatus(); status != cudaSuccess) {
        return status;
    }
    *stream = new CUstream_st;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    drain(stream, stream->queue.size());
    delete stream;
    return callStatus();
}

// Nothing can be queued on the default stream here.
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    ++counters.waits;
    if (stream != nullptr) {
        drain(stream, stream->queue.size());
    }
    return callStatus();
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
    const auto wait = [other = event->stream, position = event->position] { drainTo(other, position); };
    // What the default stream would do next, its caller does on the host.
    stream != nullptr ? enqueue(stream, wait) : wait();
    return callStatus();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
    const cudaError_t status = callStatus();
    *event = status == cudaSuccess ? new CUevent_st : nullptr;
    return status;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    return callStatus();
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    event->stream = stream;
    if (stream != nullptr) {
        enqueue(stream, [time = event->time] { *time = std::chrono::steady_clock::now(); });
        event->position = stream->done + stream->queue.size();
    }
    return callStatus();
}

// What was queued after the event still does not run.
cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    ++counters.waits;
    drainTo(event->stream, event->position);
    return callStatus();
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t begin, cudaEvent_t end) {
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *begin->time).count();
    return end->position > end->stream->done ? cudaErrorInvalidValue : callStatus();
}
