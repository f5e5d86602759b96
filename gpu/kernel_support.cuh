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
    using Values = items::Value;

    template <class T> VOLUTE_ITEM T& operator()(const items::View<T>& view, std::size_t index) const {
#ifdef VOLUTE_CUDA_EMULATED
        emulator::access(view.address, index, view.size);
#endif
        return view.address[index];
    }
};

__device__ inline std::size_t globalThread() { return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

/// Adds across a team in a fixed tree. While there is more than one coil, each thread keeps half of them and
/// hands the others to its partner, so that the team ends with the coils in the order of its threads.
template <unsigned Parts, unsigned Step, unsigned Floats> __device__ Pack<Parts> sumTeam(const Pack<Floats>& sums) {
    if constexpr (Step == 0) {
        return sums;
    } else {
        constexpr unsigned kept = Floats > Parts ? Floats / 2 : Floats;
        const bool upper = (threadIdx.x & Step) != 0;
        Pack<kept> next;
        VOLUTE_UNROLLED
        for (unsigned i = 0; i < kept; ++i) {
            const float low = sums[i];
            const float high = sums[Floats - kept + i];
            next[i] = (upper ? high : low) + __shfl_xor_sync(wholeWarp, upper ? low : high, Step);
        }
        return sumTeam<Parts, Step / 2>(next);
    }
}

/// A warp owns 32 rows of `Team` lanes or a multiple. In each turn it takes 32 / Team of them, so that neighbouring
/// threads touch neighbouring memory.
template <unsigned Team> __device__ unsigned rowInTurn(unsigned turn) {
    return turn * (warpLanes / Team) + threadIdx.x % warpLanes / Team;
}

/// For such a warp: Σ term(row, lane) over the lanes of the row rowInTurn(threadIdx.x % Team). It is given only the
/// rows below `rows`.
template <unsigned Parts, unsigned Team, class Term>
__device__ Pack<Parts> sumLanes(std::size_t rows, std::uint32_t lanes, Term term) {
    Pack<Parts * Team> sums{};
    for (std::uint32_t lane = threadIdx.x % Team; lane < lanes; lane += Team) {
        VOLUTE_UNROLLED
        for (unsigned turn = 0; turn < Team; ++turn) {
            const Pack<Parts> value = rowInTurn<Team>(turn) < rows ? term(rowInTurn<Team>(turn), lane) : Pack<Parts>{};
            VOLUTE_UNROLLED
            for (unsigned part = 0; part < Parts; ++part) {
                sums[turn * Parts + part] += value[part];
            }
        }
    }
    return sumTeam<Parts, Team / 2>(sums);
}

inline constexpr unsigned itemThreads = 256;

/// Launches a kernel that has a thread for each of `count` items, and ignores the threads past them.
template <class... Parameters>
void launchItems(Stream& stream, const char* stage, void (*kernel)(Parameters...), std::size_t count,
                 const std::type_identity_t<Parameters>&... arguments) {
    stream.launch(stage, kernel, (count + itemThreads - 1) / itemThreads, itemThreads, 0, arguments...);
}

} // namespace volute::gpu
