#pragma once

#include "core/io/file/output_file.hpp"
#include "core/pipeline/stages/device.hpp"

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

using BackendChoice = std::function<std::shared_ptr<Backend>(const Demand&)>;

NetworkRun runNetworkJob(const NetworkJob& job, const BackendChoice& backendFor, Observer& observer);

} // namespace volute
