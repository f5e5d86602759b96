#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

namespace volute {

/// The value at the given fraction of the sorted list, which is left reordered. 0 for an empty list.
template <class List> double quantile(List& values, double fraction) {
    if (values.empty()) {
        return 0;
    }
    const auto nth = values.begin() + static_cast<std::ptrdiff_t>(fraction * static_cast<double>(values.size() - 1));
    auto begin = values.begin();
    auto end = values.end();
    // Near either end, one pass sets most values aside, at a bound from a spread of them (Floyd and Rivest 1975).
    if (constexpr std::size_t picks = 511; values.size() > 16 * picks && (fraction < 0.05 || fraction > 0.95)) {
        std::array<typename List::value_type, picks> spread;
        for (std::size_t i = 0; i < picks; ++i) {
            spread[i] = values[i * 2654435761U % values.size()];
        }
        const auto bound = spread.begin() + static_cast<std::ptrdiff_t>((0.03 + 0.94 * fraction) * picks);
        std::nth_element(spread.begin(), bound, spread.end());
        const auto cut = std::partition(begin, end, [limit = *bound](const auto& value) { return value < limit; });
        (nth < cut ? end : begin) = cut;
    }
    std::nth_element(begin, nth, end);
    return *nth;
}

/// Calls visit(index) for enough of so many indices to place a percentile, in rising order. The steps are uneven, since
/// any stride would keep step with readouts of some length.
template <class Visit> void forEachOfSpread(std::size_t count, const Visit& visit) {
    const std::size_t stride = count > 400'000 ? 32 : 1;
    for (std::size_t pick = 0; pick < count / stride; ++pick) {
        // The fraction of pick times the golden ratio, in 32 bits.
        const std::size_t fraction = pick * 2654435769U & 0xFFFF'FFFFU;
        visit(pick * stride + (fraction * stride >> 32U));
    }
}

template <class List> double median(List& values) { return quantile(values, 0.5); }

} // namespace volute
