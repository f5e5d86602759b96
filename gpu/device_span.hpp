#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <type_traits>

namespace volute::gpu {

/// Device memory as a kernel sees it. Only device code can index it.
template <class T> class DeviceSpan {
public:
    DeviceSpan(T* values, std::size_t size) : values_(values), size_(size) {}
    template <class Writable>
        requires std::is_same_v<const Writable, T>
    DeviceSpan(const DeviceSpan<Writable>& other) : DeviceSpan(other.address(), other.size()) {}

    [[nodiscard]] __host__ __device__ std::size_t size() const { return size_; }
    /// For the CUDA and cuFFT calls.
    [[nodiscard]] T* address() const { return values_; }

    /// The same bytes in other units, so that a thread can move 16 of them at once.
    template <class Unit> [[nodiscard]] auto as() const {
        using Target = std::conditional_t<std::is_const_v<T>, const Unit, Unit>;
        if (reinterpret_cast<std::uintptr_t>(values_) % alignof(Unit) != 0) {
            throw std::invalid_argument("a view is not aligned for this kernel");
        }
        return DeviceSpan<Target>(reinterpret_cast<Target*>(values_), size_ * sizeof(T) / sizeof(Unit));
    }

#if defined(__CUDACC__) || defined(VOLUTE_CUDA_EMULATED)
    __device__ T& operator[](std::size_t index) const {
#ifdef VOLUTE_CUDA_EMULATED
        emulator::access(values_, index, size_);
#endif
        return values_[index];
    }
#endif

private:
    T* values_;
    std::size_t size_;
};

/// Floats that are loaded and stored together. Pack<2> is a complex value.
template <unsigned Count> struct alignas(Count < 4 ? 4 * Count : 16) Pack : std::array<float, Count> {};

} // namespace volute::gpu
