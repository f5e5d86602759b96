#pragma once

#include "core/compute/value_scan.hpp"

#include <string>

namespace volute {

/// Of a layer's first pass, over all planes.
struct LayerStatistics {
    std::string name;
    std::string operation;
    std::size_t sites = 0;
    std::size_t channels = 0;
    ValueScan values;
};

} // namespace volute
