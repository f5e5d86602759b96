#pragma once

#include "core/base/memory.hpp"

#include <span>
#include <thread>

// For large arrays that are filled at once. Clearing one, and waiting for the system to map its pages, each
// take about as long as reading it from a file.
namespace volute {

template <class T> struct UnclearedAllocator : CountingAllocator<T> {
    UnclearedAllocator() = default;
    template <class Other> UnclearedAllocator(const UnclearedAllocator<Other>& /*other*/) {}

    void construct(T* /*place*/) {}
};

/// An Array whose new values are unspecified.
template <class T> using UnclearedArray = std::vector<T, UnclearedAllocator<T>>;

/// Maps the pages from the last to the first, while the caller fills them from the first. No value changes.
[[nodiscard]] std::jthread mapPagesAhead(std::span<std::byte> memory);

} // namespace volute
