#pragma once

#include "core/base/memory.hpp"
#include "core/compute/buffer.hpp"

#include <optional>

namespace volute::cpu {

/// Counted memory that is not cleared, so that its pages are first touched by the threads that fill them.
class HostStorage final : public Storage {
public:
    explicit HostStorage(std::size_t bytes) : memory_(allocateCounted(bytes)), bytes_(bytes) {}
    explicit HostStorage(void* borrowed) : memory_(borrowed) {}
    ~HostStorage() override {
        if (bytes_) {
            releaseCounted(memory_, *bytes_);
        }
    }
    HostStorage(const HostStorage&) = delete;
    HostStorage& operator=(const HostStorage&) = delete;

    template <class T> static T* addressOf(const Storage& storage) {
        const auto* host = dynamic_cast<const HostStorage*>(&storage);
        if (host == nullptr) {
            throw ForeignBuffer();
        }
        return static_cast<T*>(host->memory_);
    }

private:
    void* memory_;
    std::optional<std::size_t> bytes_; ///< nothing if the memory is borrowed
};

template <class T> Buffer<T> hostBuffer(std::size_t count) {
    return {std::make_unique<HostStorage>(count * sizeof(T)), count};
}
template <class T> T* valuesOf(BufferView<T> view) { return HostStorage::addressOf<T>(view.storage()) + view.first(); }

} // namespace volute::cpu
