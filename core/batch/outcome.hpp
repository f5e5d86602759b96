#pragma once

#include "core/batch/plan.hpp"

#include <set>

namespace volute::batch {

/// What a scan's report says, as far as a batch needs it.
struct Outcome {
    Entry scan;
    /// As in the report, or "pending" if there is none.
    std::string status = "pending";
    std::vector<std::string> warnings; ///< their codes
    double seconds = 0;
    /// The version, backend and instruction set: what the bits depend on.
    std::string machine;
    std::string version;
    std::string backend;
    /// The size of the scan and of its image, which with the batch's recipe is what `auto` chooses by.
    std::string shape;
    std::string error;
    std::multiset<std::string> inputs; ///< the SHA-256 of each, since an anonymised report has no paths
    std::optional<std::size_t> outputBytes;

    [[nodiscard]] bool isDone() const { return status == "done"; }
};

Outcome readOutcome(const Entry& scan, const std::string& reportPath);

/// Those of the finished scans, unless one machine could have made them all: it may give its GPU only the larger ones.
std::set<std::string> mixedMachines(const std::vector<Outcome>& outcomes);

std::string summaryCsv(const std::vector<Outcome>& outcomes);
/// The same for a terminal.
std::string summaryTable(const std::vector<Outcome>& outcomes);

} // namespace volute::batch
