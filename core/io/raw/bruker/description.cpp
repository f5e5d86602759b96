#include "core/io/raw/bruker/description.hpp"

#include "core/io/file/dicom_values.hpp"

namespace volute::bruker {
namespace {

/// From "2025-06-19T15:54:28,735+0200", or from "11:59:49  5 Nov 2013" up to ParaVision 5.
std::pair<std::string, std::string> dateAndTime(const std::string& written) {
    if (written.size() >= 19 && written[10] == 'T') {
        return {dicom::isoDate(written.substr(0, 10)), dicom::isoTime(written.substr(11, 8))};
    }
    std::vector<std::string> parts = split(written, " ");
    std::erase(parts, "");
    if (parts.size() != 4) {
        return {};
    }
    return {dicom::isoDate(parts[1], parts[2], parts[3]), dicom::isoTime(parts[0])};
}

std::string patientPositionOf(const std::string& written) {
    const std::vector<std::string> parts = split(written, "_");
    const std::map<std::string, std::string> lying{{"Supine", "S"}, {"Prone", "P"}, {"Left", "DL"}, {"Right", "DR"}};
    if (parts.size() != 2 || !lying.contains(parts[1])) {
        return {};
    }
    return (parts[0] == "Head" ? "HF" : "FF") + lying.at(parts[1]);
}

/// The centres of the scanner's own images, where its parameters have them.
std::vector<Point> centresOfImages(const Parameters& image) {
    const std::vector<double> corners = image.numbers("VisuCorePosition");
    const std::vector<double> directions = image.numbers("VisuCoreOrientation");
    const std::vector<double> extent = image.numbers("VisuCoreExtent");
    std::vector<Point> centres;
    for (std::size_t frame = 0; 3 * frame + 3 <= corners.size() && directions.size() >= 9 && extent.size() <= 3;
         ++frame) {
        Point& centre = centres.emplace_back(Point{corners[3 * frame], corners[3 * frame + 1], corners[3 * frame + 2]});
        const double* rows = &directions[9 * std::min(frame, directions.size() / 9 - 1)];
        for (std::size_t axis = 0; axis < extent.size(); ++axis) {
            centre = centre + extent[axis] / 2 * Point{rows[3 * axis], rows[3 * axis + 1], rows[3 * axis + 2]};
        }
    }
    return centres;
}

void compareWithImages(const Protocol& protocol, const std::vector<SlicePlace>& places, Findings& findings) {
    const std::vector<Point> centres = centresOfImages(protocol.image);
    const double slackMm = 0.5 + 0.02 * protocol.method.number("PVM_Fov", 0);
    const std::vector<double> rows = protocol.image.numbers("VisuCoreOrientation");
    // The scanner may store an image with its axes in any order and sense.
    const auto liesAlongImages = [&](const Directions& axes) {
        bool found = rows.size() < 9;
        for (std::size_t first = 0; first + 9 <= rows.size() && !found; first += 9) {
            const auto along = [&](std::size_t own, std::size_t row) {
                return std::abs(dot(axes.at(own), {rows[first + 3 * row], rows[first + 3 * row + 1],
                                                   rows[first + 3 * row + 2]})) > 0.999;
            };
            found = (along(2, 2) || protocol.acqp.count("ACQ_dim") == 3) &&
                    (along(0, 0) || along(0, 1) || along(0, 2)) && (along(1, 0) || along(1, 1) || along(1, 2));
        }
        return found;
    };
    for (const SlicePlace& place : places) {
        if (!liesAlongImages(place.pose.directions)) {
            findings.warn("geometry-unconfirmed", "The scan's gradients lie at an angle to the scanner's own image.",
                          "Compare the two images. [[orientation]] corrects the geometry.");
            return;
        }
        const Point& own = place.pose.position;
        const auto apart = [&](const Point& centre) { return distance(centre, own); };
        if (const Point nearest = centres.empty() ? own : std::ranges::min(centres, {}, apart);
            apart(nearest) > slackMm) {
            findings.warn(
                "geometry-unconfirmed",
                text("The scan's offsets put a slice's centre at LPS ({}) mm, and the scanner's own image has it at "
                     "({}).",
                     join(own, ", "), join(nearest, ", ")),
                "Compare the two images. [[position]], [[orientation]] and [[fov-shift]] correct the geometry.");
            return;
        }
    }
}

} // namespace

Study studyOf(const Protocol& protocol) {
    const auto& [acqp, method, image] = protocol;
    const auto positive = [](double value) { return value > 0 ? dicom::decimal(value) : ""; };
    const std::string sex = image.word("VisuSubjectSex");
    const auto [date, time] =
        dateAndTime(image.has("VisuStudyDate") ? image.word("VisuStudyDate") : acqp.word("ACQ_time"));
    constexpr double protonMhzPerTesla = 42.577478;
    Study study{
        .patientName = image.word("VisuSubjectName"),
        .patientId = image.word("VisuSubjectId"),
        .birthDate = image.word("VisuSubjectBirthDate"),
        .sex = sex == "MALE" || sex == "FEMALE" ? sex.substr(0, 1) : "",
        .weightKg = positive(image.number("VisuSubjectWeight", 0)),
        .date = date,
        .time = time,
        .id = image.word("VisuStudyId"),
        .referringPhysician = image.word("VisuStudyReferringPhysician"),
        .description = image.word("VisuStudyDescription"),
        .uid = image.word("VisuStudyUid"),
        .protocol = acqp.word("ACQ_protocol_name"),
        .institution = acqp.word("ACQ_institution"),
        .station = acqp.word("ACQ_station"),
        .technique = {.patientPosition = patientPositionOf(acqp.word("ACQ_patient_pos")),
                      .vendor = "Bruker",
                      .fieldTesla = acqp.word("NUCLEUS") == "1H"
                                        ? positive(std::round(100 * acqp.number("BF1", 0) / protonMhzPerTesla) / 100)
                                        : "",
                      .frequencyHz = positive(std::round(1e6 * acqp.number("SFO1", acqp.number("BF1", 0)))),
                      .repetitionMs =
                          positive(acqp.number("ACQ_repetition_time", method.number("PVM_RepetitionTime", 0))),
                      .flipDegrees = positive(acqp.number("ACQ_flip_angle", 0))}};
    study.technique.echoMs = mapped<std::vector<std::string>>(acqp.numbers("ACQ_echo_time"), positive);
    if (acqp.number("ACQ_inversion_time", 0) > 0) {
        study.technique.inversionMs = mapped<std::vector<std::string>>(acqp.numbers("ACQ_inversion_time"), positive);
    }
    if (const std::vector<double> waits = acqp.numbers("ACQ_repetition_time");
        std::ranges::adjacent_find(waits, std::not_equal_to{}) != waits.end()) {
        study.technique.repetitionMs.clear();
    }
    return study;
}

double startMsOf(const Protocol& protocol) {
    double seconds = 0;
    for (const std::string& part : split(dateAndTime(protocol.acqp.word("ACQ_time")).second, ":")) {
        seconds = 60 * seconds + parseReal(part).value_or(0);
    }
    return 1000 * seconds;
}

// A gradient whose row is (a, b, c) points along (-a, -b, c) in LPS, and the image's axis runs against it.
std::vector<SlicePlace> placesOf(const Protocol& protocol, const std::vector<std::size_t>& acquired,
                                 Findings& findings) {
    const Parameters& acqp = protocol.acqp;
    const std::vector<double> rows = acqp.numbers("ACQ_grad_matrix");
    std::vector<SlicePlace> places(acquired.size());
    if (rows.size() < 9 * acquired.size()) {
        return places;
    }
    const bool isVolume = acqp.count("ACQ_dim") == 3;
    const std::array offsets{acqp.numbers("ACQ_read_offset"), acqp.numbers("ACQ_phase1_offset"),
                             acqp.numbers("ACQ_slice_offset")};
    // The receiver's frequency moves the centre along a straight readout. Nothing moves it along the other axes.
    const std::vector<double> receiverHertz = acqp.numbers("ACQ_O1B_list");
    const bool shiftsRead = std::ranges::count(receiverHertz, 0) < std::ssize(receiverHertz) ||
                            (receiverHertz.empty() && protocol.method.has("PVM_EncSteps1"));
    for (std::size_t rank = 0; rank < acquired.size(); ++rank) {
        SlicePlace& place = places[acquired[rank]];
        Point centre{};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const double* row = &rows[9 * rank + 3 * axis];
            place.pose.directions[axis] = withoutNegativeZero({row[0], row[1], -row[2]});
            centre[axis] = acquired[rank] < offsets.at(axis).size() ? -offsets.at(axis)[acquired[rank]] : 0;
        }
        place.pose.position = withoutNegativeZero(fromComponents(place.pose.directions, centre));
        place.shift = {shiftsRead ? 0 : centre[0], centre[1], isVolume ? centre[2] : 0};
        // A slice's normal is free, and this one keeps the slices in the scanner's order.
        place.pose.directions[2] = (isVolume ? 1 : -1) * place.pose.directions[2];
    }
    compareWithImages(protocol, places, findings);
    const auto isShifted = [](const SlicePlace& place) { return place.shift != Point{}; };
    const bool isFeetFirst = acqp.word("ACQ_patient_pos").starts_with("Foot");
    if (findings.find("geometry-unconfirmed") == nullptr && (isFeetFirst || std::ranges::any_of(places, isShifted))) {
        findings.note("geometry-unconfirmed",
                      text("The geometry of a scan {} has not been confirmed by any scanner's image.",
                           isFeetFirst ? "that lies feet first" : "with offsets"),
                      "Compare it once with the scanner's own image.");
    }
    return places;
}

} // namespace volute::bruker
