#include "gpu/staging.hpp"

#include <algorithm>
#include <utility>

namespace volute::gpu {

Staging::Staging() {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, halves_.size() * halfBytes), "pinning memory for uploads");
    memory_.reset(static_cast<std::byte*>(memory));
}

cudaError_t Staging::changeHalves(cudaStream_t stream) {
    if (const cudaError_t status = cudaEventRecord(halves_[half_].read.get(), stream); status != cudaSuccess) {
        return status;
    }
    halves_[half_].inUse = true;
    half_ = 1 - half_;
    filled_ = 0;
    return std::exchange(halves_[half_].inUse, false) ? cudaEventSynchronize(halves_[half_].read.get()) : cudaSuccess;
}

cudaError_t Staging::upload(std::span<const std::byte> bytes, std::byte* to, cudaStream_t stream) {
    constexpr std::size_t alignment = 256;
    for (std::size_t done = 0; done < bytes.size();) {
        if (const cudaError_t status = filled_ == halfBytes ? changeHalves(stream) : cudaSuccess;
            status != cudaSuccess) {
            return status;
        }
        const std::size_t count = std::min(bytes.size() - done, halfBytes - filled_);
        std::byte* piece = memory_.get() + half_ * halfBytes + filled_;
        std::copy_n(&bytes[done], count, piece);
        filled_ += (count + alignment - 1) / alignment * alignment;
        if (const cudaError_t status = cudaMemcpyAsync(to + done, piece, count, cudaMemcpyHostToDevice, stream);
            status != cudaSuccess) {
            return status;
        }
        done += count;
    }
    return cudaSuccess;
}

void Staging::rewind() {
    halves_[0].inUse = halves_[1].inUse = false;
    filled_ = 0;
}

} // namespace volute::gpu
