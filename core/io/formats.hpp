#pragma once

#include "core/io/arrays/stored_array.hpp"
#include "core/io/raw/scan_request.hpp"

namespace volute {

/// FILE or FILE:NAME. A path that exists is never cut at a colon.
struct ArrayName {
    std::string path;
    std::string name;

    explicit ArrayName(const std::string& spelled);
    [[nodiscard]] std::string spelled() const { return name.empty() ? path : path + ":" + name; }
};

/// A format of inputs. It holds arrays, or a record for each readout.
struct FileFormat {
    const char* label;
    /// The usual ones for a scan, with spaces between them; none if it is not listed among the formats of scans.
    std::string_view endings;
    /// By content where it can. It may refuse a file that cannot be read.
    bool (*recognises)(const ArrayName& name);
    std::vector<StoredArray> (*openArrays)(const std::string& path) = nullptr;
    /// Reads the header and the readouts, with their trajectory if they have one and the request names no other.
    Scan (*openRecords)(const ArrayName& name, const ScanRequest& request, Findings& findings,
                        Observer& observer) = nullptr;
    /// All that it reads, if that is more than the file that is named.
    std::vector<std::string> (*filesOf)(const ArrayName& name) = nullptr;
    /// If a Pulseq sequence played the scan: the MD5 of that in the header, or empty text if it has none.
    std::optional<std::string> (*sequenceHash)(const ArrayName& name) = nullptr;
};

// The table of formats, in the order in which a file is tried. Each is defined beside its reader.
// clang-format off
#define VOLUTE_FORMATS(ENTRY) \
    ENTRY(brukerFormat) \
    ENTRY(cflFormat) \
    ENTRY(philipsFormat) \
    ENTRY(mrdStreamFormat) \
    ENTRY(mrd2Format) \
    ENTRY(npyFormat) \
    ENTRY(mat73Format) \
    ENTRY(ismrmrdFormat) \
    ENTRY(hdf5Format) \
    ENTRY(npzFormat) \
    ENTRY(pulseqFormat) \
    ENTRY(textFormat) \
    ENTRY(twixFormat) \
    ENTRY(mat5Format)
// clang-format on
#define VOLUTE_DECLARE(format) extern const FileFormat format;
VOLUTE_FORMATS(VOLUTE_DECLARE)
#undef VOLUTE_DECLARE

/// Refuses a file of no format, saying what it is where possible.
const FileFormat& recogniseFormat(const ArrayName& name);

/// The format of a scan that has files beside it. Null for any other.
const FileFormat* formatWithCompanions(const ArrayName& name);

/// "BART cfl, NPY, … or twix"
std::string scanFormatLabels();
std::vector<std::string> scanFormatEndings();

} // namespace volute
