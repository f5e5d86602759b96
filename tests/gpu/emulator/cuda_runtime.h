#pragma once

// Stands in for NVIDIA's header of this name, with just what gpu/ uses. See emulator.hpp.
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier, performance-enum-size): CUDA's names
#define VOLUTE_CUDA_EMULATED
#define __host__
#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)

inline constexpr int CUDART_VERSION = 12080;

enum cudaError_t {
    cudaSuccess,
    cudaErrorInvalidValue,
    cudaErrorMemoryAllocation,
    cudaErrorInsufficientDriver,
    cudaErrorNoDevice,
    cudaErrorUnknown,
    // These and all below are sticky.
    cudaErrorIllegalAddress,
    cudaErrorLaunchTimeout,
    cudaErrorAssert,
    cudaErrorECCUncorrectable,
    cudaErrorHardwareStackError,
    // Faults that a GPU would let pass, or report less clearly.
    emulatorIndexOutOfBounds,
    emulatorWriteOutOfBounds,
    emulatorUseOfFreedMemory,
    emulatorDivergentBarrier,
    cudaErrorLaunchFailure
};

enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };

struct dim3 {
    unsigned x;
    constexpr dim3(unsigned count = 1) : x(count) {}
};

struct CUstream_st;
using cudaStream_t = CUstream_st*;
inline constexpr unsigned cudaStreamNonBlocking = 1;

struct CUevent_st;
using cudaEvent_t = CUevent_st*;
inline constexpr unsigned cudaEventDefault = 0;
inline constexpr unsigned cudaEventDisableTiming = 2;

struct cudaDeviceProp {
    std::array<char, 256> name;
    int major;
    int minor;
    int multiProcessorCount;
    std::size_t totalGlobalMem;
};

struct cudaLaunchConfig_t {
    dim3 gridDim;
    dim3 blockDim;
    std::size_t dynamicSmemBytes;
    cudaStream_t stream;
};

const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaGetLastError();
cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total);
cudaError_t cudaMalloc(void** address, std::size_t bytes);
cudaError_t cudaFree(void* address);
cudaError_t cudaMallocHost(void** address, std::size_t bytes);
cudaError_t cudaFreeHost(void* address);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t begin, cudaEvent_t end);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);

namespace emulator {

/// Thrown out of a kernel or other queued work, and returned by the next wait.
struct Fault {
    cudaError_t status;
};

/// A kernel is known by its `signature`, which names the types of its parameters.
cudaError_t launch(const cudaLaunchConfig_t& shape, const char* signature, std::function<void()> thread);
/// An allocation is taken again, for so many bytes. Its contents then become NaN, in the stream's order.
void forgetContents(cudaStream_t stream, void* address, std::size_t bytes);
// In place of dlopen and dlsym.
void* openLibrary(const char* file);
void* symbolIn(void* library, const char* name);
void* sharedBytes(std::size_t bytes);
/// Waits for the whole warp, and returns what its thread `lane` gave.
std::uint64_t exchange(unsigned mask, std::uint64_t bits, unsigned lane);

inline void requireIndex(std::size_t index, std::size_t size) {
    if (index >= size) {
        throw Fault{emulatorIndexOutOfBounds};
    }
}

/// While a kernel's sectors are counted.
constinit inline thread_local bool notesAccesses = false;
void noteAccess(const void* array, std::size_t index, std::size_t bytes);

template <class T> void access(const T* array, std::size_t index, std::size_t size) {
    requireIndex(index, size);
    if (notesAccesses) {
        noteAccess(array, index, sizeof(T));
    }
}

template <class T> T shuffle(unsigned mask, T value, unsigned lane) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    bits = exchange(mask, bits, lane);
    std::memcpy(&value, &bits, sizeof value);
    return value;
}

} // namespace emulator

constinit inline thread_local dim3 threadIdx;
constinit inline thread_local dim3 blockIdx;
constinit inline thread_local dim3 blockDim;
constinit inline thread_local dim3 gridDim;

void __syncthreads();
inline void __syncwarp() { emulator::exchange(0xffffffffU, 0, 0); }

template <class T> T __shfl_sync(unsigned mask, T value, int source, unsigned width = 32) {
    return emulator::shuffle(mask, value, threadIdx.x % 32 / width * width + static_cast<unsigned>(source) % width);
}

template <class T> T __shfl_xor_sync(unsigned mask, T value, unsigned flipped) {
    return emulator::shuffle(mask, value, (threadIdx.x ^ flipped) % 32);
}

/// The arguments are copied now, and the kernel runs when someone waits.
template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* shape, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
    return emulator::launch(*shape, __PRETTY_FUNCTION__, [kernel, arguments...] { kernel(arguments...); });
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier, performance-enum-size)
