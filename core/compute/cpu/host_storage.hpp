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

    template <class T> static T* addressOf(const Storage& storage) {
        const auto* own = dynamic_cast<const HostStorage*>(&storage);
        if (own == nullptr) {
            throw ForeignBuffer();
        }
        return static_cast<T*>(own->memory_);
    }

private:
    void* memory_;
    std::size_t bytes_;
};

template <class T> Buffer<T> hostBuffer(std::size_t count) {
    return {std::make_unique<HostStorage>(count * sizeof(T)), count};
}
template <class T> T* valuesOf(Buffer<T>& buffer) { return HostStorage::addressOf<T>(buffer.storage()); }
template <class T> const T* valuesOf(const Buffer<T>& buffer) {
    return HostStorage::addressOf<const T>(buffer.storage());
}

} // namespace volute::cpu
