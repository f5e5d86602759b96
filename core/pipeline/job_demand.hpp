#pragma once

#include "core/pipeline/memory/memory_forecast.hpp"
#include "core/pipeline/stages/device.hpp"

namespace volute {

/// What making a job's images asks of a device.
Demand demandOf(const JobSize& size);

} // namespace volute
