#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/data/reading_order.hpp"
#include "core/io/file/dicom_values.hpp"
#include "core/io/file/sha256.hpp"
#include "core/io/images/dicom_library.hpp"
#include "core/io/images/dicom_private.hpp"
#include "core/io/images/image_formats.hpp"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcostrmb.h>
#include <dcmtk/dcmdata/dcuid.h>

#include <algorithm>

namespace volute {
namespace {

using namespace dicom;
using Attributes = std::vector<std::pair<DcmTag, std::string>>;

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

/// value = stored · slope + intercept, with one scale for the series.
struct Scale {
    double slope = 2 * pi / largestStored;
    double intercept = -pi;
    double white = pi;

    explicit Scale(const Image& image) {
        if (image.isMap()) {
            const auto [least, most] =
                std::ranges::minmax(image.values, {}, [](Complex value) { return value.real(); });
            // A power of ten, so that a viewer shows round figures, and 0 as 0.
            const double range = std::max(0.0F, most.real()) - std::min(0.0F, least.real());
            slope = range > 0 ? std::pow(10, std::ceil(std::log10(range / (largestStored - 1)))) : 1;
            intercept = slope * std::floor(std::min(0.0F, least.real()) / slope);
            white = image.displayWhite();
        } else if (image.part != ImagePart::Phase) {
            const double largest = std::abs(std::ranges::max(
                image.values, {}, [](Complex value) { return std::norm(std::complex<double>(value)); }));
            slope = largest > 0 ? largest / largestStored : 1;
            intercept = 0;
            white = image.displayWhite();
        }
    }

    [[nodiscard]] Uint16 stored(double value) const {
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
    addKnown(attributes,
             {{DCM_PatientWeight, decimalFrom(study.weightKg)},
              {DCM_StudyDescription, image.series.studyDescription.empty() ? label(study.description, longString)
                                                                           : image.series.studyDescription},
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
    // An even width has 0 as black. It is never so narrow that it would lose grey levels.
    const int width = std::max(scale.stored(scale.white) / 2 * 2 + 2, 256);
    return {
        {DCM_Modality, "MR"},
        {DCM_ImageType, phase ? R"(DERIVED\SECONDARY\PHASE MAP\P)" : R"(DERIVED\SECONDARY\OTHER\M)"},
        {DCM_DerivationDescription, text("Reconstructed from raw k-space by Volute {}. {}", version, researchNotice)},
        {DCM_ImageComments, text("{}\n{}", researchNotice, image.recipe)},
        {DCM_SoftwareVersions, text("Volute {}", version)},
        {DCM_Laterality, ""},
        {DCM_SamplesPerPixel, "1"},
        {DCM_PhotometricInterpretation, "MONOCHROME2"},
        {DCM_BitsAllocated, "16"},
        {DCM_BitsStored, "16"},
        {DCM_HighBit, "15"},
        {DCM_PixelRepresentation, "0"},
        {DCM_WindowCenter, toText(width / 2)},
        {DCM_WindowWidth, toText(width)}};
}

/// Viewers then show a map's values in its unit.
Attributes mapAttributes(const Image& image, const Scale& scale) {
    const double black = scale.intercept < 0 ? -scale.white : 0;
    return {{DCM_ImageType, text(R"(DERIVED\SECONDARY\{})", image.quantity == "T1" ? "T1 MAP" : "OTHER")},
            {DCM_RescaleIntercept, decimal(scale.intercept)},
            {DCM_RescaleSlope, decimal(scale.slope)},
            {DCM_RescaleType, image.unit.empty() ? "US" : image.unit},
            {DCM_WindowCenter, decimal((scale.white + black) / 2)},
            {DCM_WindowWidth, decimal(std::max(1.0, scale.white - black))}};
}

/// Each state of breathing is a series of its own. Numbers stay clear of the scanner's own.
Attributes seriesNames(const Image& image, const std::string& digest, std::size_t state) {
    const std::size_t mark = parseCount(digest.substr(0, 8), 16).value_or(0);
    const std::string part = image.part == ImagePart::Phase ? "phase" : "magnitude";
    const std::string own = text("Volute {}{}{} {}, research only", image.method, image.method.empty() ? "" : " ",
                                 image.isMap() ? image.label(shortString) : part, digest.substr(0, 4));
    const std::string lead = image.axes.expanded().sizeOf(AxisKind::Breathing) > 1 ? text("Breathing {}: ", state) : "";
    return {{DCM_SeriesInstanceUID, uidFrom("series " + digest + lead)},
            {DCM_SeriesNumber,
             toText(std::min<std::size_t>(image.series.number.value_or(10000 + mark % 90000) + state, INT32_MAX))},
            {DCM_SeriesDescription,
             label(lead + (image.series.description.empty() ? own : image.series.description), longString)}};
}

/// In one series.
std::size_t framesOf(const Axes& expanded) {
    return expanded.sizeOf(AxisKind::Heart) * expanded.sizeOf(AxisKind::Frame);
}

/// What a viewer needs to play a heartbeat. Nothing unless the series is one.
Attributes cineAttributes(const Image& image) {
    const std::vector<TimeAxis> times = image.axes.named(AxisKind::Frame).times;
    if (times.empty() || times.front().kind != TimeKind::Heart) {
        return {};
    }
    Attributes attributes{{DCM_CardiacNumberOfImages, toText(times.front().size)}};
    if (const double beat = times.front().beatSeconds; beat > 0) {
        attributes.insert(attributes.end(), {{DCM_NominalInterval, toText(std::lround(1000 * beat))},
                                             {DCM_HeartRate, toText(std::lround(60 / beat))}});
    }
    return attributes;
}

Attributes mrAttributes(const Image& image) {
    const Study::Technique& technique = image.study.technique;
    const std::size_t frames = framesOf(image.axes.expanded());
    Attributes attributes{{DCM_SOPClassUID, UID_MRImageStorage},
                          {DCM_PatientPosition, oneOf(technique.patientPosition,
                                                      {"HFS", "HFP", "HFDR", "HFDL", "FFS", "FFP", "FFDR", "FFDL"})},
                          {DCM_PositionReferenceIndicator, ""},
                          {DCM_SequenceVariant, "NONE"},
                          {DCM_MRAcquisitionType, dimensionsOf(image.matrix) == 3 ? "3D" : "2D"},
                          {DCM_RepetitionTime, decimalFrom(technique.repetitionMs)},
                          {DCM_EchoTrainLength, ""}};
    addKnown(attributes, {{DCM_MagneticFieldStrength, decimalFrom(technique.fieldTesla)},
                          {DCM_ImagingFrequency, decimalFrom(technique.frequencyHz, 1e-6)},
                          {DCM_FlipAngle, decimalFrom(technique.flipDegrees)},
                          {DCM_NumberOfTemporalPositions, frames > 1 ? toText(frames) : ""}});
    if (const auto affine = image.geometry.affine(image.matrix); affine && image.slices() * image.matrix[2] > 1) {
        attributes.emplace_back(DCM_SpacingBetweenSlices, decimal(std::round(1e4 * length(affine->steps[2])) / 1e4));
    }
    return attributes;
}

/// Of a plane whose pixels are stored in this order. ImagePositionPatient is the centre of the first.
Attributes placeAttributes(const Image& image, const Point& voxelMm, const Pose& pose, const ReadingOrder& order,
                           std::size_t z) {
    const auto [x, y] = order.source(0, 0);
    const Point corner = Geometry{voxelMm, {pose}}.affine(image.matrix).value_or(Affine{}).poseAt({x, y, z}).position;
    // Readers expect unit vectors at right angles, more exactly than a header's floats have them.
    const auto [row, column] = orthonormal(order.direction(pose, 0), order.direction(pose, 1));
    return {{DCM_ImagePositionPatient, decimals(corner)},
            {DCM_ImageOrientationPatient, decimals(row) + "\\" + decimals(column)},
            {creatorTag(), creatorName},
            {ownDirectionsTag(), decimals(pose.directions[0]) + "\\" + decimals(pose.directions[1])},
            {DCM_SliceThickness, voxelMm[2] > 0 ? decimal(voxelMm[2]) : ""}};
}

Attributes timeAttributes(const Image& image, std::size_t volume, bool isMr) {
    const Timing time = image.timeOf(volume);
    const std::size_t echo = image.axes.along(AxisKind::Echo, volume);
    const Axes axes = image.axes.expanded();
    const std::size_t frame =
        axes.along(AxisKind::Heart, volume) + axes.sizeOf(AxisKind::Heart) * axes.along(AxisKind::Frame, volume);
    const std::vector<std::string>& echoMs = image.study.technique.echoMs;
    Attributes attributes{{DCM_AcquisitionNumber, toText(frame + 1)}};
    if (time.startSeconds) {
        attributes.emplace_back(DCM_AcquisitionTime, timeOfDay(*time.startSeconds));
    }
    if (isMr) {
        attributes.insert(attributes.end(), {{DCM_EchoNumbers, toText(echo + 1)},
                                             {DCM_EchoTime, echo < echoMs.size() ? decimalFrom(echoMs[echo]) : ""},
                                             {DCM_TemporalPositionIdentifier, toText(frame + 1)},
                                             {DCM_ScanningSequence, time.inversionMs ? R"(RM\IR)" : "RM"},
                                             {DCM_ScanOptions, time.triggerMs ? "CG" : ""}});
        const std::optional<double> step = image.frameSeconds();
        addKnown(attributes, {{DCM_InversionTime, time.inversionMs ? decimal(*time.inversionMs) : ""},
                              {DCM_TemporalResolution, step ? decimal(1000 * *step) : ""}});
    }
    addKnown(attributes, {{DCM_TriggerTime, time.triggerMs ? decimal(*time.triggerMs) : ""}});
    return attributes;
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
    words += text("\n{} {}", join(image.geometry.voxelMm.value_or(Point{}), " ", exact), image.method);
    for (std::size_t volume = 0; volume < image.times.size(); ++volume) {
        words += join(timeAttributes(image, volume, true), " ", [](const auto& entry) { return entry.second; });
    }
    words += text("\n{} {} {}", image.series.number.value_or(0), image.series.description, image.series.studyUid);
    hash.add(std::as_bytes(std::span(words)));
    return hash.hex();
}

/// Results of one examination share a study even if its header has no UID for it.
Attributes identifiers(const Image& image, const std::string& digest, bool placed) {
    const Study& study = image.study;
    const std::string& stated = image.series.studyUid.empty() ? study.uid : image.series.studyUid;
    const bool framed = isUid(study.frameOfReferenceUid);
    const std::string examination =
        framed ? text("{} {} {}", study.frameOfReferenceUid, study.patientId, study.patientName) : digest;
    Attributes attributes{{DCM_StudyInstanceUID, isUid(stated) ? stated : uidFrom("study " + examination)}};
    if (placed) {
        attributes.emplace_back(DCM_FrameOfReferenceUID,
                                framed ? study.frameOfReferenceUid : uidFrom("frame " + digest));
    }
    return attributes;
}

/// Viewers show the stored numbers. The true values are in a mapping of their own, since a rescale slope of 1e-9
/// leaves many of them with one grey level.
void addValueMapping(DcmDataset& dataset, const Scale& scale, const Image& image) {
    const bool phase = image.part == ImagePart::Phase;
    const std::string name = image.isMap() ? label(image.quantity, shortString) : "";
    const auto either = [&](const char* ofSignal) { return name.empty() ? ofSignal : name.c_str(); };
    const std::string own = image.shownUnit();
    const std::string meaning = own.empty() ? "no units" : own;
    DcmItem* mapping = nullptr;
    DcmItem* unit = nullptr;
    requireGood(dataset.findOrCreateSequenceItem(DCM_RealWorldValueMappingSequence, mapping));
    requireGood(mapping->putAndInsertString(DCM_LUTExplanation,
                                            either(phase ? "Phase" : "Signal on the scale of the raw data")));
    requireGood(mapping->putAndInsertString(DCM_LUTLabel, either(phase ? "PHASE" : "SIGNAL")));
    requireGood(mapping->putAndInsertUint16(DcmTag(DCM_RealWorldValueFirstValueMapped, EVR_US), 0));
    requireGood(mapping->putAndInsertUint16(DcmTag(DCM_RealWorldValueLastValueMapped, EVR_US),
                                            static_cast<Uint16>(largestStored)));
    requireGood(mapping->putAndInsertFloat64(DCM_RealWorldValueIntercept, scale.intercept));
    requireGood(mapping->putAndInsertFloat64(DCM_RealWorldValueSlope, scale.slope));
    requireGood(mapping->findOrCreateSequenceItem(DCM_MeasurementUnitsCodeSequence, unit));
    requireGood(unit->putAndInsertString(DCM_CodeValue, own.empty() ? "1" : own.c_str()));
    requireGood(unit->putAndInsertString(DCM_CodingSchemeDesignator, "UCUM"));
    requireGood(unit->putAndInsertString(DCM_CodeMeaning, phase ? "radian" : meaning.c_str()));
}

/// In memory, so that only OutputFile meets a full disk.
Array<std::byte> encode(const Attributes& attributes, const Array<Uint16>& pixels, const Scale& scale,
                        const Image& image) {
    DcmFileFormat file;
    addValueMapping(*file.getDataset(), scale, image);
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
    dicom::startLibrary();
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
    append(common, image.isMap() ? mapAttributes(image, scale) : Attributes());
    append(common, cineAttributes(image));
    append(common, placed ? mrAttributes(image)
                          : Attributes{{DCM_SOPClassUID, UID_SecondaryCaptureImageStorage},
                                       {DCM_ConversionType, "WSD"},
                                       {DCM_PatientOrientation, ""}});
    const std::string digest = digestOf(image, common);
    append(common, identifiers(image, digest, placed));
    const Axes axes = image.axes.expanded();

    OutputFolder& folder = outputs.folder(path, isOwnDicom);
    Array<Uint16> pixels(planePixels);
    for (std::size_t plane = 0; plane < image.volumes() * image.matrix[2]; ++plane) {
        const std::size_t volume = plane / image.matrix[2];
        const Pose pose = placed ? image.geometry.poses[image.axes.along(AxisKind::Slice, volume)] : Pose{};
        const ReadingOrder order(image.matrix, pose);
        Attributes attributes = common;
        append(attributes, {{DCM_SOPInstanceUID, uidFrom(text("instance {} {}", plane, digest))},
                            {DCM_InstanceNumber, toText(plane + 1)},
                            {DCM_Columns, toText(order.size(0))},
                            {DCM_Rows, toText(order.size(1))}});
        append(attributes, seriesNames(image, digest, axes.along(AxisKind::Breathing, volume)));
        append(attributes, timeAttributes(image, volume, placed));
        if (voxelMm) {
            // The distance between rows comes first.
            attributes.emplace_back(DCM_PixelSpacing,
                                    decimals(std::array{(*voxelMm)[order.axis(1)], (*voxelMm)[order.axis(0)]}));
        }
        if (voxelMm && placed) {
            append(attributes, placeAttributes(image, *voxelMm, pose, order, plane % image.matrix[2]));
        }
        const Array<float> values = image.realValues(std::span(image.values).subspan(plane * planePixels, planePixels));
        for (std::size_t pixel = 0; pixel < planePixels; ++pixel) {
            const auto [x, y] = order.source(pixel % order.size(0), pixel / order.size(0));
            pixels[pixel] = scale.stored(values[y * image.matrix[0] + x]);
        }
        folder.add(encode(attributes, pixels, scale, image));
    }
}

} // namespace volute
