#pragma once

#include "core/data/scan.hpp"

namespace volute {

/// What Volute needs from the XML header, with one of its encodings.
struct IsmrmrdHeader {
    StatedSpace encoded;
    StatedSpace intended;
    StatedEncoding encoding;
    Study study;
    bool statesOneSlice = false;
    /// The lines that calibrate parallel imaging are part of the image's own acquisition.
    bool embeddedCalibration = false;
};

/// Takes what is usable and warns about the rest. libismrmrd's parser is not used: it refuses headers that real
/// writers produce, and wraps numbers that are too large.
IsmrmrdHeader parseIsmrmrdHeader(const std::string& xml, std::size_t encodingIndex, Findings& findings);

/// A header of one encoding, whose reconSpace is its encodedSpace.
std::string ismrmrdHeaderXml(const StatedSpace& space, const std::string& trajectoryType, std::size_t lines,
                             std::size_t coils, const Study& study);

/// The attributes of an image.
std::string ismrmrdMetaXml(const std::vector<std::pair<std::string, std::string>>& entries);

} // namespace volute
