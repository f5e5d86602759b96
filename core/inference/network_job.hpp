#pragma once

#include "core/compute/backend.hpp"
#include "core/io/file/output_file.hpp"

namespace volute {

/// `volute net`. Names that are not given are empty.
struct NetworkJob {
    std::string model;
    std::string input;
    std::string output;
    std::string mask;
    std::string points;
    double cell = 1;
    std::string sites;
    std::string layerFolder;
    std::optional<std::size_t> memoryBytes;
    Overwrite overwrite = Overwrite::No;
};

struct NetworkRun {
    std::size_t sites = 0;
    double planMilliseconds = 0;
    double runMilliseconds = 0;
};

NetworkRun runNetworkJob(const NetworkJob& job, Backend& backend, Observer& observer);

} // namespace volute
