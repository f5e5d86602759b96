#pragma once

#include "core/data/image.hpp"

#include <string>

namespace volute {

/// Where another image lies in the patient.
struct Reference {
    Affine affine;
    Extent matrix{1, 1, 1};
    /// Of DICOM: the patient, the study and the frame of reference.
    Study study;

    /// The same voxels, with the axes swapped and flipped to run in these directions. Nothing if one is further off
    /// than `degrees`, which is under 45.
    [[nodiscard]] std::optional<Reference> alignedTo(const Directions& directions, double degrees) const;
};

/// The files of a reference: itself, or those in its folder.
std::vector<std::string> referenceFiles(const std::string& path);

/// From a NIfTI file, a DICOM file, or a folder with one DICOM series; by content.
Reference readReference(const std::string& path);

/// The same with its values, to be looked at. A DICOM file stands for all of its series that lie in its
/// folder. Echoes and times become frames, and NIfTI needs no geometry.
Image readReferenceImage(const std::string& path);

} // namespace volute
