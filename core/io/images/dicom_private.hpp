#pragma once

#include <dcmtk/dcmdata/dctag.h>

// Volute's private attribute: the directions of the image's own x and y, which the stored order no longer shows.
namespace volute::dicom {

inline constexpr const char* creatorName = "Volute";
inline DcmTag creatorTag() { return {0x0011, 0x0010, EVR_LO}; }
inline DcmTag ownDirectionsTag() { return {0x0011, 0x1001, EVR_DS}; }

} // namespace volute::dicom
