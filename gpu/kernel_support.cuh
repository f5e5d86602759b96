#pragma once

#include "core/compute/items/item.hpp"
#include "gpu/stream.hpp"

#include <cstdint>

// What the kernels share. With the bounds checks, this is all that differs in the emulator's build.

namespace volute::gpu {

inline constexpr unsigned warpLanes = 32;
inline constexpr unsigned wholeWarp = 0xffffffffU;
/// What every GPU gives a block without being asked for more.
inline constexpr std::size_t sharedLimit = std::size_t{48} * 1024;

/// The block's shared memory, whose size was given at the launch. Its contents start unspecified.
template <class T> __device__ T& sharedMemory() {
    static_assert(sizeof(T) <= sharedLimit && alignof(T) <= 16);
#ifdef __CUDACC__
    extern __shared__ __align__(16) unsigned char memory[];
#else
    void* memory = emulator::sharedBytes(sizeof(T));
#endif
    return *reinterpret_cast<T*>(memory);
}

struct DeviceAccess {
    template <class T> VOLUTE_ITEM T& operator()(const items::View<T>& view, std::size_t index) const {
#ifdef VOLUTE_CUDA_EMULATED
        emulator::requireIndex(index, view.size);
#endif
        return view.address[index];
    }
};

__device__ inline std::size_t globalThread() { return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

inline constexpr unsigned itemThreads = 256;

/// Launches a kernel that has a thread for each of `count` items, and ignores the threads past them.
template <class... Parameters>
void launchItems(Stream& stream, const char* stage, void (*kernel)(Parameters...), std::size_t count,
                 const std::type_identity_t<Parameters>&... arguments) {
    stream.launch(stage, kernel, (count + itemThreads - 1) / itemThreads, itemThreads, 0, arguments...);
}

} // namespace volute::gpu
