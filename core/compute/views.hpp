#pragma once

#include "core/compute/backend.hpp"
#include "core/compute/items/kernel.hpp"

// For those who launch item kernels.
namespace volute::items {

inline std::uint32_t narrow(std::size_t size) {
    if (size > std::numeric_limits<std::uint32_t>::max()) {
        throw std::length_error("an array is too long for a kernel");
    }
    return static_cast<std::uint32_t>(size);
}

inline Box boxOf(std::size_t x, std::size_t y = 1, std::size_t z = 1, std::size_t t = 1) {
    return {narrow(x), narrow(y), narrow(z), narrow(t)};
}

/// What a kernel sees of a buffer's element.
template <class T> using Seen = std::conditional_t<std::is_same_v<T, Complex>, Value, T>;

template <class Values> auto viewOf(const Backend& backend, Values& values) {
    const BufferView view(values);
    using Element = typename decltype(view)::Element;
    using Target = std::conditional_t<std::is_same_v<decltype(view), const BufferView<Element>>, Seen<Element>,
                                      const Seen<Element>>;
    return View<Target>{static_cast<Target*>(backend.addressOf(view.storage())) + view.first(), view.size()};
}

/// Runs Family<Chosen> if `condition` holds, and else Family<Other>.
template <template <unsigned> class Family, unsigned Chosen, unsigned Other, class... Members>
void runEither(Backend& backend, bool condition, const Members&... members) {
    backend.run(condition ? Kernel{Family<Chosen>{members...}} : Kernel{Family<Other>{members...}});
}

} // namespace volute::items
