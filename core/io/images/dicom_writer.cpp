#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/io/file/dicom_values.hpp"
#include "core/io/file/sha256.hpp"
#include "core/io/images/image_formats.hpp"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcostrmb.h>
#include <dcmtk/dcmdata/dcuid.h>

#include <algorithm>

namespace volute {
namespace {

using namespace dicom;
using Attributes = std::vector<std::pair<DcmTagKey, std::string>>;

/// Fits a signed 16-bit number too, which some readers convert to.
constexpr double largestStored = 32767;
constexpr std::size_t longString = 64;
constexpr std::size_t shortString = 16;

void requireGood(const OFCondition& status) {
    if (status.bad()) {
        throw failure(text("DCMTK could not build the DICOM file ({})", status.text()),
                      "Check that its data dictionary is installed.");
    }
}

/// Attributes that may be absent are left out when they are empty.
void addKnown(Attributes& attributes, const Attributes& optional) {
    std::ranges::copy_if(optional, std::back_inserter(attributes),
                         [](const auto& entry) { return !entry.second.empty(); });
}

std::string oneOf(const std::string& written, std::initializer_list<std::string_view> allowed) {
    return std::ranges::count(allowed, written) > 0 ? written : "";
}

/// value = stored · slope + intercept, with one scale for the series. The slope is what its text reads back as.
struct Scale {
    double slope = 2 * pi / largestStored;
    double intercept = -pi;
    double white = pi;

    explicit Scale(const Image& image) {
        if (image.part != ImagePart::Phase) {
            const double largest = std::abs(std::ranges::max(
                image.values, {}, [](Complex value) { return std::norm(std::complex<double>(value)); }));
            slope = largest > 0 ? largest / largestStored : 1;
            intercept = 0;
            white = image.displayWhite();
        }
        slope = parseReal(decimal(slope)).value_or(slope);
    }

    [[nodiscard]] Uint16 stored(float value) const {
        return static_cast<Uint16>(std::lround(std::clamp((value - intercept) / slope, 0.0, largestStored)));
    }
};

Attributes studyAttributes(const Image& image) {
    const Study& study = image.study;
    Attributes attributes{{DCM_SpecificCharacterSet, "ISO_IR 192"},
                          {DCM_PatientName, label(study.patientName, longString)},
                          {DCM_PatientID, label(study.patientId, longString)},
                          {DCM_PatientBirthDate, date(study.birthDate)},
                          {DCM_PatientSex, oneOf(study.sex, {"M", "F", "O"})},
                          {DCM_StudyDate, date(study.date)},
                          {DCM_StudyTime, time(study.time)},
                          {DCM_StudyID, label(study.id, shortString)},
                          {DCM_AccessionNumber, label(study.accessionNumber, shortString)},
                          {DCM_ReferringPhysicianName, label(study.referringPhysician, longString)},
                          {DCM_Manufacturer, label(study.technique.vendor, longString)}};
    addKnown(attributes, {{DCM_PatientWeight, decimalFrom(study.weightKg)},
                          {DCM_StudyDescription, label(study.description, longString)},
                          {DCM_ProtocolName, label(study.protocol, longString)},
                          {DCM_InstitutionName, label(study.institution, longString)},
                          {DCM_StationName, label(study.station, shortString)},
                          {DCM_ManufacturerModelName, label(study.technique.model, longString)},
                          {DCM_PatientIdentityRemoved, image.deidentification.empty() ? "" : "YES"},
                          {DCM_DeidentificationMethod, image.deidentification}});
    return attributes;
}

Attributes seriesAttributes(const Image& image, const Scale& scale) {
    const bool phase = image.part == ImagePart::Phase;
    return {
        {DCM_Modality, "MR"},
        {DCM_ImageType, phase ? R"(DERIVED\SECONDARY\PHASE MAP\P)" : R"(DERIVED\SECONDARY\OTHER\M)"},
        {DCM_SeriesNumber, "9001"}, // clear of the scanner's own
        {DCM_SeriesDescription, text("Volute {}, research only", phase ? "phase" : "magnitude")},
        {DCM_DerivationDescription, text("Reconstructed from raw k-space by Volute {}. {}", version, researchNotice)},
        {DCM_ImageComments, text("{}\n{}", researchNotice, image.recipe)},
        {DCM_SoftwareVersions, text("Volute {}", version)},
        {DCM_Laterality, ""},
        {DCM_SamplesPerPixel, "1"},
        {DCM_PhotometricInterpretation, "MONOCHROME2"},
        {DCM_Rows, toText(image.matrix[1])},
        {DCM_Columns, toText(image.matrix[0])},
        {DCM_BitsAllocated, "16"},
        {DCM_BitsStored, "16"},
        {DCM_HighBit, "15"},
        {DCM_PixelRepresentation, "0"},
        {DCM_RescaleSlope, decimal(scale.slope)},
        {DCM_RescaleIntercept, decimal(scale.intercept)},
        {DCM_RescaleType, "US"},
        {DCM_WindowCenter, decimal((scale.white + scale.intercept) / 2)},
        {DCM_WindowWidth, decimal(scale.white - scale.intercept)},
        {DCM_VOILUTFunction, "LINEAR_EXACT"}}; // the default function cannot be narrower than 1
}

Attributes mrAttributes(const Image& image) {
    const Study::Technique& technique = image.study.technique;
    Attributes attributes{{DCM_SOPClassUID, UID_MRImageStorage},
                          {DCM_PatientPosition, oneOf(technique.patientPosition,
                                                      {"HFS", "HFP", "HFDR", "HFDL", "FFS", "FFP", "FFDR", "FFDL"})},
                          {DCM_PositionReferenceIndicator, ""},
                          {DCM_ScanningSequence, "RM"},
                          {DCM_SequenceVariant, "NONE"},
                          {DCM_ScanOptions, ""},
                          {DCM_MRAcquisitionType, dimensionsOf(image.matrix) == 3 ? "3D" : "2D"},
                          {DCM_RepetitionTime, decimalFrom(technique.repetitionMs)},
                          {DCM_EchoTrainLength, ""}};
    addKnown(attributes, {{DCM_MagneticFieldStrength, decimalFrom(technique.fieldTesla)},
                          {DCM_ImagingFrequency, decimalFrom(technique.frequencyHz, 1e-6)},
                          {DCM_FlipAngle, decimalFrom(technique.flipDegrees)},
                          {DCM_NumberOfTemporalPositions,
                           image.axes.sizeOf(AxisKind::Frame) > 1 ? toText(image.axes.sizeOf(AxisKind::Frame)) : ""}});
    if (const auto affine = image.geometry.affine(image.matrix); affine && image.slices() * image.matrix[2] > 1) {
        attributes.emplace_back(DCM_SpacingBetweenSlices, decimal(std::round(1e4 * length(affine->steps[2])) / 1e4));
    }
    return attributes;
}

/// ImagePositionPatient is the centre of the plane's first pixel.
Attributes planeAttributes(const Image& image, const Point& voxelMm, std::size_t volume, std::size_t z) {
    const Pose& pose = image.geometry.poses[image.axes.along(AxisKind::Slice, volume)];
    const Point corner = Geometry{voxelMm, {pose}}.affine(image.matrix).value_or(Affine{}).poseAt({0, 0, z}).position;
    const std::size_t echo = image.axes.along(AxisKind::Echo, volume);
    const std::vector<std::string>& echoMs = image.study.technique.echoMs;
    // Readers expect unit vectors at right angles, more exactly than a header's floats have them.
    const auto [row, column] = orthonormal(pose.directions[0], pose.directions[1]);
    return {{DCM_ImagePositionPatient, decimals(corner)},
            {DCM_ImageOrientationPatient, decimals(row) + "\\" + decimals(column)},
            {DCM_SliceThickness, voxelMm[2] > 0 ? decimal(voxelMm[2]) : ""},
            {DCM_EchoNumbers, toText(echo + 1)},
            {DCM_EchoTime, echo < echoMs.size() ? decimalFrom(echoMs[echo]) : ""},
            {DCM_TemporalPositionIdentifier, toText(image.axes.along(AxisKind::Frame, volume) + 1)}};
}

/// Of everything that the files hold but their UIDs.
std::string digestOf(const Image& image, const Attributes& common) {
    Sha256 hash;
    hash.add(std::as_bytes(std::span(image.values)));
    hash.add(std::as_bytes(std::span(image.geometry.poses)));
    std::string words =
        text("{} {} {} {} {} {}", describe(image.matrix), image.slices(), image.axes.sizeOf(AxisKind::Echo),
             image.study.uid, image.study.frameOfReferenceUid, join(image.study.technique.echoMs, " "));
    for (const auto& entry : common) {
        words += "\n" + entry.second;
    }
    hash.add(std::as_bytes(std::span(words)));
    return hash.hex();
}

/// Results of one examination share a study even if its header has no UID for it.
Attributes identifiers(const Study& study, const std::string& digest, bool placed) {
    const bool framed = isUid(study.frameOfReferenceUid);
    const std::string examination =
        framed ? text("{} {} {}", study.frameOfReferenceUid, study.patientId, study.patientName) : digest;
    Attributes attributes{{DCM_StudyInstanceUID, isUid(study.uid) ? study.uid : uidFrom("study " + examination)},
                          {DCM_SeriesInstanceUID, uidFrom("series " + digest)}};
    if (placed) {
        attributes.emplace_back(DCM_FrameOfReferenceUID,
                                framed ? study.frameOfReferenceUid : uidFrom("frame " + digest));
    }
    return attributes;
}

/// In memory, so that only OutputFile meets a full disk.
Array<std::byte> encode(const Attributes& attributes, const Array<Uint16>& pixels) {
    DcmFileFormat file;
    for (const auto& [tag, value] : attributes) {
        requireGood(file.getDataset()->putAndInsertString(tag, value.c_str()));
    }
    requireGood(file.getDataset()->putAndInsertUint16Array(DCM_PixelData, pixels.data(), pixels.size()));
    constexpr std::size_t roomForHeader = 65536;
    Array<std::byte> bytes(pixels.size() * sizeof(Uint16) + roomForHeader);
    DcmOutputBufferStream stream(bytes.data(), static_cast<offile_off_t>(bytes.size()));
    file.transferInit();
    requireGood(file.write(stream, EXS_LittleEndianExplicit, EET_ExplicitLength, nullptr, EGL_recalcGL));
    file.transferEnd();
    void* start = nullptr;
    offile_off_t written = 0;
    stream.flushBuffer(start, written);
    bytes.resize(static_cast<std::size_t>(written));
    return bytes;
}

} // namespace

void writeDicom(const std::string& path, const Image& image, Outputs& outputs) {
    const std::size_t planePixels = image.matrix[0] * image.matrix[1];
    if (std::max(image.matrix[0], image.matrix[1]) > 65535 || planePixels >= std::size_t{1} << 31) {
        throw refusal(text("{}: a plane of {} is too large for DICOM", path, describe(image.matrix)),
                      "Write .npy or .cfl.");
    }
    const std::optional<Point>& voxelMm = image.geometry.voxelMm;
    const bool placed = voxelMm && !image.geometry.poses.empty();
    const Scale scale(image);
    Attributes common = studyAttributes(image);
    const auto append = [](Attributes& to, const Attributes& more) { to.insert(to.end(), more.begin(), more.end()); };
    append(common, seriesAttributes(image, scale));
    append(common, placed ? mrAttributes(image)
                          : Attributes{{DCM_SOPClassUID, UID_SecondaryCaptureImageStorage},
                                       {DCM_ConversionType, "WSD"},
                                       {DCM_PatientOrientation, ""}});
    if (voxelMm) {
        // The distance between rows comes first.
        common.emplace_back(DCM_PixelSpacing, decimals(std::array{(*voxelMm)[1], (*voxelMm)[0]}));
    }
    const std::string digest = digestOf(image, common);
    append(common, identifiers(image.study, digest, placed));

    OutputFolder& folder = outputs.folder(path);
    Array<Uint16> pixels(planePixels);
    for (std::size_t plane = 0; plane < image.volumes() * image.matrix[2]; ++plane) {
        const std::size_t volume = plane / image.matrix[2];
        Attributes attributes = common;
        append(attributes, {{DCM_SOPInstanceUID, uidFrom(text("instance {} {}", plane, digest))},
                            {DCM_InstanceNumber, toText(plane + 1)},
                            {DCM_AcquisitionNumber, toText(image.axes.along(AxisKind::Frame, volume) + 1)}});
        if (voxelMm && placed) {
            append(attributes, planeAttributes(image, *voxelMm, volume, plane % image.matrix[2]));
        }
        std::ranges::transform(image.realValues(std::span(image.values).subspan(plane * planePixels, planePixels)),
                               pixels.begin(), [&](float value) { return scale.stored(value); });
        folder.add(encode(attributes, pixels));
    }
}

} // namespace volute
