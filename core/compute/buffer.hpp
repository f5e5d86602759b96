#pragma once

#include <cstddef>
#include <memory>

namespace volute {

/// Memory that a backend owns. Its destructor returns it once no queued work needs it.
class Storage {
public:
    virtual ~Storage() = default;
    /// Meaningful only to the backend that made it: callers go through upload and download.
    [[nodiscard]] virtual void* address() const = 0;
};

/// An array in a backend's memory, which the host may not be able to read.
template <class T> class Buffer {
public:
    Buffer(std::unique_ptr<Storage> storage, std::size_t size) : storage_(std::move(storage)), size_(size) {}

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] Storage& storage() { return *storage_; }
    [[nodiscard]] const Storage& storage() const { return *storage_; }

private:
    std::unique_ptr<Storage> storage_;
    std::size_t size_;
};

} // namespace volute
