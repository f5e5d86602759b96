#pragma once

#include "core/pipeline/memory/memory_forecast.hpp"

namespace volute {

struct MemoryPlan {
    Forecast stages;
    Footprint peak;
    Footprint budget;
    Residence residence;
    /// Of estimated maps; 0 if there are none.
    std::size_t mapBlocks = 0;
    /// False while a size is still unknown and taken at its least.
    bool complete = false;

    [[nodiscard]] bool fits() const { return peak.fitsIn(budget); }
};

/// The recipe's --memory, or what is free if that is less. It holds for the host and for a device alike.
Footprint memoryBudget(const JobSize& size, const Backend& backend);

/// Keeps as much in memory as the budget allows. If nothing fits, the plan is the one that needs the least.
MemoryPlan planMemory(const JobSize& size, const Footprint& budget, const Backend& backend);

/// For a plan that does not fit: what it needs, and the options that would help.
Error memoryRefusal(const MemoryPlan& plan, const JobSize& size, const Backend& backend);

/// In one line, for people.
std::string describe(const MemoryPlan& plan);

} // namespace volute
