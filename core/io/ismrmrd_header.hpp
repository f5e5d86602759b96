#pragma once

#include "core/scan/scan.hpp"

namespace volute {

/// What reconstruction needs from one encoding of the XML header.
struct IsmrmrdEncoding {
    StatedSpace encoded;
    StatedSpace intended;
    bool statesOneSlice = false;
};

/// Takes what is usable and warns about the rest. libismrmrd's parser is not used: it refuses headers that real
/// writers produce, and wraps numbers that are too large.
IsmrmrdEncoding parseIsmrmrdHeader(const std::string& xml, std::size_t encodingIndex, Findings& findings);

} // namespace volute
