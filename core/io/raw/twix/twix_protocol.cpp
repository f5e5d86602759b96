#include "core/io/raw/twix/twix_protocol.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/dicom_values.hpp"
#include "core/io/file/text_file.hpp"

#include <algorithm>

namespace volute {
namespace {

constexpr const char* protocolEncoding = "windows-1252";

/// The text has two notations: lines of `key = value`, and XProtocol's `<ParamType."Name"> { value }`.
class ProtocolText {
public:
    explicit ProtocolText(std::string_view contents) : contents_(contents) {}

    [[nodiscard]] std::string_view setting(const std::string& key) const {
        for (std::size_t at = contents_.find("\n" + key); at != std::string_view::npos;
             at = contents_.find("\n" + key, at + 1)) {
            const std::string_view rest = contents_.substr(at + 1 + key.size(), longestValue);
            if (const std::string_view line = trim(rest.substr(0, rest.find('\n'))); line.starts_with('=')) {
                return trim(line.substr(1, line.find(" # ") - 1));
            }
        }
        return {};
    }

    /// 0 if absent: the scanner leaves out settings that are 0. Older ones write codes in hexadecimal.
    [[nodiscard]] double number(const std::string& key) const {
        const std::string_view value = setting(key);
        return value.starts_with("0x") ? static_cast<double>(parseCount(value.substr(2), 16).value_or(0))
                                       : parseReal(value).value_or(0);
    }

    /// The first value that a parameter has anywhere. It is the last word or quotation in its braces, after any tags.
    [[nodiscard]] std::string parameter(const char* type, const char* name) const {
        const std::string title = text("<Param{}.\"{}\">", type, name);
        for (std::size_t at = contents_.find(title); at != std::string_view::npos; at = contents_.find(title, at + 1)) {
            const std::string_view rest = contents_.substr(at + title.size(), longestValue);
            if (const std::string_view value = lastValue(trim(rest.substr(0, rest.find('}')))); !value.empty()) {
                return decodeText(value, protocolEncoding);
            }
        }
        return {};
    }

    /// The first number of a parameter that lists several, after any tags; 0 if it has none.
    [[nodiscard]] double firstOfList(const char* type, const char* name) const {
        const std::string title = text("<Param{}.\"{}\">", type, name);
        const std::string_view rest = contents_.substr(std::min(contents_.find(title), contents_.size()), longestValue);
        std::vector<std::string> words = split(rest.substr(0, rest.find('}')), "{ \t\r\n");
        std::erase(words, "");
        for (std::size_t at = 1; at < words.size(); ++at) {
            if (const auto value = parseReal(words[at]); value && (at == 1 || !words[at - 1].ends_with('>'))) {
                return *value;
            }
        }
        return 0;
    }

private:
    static constexpr std::size_t longestValue = 1024;

    /// Empty if the last word is a tag's own value, as in `{ <Precision> 6 }`.
    static std::string_view lastValue(std::string_view body) {
        if (!body.starts_with('{') || body.size() < 2) {
            return {};
        }
        const bool quoted = body.ends_with('"');
        const std::size_t start = quoted ? body.rfind('"', body.size() - 2) : body.find_last_of("{ \t\r\n");
        if (start == std::string_view::npos || trim(body.substr(0, start)).ends_with('>')) {
            return {};
        }
        return body.substr(start + 1, body.size() - start - (quoted ? 2 : 1));
    }

    std::string_view contents_;
};

std::optional<Point> fovOf(const Point& mm) {
    return isFinite(mm) && mm[0] > 0 && mm[1] > 0 && mm[2] >= 0 ? std::optional(mm) : std::nullopt;
}

void readSpaces(const ProtocolText& source, bool cartesian, TwixProtocol& protocol) {
    const bool volume = protocol.isVolume;
    const double base = source.number("sKSpace.lBaseResolution");
    const double read = source.number("sSliceArray.asSlice[0].dReadoutFOV");
    const double phase = cartesian ? source.number("sSliceArray.asSlice[0].dPhaseFOV") : read;
    const double thickness = source.number("sSliceArray.asSlice[0].dThickness");
    const double partitions = volume ? source.number("sKSpace.lPartitions") : 1;
    const double images = volume ? source.number("sKSpace.lImagesPerSlab") : 1;
    protocol.intended = {limits::matrixFrom({base, cartesian ? std::round(base * phase / read) : base, images}),
                         fovOf({read, phase, thickness})};

    const double readFactor = cartesian ? parseReal(source.parameter("Double", "flReadoutOSFactor")).value_or(2) : 1;
    const double phaseFactor = cartesian ? 1 + source.number("sKSpace.dPhaseOversamplingForDialog") : 1;
    const double sliceFactor = volume ? 1 + source.number("sKSpace.dSliceOversamplingForDialog") : 1;
    protocol.encoded = {
        limits::matrixFrom(
            {base * readFactor, cartesian ? source.number("sKSpace.lPhaseEncodingLines") : base, partitions}),
        fovOf({read * readFactor, phase * phaseFactor, thickness * sliceFactor})};
}

/// Mode 2 is a trapezoid, and 4 has sinusoidal ramps.
std::optional<Ramps> readRamps(const ProtocolText& source) {
    const auto time = [&](const char* name) { return source.firstOfList("Long", name); };
    const double mode = time("alRegridMode");
    return mode < 2 ? std::nullopt
                    : std::optional(Ramps{time("alRegridRampupTime"), time("alRegridFlattopTime"),
                                          time("alRegridRampdownTime"), time("alRegridDelaySamplesTime"),
                                          source.firstOfList("Double", "aflRegridADCDuration"), mode == 4});
}

Study readStudy(const ProtocolText& source) {
    const auto scaled = [&](const std::string& key, double divisor) {
        const double value = source.number(key);
        return value > 0 ? exact(value / divisor) : "";
    };
    const auto string = [&](const char* name) { return source.parameter("String", name); };
    const std::size_t sex = parseCount(source.parameter("Long", "PatientSex")).value_or(0);
    std::string protocol = decodeText(source.setting("tProtocolName"), protocolEncoding);
    std::erase(protocol, '"');
    Study study{.patientName = string("tPatientName"),
                .patientId = string("PatientID"),
                .birthDate = string("PatientBirthDay"),
                .sex = sex >= 1 && sex <= 3 ? std::string(1, "FMO"[sex - 1]) : "",
                .weightKg = source.parameter("Double", "flUsedPatientWeight"),
                .description = string("tStudyDescription"),
                .frameOfReferenceUid = string("FrameOfReference"),
                .protocol = protocol,
                .institution = string("InstitutionName"),
                .technique = {.patientPosition = string("tPatientPosition"),
                              .vendor = "SIEMENS",
                              .model = string("ManufacturersModelName"),
                              .fieldTesla = source.parameter("Double", "flMagneticFieldStrength"),
                              .frequencyHz = scaled("sTXSPEC.asNucleusInfo[0].lFrequency", 1),
                              .repetitionMs = scaled("alTR[0]", 1000),
                              .flipDegrees = scaled("adFlipAngleDegree[0]", 1)}};
    study.patientName = study.patientName.empty() ? string("PatientsName") : study.patientName;
    study.uid = string("StudyInstanceUID");
    // The frame of reference is numbered by the time at which the patient was positioned: …1.20240322140748296.0.0.0
    for (const std::string& part : split(study.frameOfReferenceUid, ".")) {
        if (part.size() == 17 && part.starts_with("20") && !dicom::date(part.substr(0, 8)).empty()) {
            study.date = dicom::isoDate(part.substr(0, 8));
            study.time = dicom::isoTime(part.substr(8));
        }
    }
    // Every protocol has an inversion time, and only these two modes play it.
    if (const double mode = source.number("sPrepPulses.ucInversion"); mode == 1 || mode == 2) {
        study.technique.inversionMs = {scaled("alTI[0]", 1000)};
    }
    constexpr double mostEchoes = 128;
    while (static_cast<double>(study.technique.echoMs.size()) <
           std::clamp(source.number("lContrasts"), 1.0, mostEchoes)) {
        study.technique.echoMs.push_back(scaled(text("alTE[{}]", study.technique.echoMs.size()), 1000));
    }
    return study;
}

} // namespace

std::optional<std::string> pulseqHashIn(const std::string& contents) {
    const ProtocolText source(contents);
    if (std::string variant = lowercase(source.parameter("String", "tSequenceVariant"));
        variant.size() == 32 && variant.find_first_not_of("0123456789abcdef") == std::string::npos) {
        return variant;
    }
    const bool isNamed = lowercase(source.setting("tSequenceFileName")).find("pulseq") != std::string::npos;
    return isNamed ? std::optional<std::string>("") : std::nullopt;
}

TwixProtocol parseTwixProtocol(const std::string& contents, bool mayBeCartesian, bool hasSequence, Findings& findings) {
    constexpr std::array<std::pair<double, const char*>, 3> trajectories{
        {{1, "cartesian"}, {2, "radial"}, {4, "spiral"}}};
    constexpr double integratedReference = 2;
    constexpr double volumeCode = 4;
    const ProtocolText source(contents);
    TwixProtocol protocol{.trajectoryType = "other",
                          .dwellMicroseconds = source.number("sRXSPEC.alDwellTime[0]") / 1000,
                          .isVolume = source.number("sKSpace.ucDimension") == volumeCode,
                          .ramps = readRamps(source),
                          .study = readStudy(source)};
    for (const auto& [code, name] : trajectories) {
        protocol.trajectoryType = source.number("sKSpace.ucTrajectory") == code ? name : protocol.trajectoryType;
    }
    // Pulseq's interpreter keeps the defaults of a Cartesian protocol, whatever it plays.
    if (hasSequence || pulseqHashIn(contents)) {
        protocol.trajectoryType = "other";
        protocol.ramps.reset();
        Study::Technique& technique = protocol.study.technique;
        technique.repetitionMs = technique.flipDegrees = "";
        technique.echoMs = technique.inversionMs = {};
        return protocol;
    }
    if (const double spacing = source.number("sFastImaging.lEchoSpacing"); spacing > 0) {
        protocol.echoSpacingMs = spacing / 1000;
    }
    const bool cartesian = mayBeCartesian && protocol.trajectoryType == "cartesian";
    protocol.embeddedCalibration = cartesian && source.number("sPat.ucRefScanMode") == integratedReference;
    readSpaces(source, cartesian, protocol);
    if (!protocol.encoded.matrix || !protocol.encoded.fovMm) {
        findings.warn("odd-header", "The twix protocol states no valid matrix or field of view.",
                      "Give [[matrix]] and [[fov]].");
    }
    return protocol;
}

} // namespace volute
