#include "core/base/error.hpp"
#include "core/base/footprint.hpp"
#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/dicom_values.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/images/dicom_library.hpp"
#include "core/io/images/dicom_private.hpp"
#include "core/io/images/image_formats.hpp"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcmetinf.h>

#include <algorithm>

namespace volute {
namespace {

struct Plane {
    Reference own;
    std::string series;
    double instance = 0;
    std::string path;
};

/// With `asStored`, a plane of Volute's own keeps the rows and columns of its file.
std::optional<Plane> readPlane(const std::string& path, bool asStored) {
    dicom::startLibrary();
    DcmFileFormat file;
    if (const OFCondition status = file.loadFileUntilTag(path.c_str(), EXS_Unknown, EGL_noChange, DCM_MaxReadLength,
                                                         ERM_autoDetect, DCM_PixelData);
        status.bad()) {
        throw refusal(text("{}: the DICOM file is damaged ({})", path, status.text()),
                      "Copy or export the file again.");
    }
    const auto string = [&](const DcmTagKey& tag) {
        OFString value;
        file.getDataset()->findAndGetOFStringArray(tag, value);
        return std::string(value.data(), value.size());
    };
    // DCMTK's own conversion is not used, so that the locale cannot matter.
    const auto number = [&](const DcmTagKey& tag, std::size_t index = 0) {
        const std::vector<std::string> values = split(string(tag), "\\");
        return (index < values.size() ? parseReal(values[index]) : std::nullopt).value_or(std::nan(""));
    };
    const auto triple = [&](const DcmTagKey& tag, std::size_t first) {
        return Point{number(tag, first), number(tag, first + 1), number(tag, first + 2)};
    };
    if (string(DCM_Rows).empty()) {
        return std::nullopt; // a DICOMDIR or a report
    }
    const Point row = triple(DCM_ImageOrientationPatient, 0);
    const Point column = triple(DCM_ImageOrientationPatient, 3);
    const auto matrix = limits::matrixFrom({number(DCM_Columns), number(DCM_Rows), 1});
    const double thickness = number(DCM_SliceThickness) > 0 ? number(DCM_SliceThickness) : 1;
    const Affine affine{triple(DCM_ImagePositionPatient, 0),
                        {withoutNegativeZero(number(DCM_PixelSpacing, 1) * row),
                         withoutNegativeZero(number(DCM_PixelSpacing, 0) * column),
                         withoutNegativeZero(thickness * cross(row, column))}};
    if (!affine.poseAt({}).isValid() || !matrix || number(DCM_NumberOfFrames) > 1 ||
        string(DCM_ImageType).find("MOSAIC") != std::string::npos) {
        throw refusal(path + ": is not a single plane with a position, an orientation and a pixel spacing",
                      "For an enhanced or mosaic image, convert it to NIfTI and name that.");
    }
    Plane plane;
    plane.path = path;
    plane.series = string(DCM_SeriesInstanceUID);
    plane.instance = std::isnan(number(DCM_InstanceNumber)) ? 0 : number(DCM_InstanceNumber);
    file.getDataset()->convertToUTF8();
    plane.own = {affine,
                 *matrix,
                 {.patientName = string(DCM_PatientName),
                  .patientId = string(DCM_PatientID),
                  .birthDate = string(DCM_PatientBirthDate),
                  .sex = string(DCM_PatientSex),
                  .weightKg = string(DCM_PatientWeight),
                  .date = dicom::isoDate(string(DCM_StudyDate)),
                  .time = dicom::isoTime(string(DCM_StudyTime)),
                  .id = string(DCM_StudyID),
                  .accessionNumber = string(DCM_AccessionNumber),
                  .referringPhysician = string(DCM_ReferringPhysicianName),
                  .description = string(DCM_StudyDescription),
                  .uid = string(DCM_StudyInstanceUID),
                  .frameOfReferenceUid = string(DCM_FrameOfReferenceUID)}};
    if (!asStored && string(dicom::creatorTag()) == dicom::creatorName) {
        const Point x = triple(dicom::ownDirectionsTag(), 0);
        const Point y = triple(dicom::ownDirectionsTag(), 3);
        plane.own = plane.own.alignedTo({x, y, cross(x, y)}, 1).value_or(plane.own);
    }
    return plane;
}

/// In the order of their instance numbers.
std::vector<Plane> readSeries(const std::vector<std::string>& files, const std::string& path, bool asStored) {
    std::vector<Plane> planes;
    for (const std::string& file : files) {
        if (auto plane = readPlane(file, asStored)) {
            planes.push_back(std::move(*plane));
        }
    }
    if (planes.empty() || std::ranges::count(planes, planes.front().series, &Plane::series) != std::ssize(planes)) {
        throw refusal(path + ": holds no DICOM image, or more than one series",
                      "Name a folder with one series, or one file.");
    }
    std::ranges::stable_sort(planes, {}, &Plane::instance);
    return planes;
}

// Slices run the way that their instance numbers do. Echoes and frames repeat their positions.
Reference stackOf(const std::vector<Plane>& planes, const std::string& path) {
    Reference reference = planes.front().own;
    std::vector<Pose> poses;
    for (const Plane& plane : planes) {
        const Pose pose = plane.own.affine.poseAt({});
        if (std::ranges::none_of(poses, [&](const Pose& known) { return known.sameAs(pose); })) {
            poses.push_back(pose);
        }
    }
    const Point onward = poses.back().position - poses.front().position;
    std::ranges::sort(poses, {}, [&](const Pose& pose) { return dot(pose.position, onward); });
    const auto& steps = reference.affine.steps;
    // With a matrix of 1, a pose is that of the first pixel.
    const auto stack = Geometry{Point{length(steps[0]), length(steps[1]), length(steps[2])}, poses}.affine({1, 1, 1});
    if (!stack) {
        throw refusal(path + ": its images are not one parallel, evenly spaced stack",
                      "Name one file, or another series.");
    }
    reference.affine = *stack;
    reference.matrix[2] = poses.size();
    return reference;
}

/// Empty if the file has none. A file that is cut short further on still gives it.
std::string headerValue(const std::string& path, const DcmTagKey& tag) {
    dicom::startLibrary();
    DcmFileFormat file;
    OFString value;
    file.loadFileUntilTag(path.c_str(), EXS_Unknown, EGL_noChange, DCM_MaxReadLength, ERM_fileOnly, DCM_PixelData);
    file.getDataset()->findAndGetOFString(tag, value);
    return {value.data(), value.size()};
}

void readPixels(const std::string& path, std::span<Complex> out) {
    DcmFileFormat file;
    DcmDataset& data = *file.getDataset();
    const Uint16* words = nullptr;
    unsigned long count = 0;
    Uint16 bits = 0;
    Uint16 isSigned = 0;
    if (file.loadFile(path.c_str()).bad() || data.findAndGetUint16(DCM_BitsAllocated, bits).bad() || bits != 16 ||
        data.findAndGetUint16Array(DCM_PixelData, words, &count).bad() || count != out.size()) {
        throw refusal(path + ": does not hold uncompressed 16-bit grey pixels of the series' size",
                      "Convert the series to NIfTI, and open that.");
    }
    data.findAndGetUint16(DCM_PixelRepresentation, isSigned);
    const auto number = [&](const DcmTagKey& tag, double usual) {
        OFString value;
        data.findAndGetOFString(tag, value);
        return parseReal(std::string(value.data(), value.size())).value_or(usual);
    };
    double slope = number(DCM_RescaleSlope, 1);
    double intercept = number(DCM_RescaleIntercept, 0);
    if (DcmItem* mapping = nullptr; data.findAndGetSequenceItem(DCM_RealWorldValueMappingSequence, mapping).good() &&
                                    mapping->tagExistsWithValue(DCM_RealWorldValueSlope)) {
        mapping->findAndGetFloat64(DCM_RealWorldValueSlope, slope);
        mapping->findAndGetFloat64(DCM_RealWorldValueIntercept, intercept);
    }
    std::transform(words, words + count, out.begin(), [&](Uint16 word) {
        return static_cast<float>(slope * (isSigned != 0 ? static_cast<Sint16>(word) : word) + intercept);
    });
}

} // namespace

bool isDicom(const std::string& path) {
    const InputFile readable(path);
    dicom::startLibrary();
    DcmMetaInfo header;
    return header.loadFile(path.c_str()).good() && header.card() > 0;
}

bool isOwnDicom(const std::string& path) { return headerValue(path, DCM_SoftwareVersions).starts_with("Volute "); }

std::string dicomSeriesOf(const std::string& path) { return headerValue(path, DCM_SeriesInstanceUID); }

Reference readDicomReference(const std::vector<std::string>& files, const std::string& path) {
    return stackOf(readSeries(files, path, false), path);
}

Image readDicomImage(const std::vector<std::string>& files, const std::string& path, std::optional<Affine>& affine) {
    const std::vector<Plane> planes = readSeries(files, path, true);
    const Reference stack = stackOf(planes, path);
    const std::size_t frames = planes.size() / stack.matrix[2];
    const std::size_t pixels = stack.matrix[0] * stack.matrix[1];
    requireMemory(bytesOf(pixels, planes.size(), sizeof(Complex)), path + ": showing it");
    Image image{.matrix = stack.matrix,
                .axes = {{AxisKind::Frame, frames}},
                .values = Array<Complex>(frames * volumeOf(stack.matrix)),
                .part = ImagePart::Real};
    std::vector<std::size_t> filled(stack.matrix[2]);
    const Point& step = stack.affine.steps[2];
    for (const Plane& plane : planes) {
        const auto slice = static_cast<std::size_t>(
            std::lround(dot(plane.own.affine.origin - stack.affine.origin, step) / dot(step, step)));
        if (filled.at(slice) == frames) {
            throw refusal(path + ": its slices have different numbers of images",
                          "Copy the whole series, or name one file.");
        }
        readPixels(plane.path, image.volume(filled[slice]++).subspan(slice * pixels, pixels));
    }
    affine = stack.affine;
    return image;
}

} // namespace volute
