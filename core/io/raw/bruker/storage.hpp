#pragma once

#include "core/data/scan.hpp"
#include "core/io/arrays/stored_array.hpp"
#include "core/io/raw/bruker/parameters.hpp"

namespace volute::bruker {

/// How the samples lie in `fid` or `rawdata.job0`. A scan is ParaVision's word for one readout of all channels.
struct Storage {
    std::string path;
    NumberType type;
    bool isBigEndian = false;
    std::size_t samples = 0;
    std::size_t channels = 1;
    /// With its padding.
    std::size_t scanBytes = 0;
    /// Those that were planned, and those that the file has.
    std::size_t scans = 0;
    std::size_t scansInFile = 0;
    double dwellMicroseconds = 0;

    /// Refuses a file whose size does not fit the parameters.
    Storage(std::string dataPath, const Protocol& protocol);

    /// As Scan::readSamples. A readout's index in the file is its scan.
    void read(const Scan& scan, std::span<Complex> out, Observer& observer) const;
};

} // namespace volute::bruker
