#pragma once

#include "core/io/raw/scan_request.hpp"

// What formats that store a record for each readout have in common.
namespace volute {

struct Acquisition {
    Readout readout;
    std::size_t channels = 0;
    std::size_t trajectoryColumns = 0;
    std::size_t encoding = 0;

    /// Sets the readout's kept and discarded samples.
    void setSamples(std::size_t stored, std::size_t discardBefore, std::size_t discardAfter);
};

/// Keeps those that have the scan's coils, and no more noise than is of use.
void addAuxiliary(const std::vector<Acquisition>& records, Scan& scan);

/// Fills the scan's readouts and coils with the imaging acquisitions of one kind: the one that has the most samples
/// among those selected. Those that are not selected stay for now, since a side file may cover them. Returns one of
/// that kind.
Acquisition takeImagingReadouts(std::vector<Acquisition> acquisitions, const ScanRequest& request, Scan& scan,
                                Findings& findings);

} // namespace volute
