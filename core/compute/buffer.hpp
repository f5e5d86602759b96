#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>

namespace volute {

/// Memory that a backend owns, and only that backend can address. Its destructor returns it once no queued work needs
/// it.
class Storage {
public:
    virtual ~Storage() = default;
};

/// A backend was given another's buffer.
class ForeignBuffer : public std::invalid_argument {
public:
    ForeignBuffer() : std::invalid_argument("a buffer belongs to another backend") {}
};

/// An array in a backend's memory, which the host may not be able to read.
template <class T> class Buffer {
public:
    Buffer(std::unique_ptr<Storage> storage, std::size_t size)
        : storage_(std::move(storage)), size_(size), capacity_(size) {}

    [[nodiscard]] std::size_t size() const { return size_; }
    /// To at most the size that it was made with. No value moves.
    void resize(std::size_t size) {
        if (size > capacity_) {
            throw std::length_error("a buffer cannot grow");
        }
        size_ = size;
    }
    [[nodiscard]] Storage& storage() { return *storage_; }
    [[nodiscard]] const Storage& storage() const { return *storage_; }

private:
    std::unique_ptr<Storage> storage_;
    std::size_t size_;
    std::size_t capacity_;
};

} // namespace volute
