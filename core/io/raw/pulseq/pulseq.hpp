#pragma once

#include "core/io/raw/pulseq/sorting.hpp"
#include "core/io/raw/scan_sources.hpp"

namespace volute::pulseq {

/// For a sequence that is given in place of a scan.
Error noSamplesIn(const std::string& path);

/// A sequence that is ready to be laid over the samples of a file.
class SequenceScan {
public:
    SequenceScan(const std::string& path, Findings& findings);

    [[nodiscard]] EventSizes sizes() const;

    /// From a scan of all a file's records, one whose readouts are the ADC events, with their trajectory. `hash` is the
    /// MD5 in the file's header, if it has one.
    [[nodiscard]] Scan layOver(Scan records, const ScanRequest& request, const std::string& hash,
                               Findings& findings) const;
    /// Without samples.
    [[nodiscard]] Scan alone(const ScanRequest& request, Findings& findings) const;

private:
    std::shared_ptr<const Playback> playback_;
    std::shared_ptr<const Sorting> sorting_;
};

} // namespace volute::pulseq
