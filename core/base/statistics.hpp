#pragma once

#include <algorithm>
#include <cstddef>

namespace volute {

/// The value at the given fraction of the sorted list, which is left reordered. 0 for an empty list.
template <class List> double quantile(List& values, double fraction) {
    if (values.empty()) {
        return 0;
    }
    const auto nth = values.begin() + static_cast<std::ptrdiff_t>(fraction * static_cast<double>(values.size() - 1));
    std::nth_element(values.begin(), nth, values.end());
    return *nth;
}

template <class List> double median(List& values) { return quantile(values, 0.5); }

} // namespace volute
