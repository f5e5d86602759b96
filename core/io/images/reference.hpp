#pragma once

#include "core/data/geometry.hpp"

#include <string>

namespace volute {

/// Where another image lies in the patient.
struct Reference {
    Affine affine;
    Extent matrix{1, 1, 1};
    std::string frameOfReferenceUid;
};

/// The files of a reference: itself, or those in its folder.
std::vector<std::string> referenceFiles(const std::string& path);

/// From a NIfTI file, a DICOM file, or a folder with one DICOM series; by content.
Reference readReference(const std::string& path);

} // namespace volute
