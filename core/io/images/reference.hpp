#pragma once

#include "core/data/geometry.hpp"

#include <string>

namespace volute {

/// Where another image lies in the patient.
struct Reference {
    Affine affine;
    Extent matrix{1, 1, 1};
    std::string frameOfReferenceUid;
    std::string studyUid;
    std::string studyDate;
    std::string studyTime;

    /// The same voxels, with the axes swapped and flipped to run in these directions. Nothing if one is 10° off.
    [[nodiscard]] std::optional<Reference> alignedTo(const Directions& directions) const;
};

/// The files of a reference: itself, or those in its folder.
std::vector<std::string> referenceFiles(const std::string& path);

/// From a NIfTI file, a DICOM file, or a folder with one DICOM series; by content.
Reference readReference(const std::string& path);

} // namespace volute
