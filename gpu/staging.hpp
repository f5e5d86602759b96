#pragma once

#include "gpu/event.hpp"

#include <array>
#include <span>

namespace volute::gpu {

/// Pinned memory that uploads pass through. The host fills one half while the device reads the other, and waits only
/// if it comes round to a half that is still being read. Its stream must be idle when it goes.
class Staging {
public:
    Staging();

    /// Returns the first status that is not a success. `bytes` may be reused at once.
    cudaError_t upload(std::span<const std::byte> bytes, std::byte* to, cudaStream_t stream);
    /// The stream has been waited for, so both halves are free.
    void rewind();

private:
    struct Unpin {
        void operator()(std::byte* memory) const { static_cast<void>(cudaFreeHost(memory)); }
    };
    struct Half {
        Event read = makeEvent(cudaEventDisableTiming);
        bool inUse = false;
    };
    static constexpr std::size_t halfBytes = std::size_t{8} << 20;

    cudaError_t changeHalves(cudaStream_t stream);

    std::unique_ptr<std::byte, Unpin> memory_;
    std::array<Half, 2> halves_;
    std::size_t half_ = 0;
    std::size_t filled_ = 0;
};

} // namespace volute::gpu
