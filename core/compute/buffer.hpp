#pragma once

#include "core/base/types.hpp"

#include <concepts>
#include <cstddef>
#include <memory>
#include <stdexcept>

namespace volute {

/// Memory that only one backend can address. It may go while queued work still needs it.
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

    [[nodiscard]] const Storage& storage() const { return *storage_; }

private:
    std::unique_ptr<Storage> storage_;
    std::size_t size_;
    std::size_t capacity_;
};

/// Values that lie side by side in a buffer, which must outlive the view.
template <class T> class BufferView {
public:
    using Element = std::remove_const_t<T>;

    BufferView(std::conditional_t<std::is_const_v<T>, const Buffer<Element>, Buffer<Element>>& whole)
        : storage_(&whole.storage()), size_(whole.size()) {}
    template <std::same_as<Element> Writable>
    BufferView(const BufferView<Writable>& other)
        : storage_(other.storage_), first_(other.first_), size_(other.size_) {}

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] const Storage& storage() const { return *storage_; }
    /// Counted from the start of the storage.
    [[nodiscard]] std::size_t first() const { return first_; }

    [[nodiscard]] BufferView subview(std::size_t first, std::size_t count) const {
        if (first + count > size_) {
            throw std::length_error("a view reaches past its buffer");
        }
        BufferView view = *this;
        view.first_ += first;
        view.size_ = count;
        return view;
    }
    /// One of its equal parts, such as a frame of a series.
    [[nodiscard]] BufferView part(std::size_t index, std::size_t parts) const {
        return subview(size_ / parts * index, size_ / parts);
    }

private:
    friend class BufferView<const T>;
    const Storage* storage_;
    std::size_t first_ = 0;
    std::size_t size_;
};
template <class T> BufferView(Buffer<T>&) -> BufferView<T>;
template <class T> BufferView(const Buffer<T>&) -> BufferView<const T>;

using Input = BufferView<const Complex>;
using Output = BufferView<Complex>;
using RealInput = BufferView<const float>;
using RealOutput = BufferView<float>;

} // namespace volute
