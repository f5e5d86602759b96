#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/io/images/image_formats.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace volute {
namespace {

using Json = nlohmann::ordered_json;

/// Seconds, as one number if all are equal. Null unless each is known.
Json secondsOf(const std::vector<std::optional<double>>& milliseconds) {
    if (milliseconds.empty() || !std::ranges::all_of(milliseconds, [](const auto& ms) { return ms.has_value(); })) {
        return {};
    }
    const auto seconds = mapped<std::vector<double>>(
        milliseconds, [](const auto& ms) { return std::round(1e9 * ms.value_or(0)) / 1e12; });
    return std::ranges::count(seconds, seconds.front()) == std::ssize(seconds) ? Json(seconds.front()) : Json(seconds);
}

/// Of the first slice, in the order of the file: frames fastest, then echoes.
template <class Time> Json byVolume(const Image& image, const Time& millisecondsOf) {
    const std::size_t echoes = image.axes.sizeOf(AxisKind::Echo);
    std::vector<std::optional<double>> times;
    for (std::size_t echo = 0; echo < echoes; ++echo) {
        for (std::size_t frame = 0; frame < image.axes.sizeOf(AxisKind::Frame); ++frame) {
            times.push_back(millisecondsOf(echo, image.timeOf(image.slices() * (echo + echoes * frame))));
        }
    }
    return secondsOf(times);
}

} // namespace

std::string sidecarPath(const std::string& path) { return path.substr(0, lowercase(path).rfind(".nii")) + ".json"; }

std::string bidsSidecar(const Image& image) {
    const Study& study = image.study;
    const Study::Technique& technique = study.technique;
    const auto number = [](const std::string& written, double divisor = 1) {
        const double value = parseReal(written).value_or(0);
        return value > 0 ? Json(std::round(1e9 * value) / (1e9 * divisor)) : Json();
    };
    const std::optional<double> step = image.frameSeconds();
    const std::vector<double> starts = image.axes.named(AxisKind::Frame).coordinates;
    const bool isGated = image.axes.expanded().size() > image.axes.size();
    const bool uneven = !step && !isGated && starts.size() > 1 && std::ranges::is_sorted(starts);
    const Json all{
        {"Modality", "MR"},
        {"MagneticFieldStrength", number(technique.fieldTesla)},
        {"ImagingFrequency", number(technique.frequencyHz, 1e6)},
        {"Manufacturer", technique.vendor},
        {"ManufacturersModelName", technique.model},
        {"InstitutionName", study.institution},
        {"StationName", study.station},
        {"PatientPosition", technique.patientPosition},
        {"ProtocolName", study.protocol},
        {"SeriesDescription", image.series.description},
        {"SeriesNumber", image.series.number ? Json(*image.series.number) : Json()},
        {"MRAcquisitionType", dimensionsOf(image.matrix) == 3 ? "3D" : "2D"},
        {"EchoTime", byVolume(image,
                              [&](std::size_t echo, const Timing& /*time*/) {
                                  return echo < technique.echoMs.size() ? parseReal(technique.echoMs[echo])
                                                                        : std::nullopt;
                              })},
        {"InversionTime", byVolume(image, [](std::size_t /*echo*/, const Timing& time) { return time.inversionMs; })},
        {"TriggerDelayTime", byVolume(image, [](std::size_t /*echo*/, const Timing& time) { return time.triggerMs; })},
        // In BIDS this is the time from one volume to the next, and the sequence's TR has the longer name.
        {"RepetitionTime", step ? Json(*step) : Json()},
        {"VolumeTiming", uneven ? Json(starts) : Json()},
        {"RepetitionTimeExcitation", number(technique.repetitionMs, 1000)},
        {"FlipAngle", number(technique.flipDegrees)},
        {"Units", image.shownUnit().empty() ? "arbitrary" : image.shownUnit()},
        {"Description", image.isMap() ? image.label() : ""},
        {"ReconstructionMethod", image.method},
        {"ConversionSoftware", "Volute"},
        {"ConversionSoftwareVersion", version}};
    Json known;
    for (const auto& [key, value] : all.items()) {
        if (value.is_string() ? !value.get<std::string>().empty() : !value.is_null()) {
            known[key] = value;
        }
    }
    return known.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace volute
