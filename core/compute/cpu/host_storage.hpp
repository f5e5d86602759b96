#pragma once

#include "core/base/memory.hpp"
#include "core/compute/buffer.hpp"

namespace volute::cpu {

/// Counted memory that is not cleared, so that its pages are first touched by the threads that fill them.
class HostStorage final : public Storage {
public:
    explicit HostStorage(std::size_t bytes) : memory_(allocateCounted(bytes)), bytes_(bytes) {}
    ~HostStorage() override { releaseCounted(memory_, bytes_); }
    HostStorage(const HostStorage&) = delete;
    HostStorage& operator=(const HostStorage&) = delete;

    [[nodiscard]] void* address() const override { return memory_; }

private:
    void* memory_;
    std::size_t bytes_;
};

template <class T> Buffer<T> hostBuffer(std::size_t count) {
    return {std::make_unique<HostStorage>(count * sizeof(T)), count};
}
template <class T> T* valuesOf(Buffer<T>& buffer) { return static_cast<T*>(buffer.storage().address()); }
template <class T> const T* valuesOf(const Buffer<T>& buffer) {
    return static_cast<const T*>(buffer.storage().address());
}

} // namespace volute::cpu
