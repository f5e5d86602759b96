// A scan as arrays.
#include "app/python/request.hpp"

#include "core/io/open_scan.hpp"
#include "core/pipeline/trajectory_job.hpp"
#include "core/recipe/wording.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace volute::python {
namespace {

/// [coil][position]
Array<Complex> samplesOf(const Scan& scan, const std::function<double(std::size_t)>& phaseAt, Observer& observer) {
    const std::size_t count = scan.sampleCount();
    requireMemory(bytesOf(count, scan.coils, sizeof(Complex)) + scan.unpackingBytes, "holding its samples",
                  "Choose some with [[readouts]].");
    Array<Complex> samples(count * scan.coils);
    if (!samples.empty()) {
        scan.readSamples(scan, samples, observer);
    }
    for (std::size_t position = 0; phaseAt && position < count; ++position) {
        const std::complex<double> phase = std::polar(1.0, phaseAt(position));
        for (std::size_t i = position; i < samples.size(); i += count) {
            samples[i] = Complex(std::complex<double>(samples[i]) * phase);
        }
    }
    return samples;
}

nb::dict readoutColumns(const std::vector<Readout>& readouts) {
    nb::dict columns;
    const auto add = [&](const char* name, auto Readout::* member) {
        using Field = std::remove_cvref_t<decltype(Readout().*member)>;
        using Column = std::conditional_t<std::is_integral_v<Field>, std::int64_t, double>;
        columns[name] = toNumpy(mapped<Array<Column>>(
            readouts, [&](const Readout& readout) { return static_cast<Column>(readout.*member); }));
    };
    add("index", &Readout::fileIndex);
    add("first", &Readout::first);
    add("samples", &Readout::samples);
    add("slice", &Readout::slice);
    add("echo", &Readout::echo);
    add("phase", &Readout::phase);
    add("repetition", &Readout::repetition);
    add("set", &Readout::set);
    add("segment", &Readout::segment);
    add("average", &Readout::average);
    add("line", &Readout::line);
    add("partition", &Readout::partition);
    add("time_stamp", &Readout::timeStamp);
    add("dwell_us", &Readout::dwellMicroseconds);
    return columns;
}

/// As text, and empty where unknown.
nb::dict headerOf(const Scan& scan, const Recipe& recipe) {
    const Study study = recipe.anonymise ? scan.study.anonymised() : scan.study;
    const Study::Technique& technique = study.technique;
    nb::dict header;
    for (const auto& [key, value] :
         std::initializer_list<std::pair<const char*, std::string>>{{"format", scan.format},
                                                                    {"trajectory_type", scan.encoding.type},
                                                                    {"vendor", technique.vendor},
                                                                    {"model", technique.model},
                                                                    {"patient_position", technique.patientPosition},
                                                                    {"field_tesla", technique.fieldTesla},
                                                                    {"frequency_hz", technique.frequencyHz},
                                                                    {"repetition_ms", technique.repetitionMs},
                                                                    {"flip_degrees", technique.flipDegrees},
                                                                    {"echo_ms", join(technique.echoMs, ",")},
                                                                    {"inversion_ms", join(technique.inversionMs, ",")},
                                                                    {"protocol", study.protocol},
                                                                    {"institution", study.institution},
                                                                    {"station", study.station},
                                                                    {"patient_name", study.patientName},
                                                                    {"patient_id", study.patientId},
                                                                    {"birth_date", study.birthDate},
                                                                    {"sex", study.sex},
                                                                    {"weight_kg", study.weightKg},
                                                                    {"study_date", study.date},
                                                                    {"study_time", study.time},
                                                                    {"study_uid", study.uid},
                                                                    {"study_description", study.description}}) {
        header[key] = toPython(value);
    }
    return header;
}

/// In radians per pixel of the image.
nb::dict trajectoryOf(const PreparedScan& prepared, const Report& report) {
    const Trajectory& trajectory = prepared.trajectory;
    const std::size_t count = trajectory.points.size();
    const std::size_t dimensions = trajectory.dimensions();
    const bool timed = std::ranges::all_of(trajectory.clocks, [](const auto& clock) { return clock.dwellSeconds > 0; });
    Array<float> points(count * dimensions);
    Array<std::uint8_t> used(count);
    Array<float> seconds(timed ? count : 0);
    for (std::size_t i = 0; i < count; ++i) {
        const Point k = prepared.space.fromEncoded * trajectory.used(i);
        std::transform(k.begin(), k.begin() + dimensions, &points[i * dimensions],
                       [](double part) { return static_cast<float>(part); });
        used[i] = trajectory.isUsed(i) && !isOutOfRange(k) ? 1 : 0;
        if (timed) {
            seconds[i] = static_cast<float>(trajectory.secondsAt(i));
        }
    }
    nb::dict facts;
    facts["points"] = toNumpy(std::move(points));
    facts["used"] = toNumpy(std::move(used));
    facts["seconds"] = toNumpy(std::move(seconds));
    facts["readouts"] = readoutColumns(prepared.scan.readouts);
    facts["matrix"] = std::vector(prepared.space.matrix.begin(), prepared.space.matrix.begin() + dimensions);
    facts["fov"] = std::optional<std::array<double, 3>>(prepared.space.fovMm);
    facts["units"] = report.trajectory ? report.trajectory->units : "";
    facts["evidence"] = toPython(report.trajectory ? withKeywords(report.trajectory->evidence) : "");
    facts["findings"] = toPython(report.findings, report.recipe);
    return facts;
}

} // namespace

nb::dict readArrays(nb::handle given) {
    Request request(given);
    Report report;
    std::shared_ptr<const PreparedScan> prepared;
    Array<Complex> samples;
    Array<Complex> noise;
    request.run(report, [&](const Recipe& recipe, Observer& observer) {
        prepared = runJob({request.input(), recipe, Goal::Description}, report, observer).prepared;
        if (!prepared->scan.hasSamples()) {
            throw refusal("holds no samples", "Give the scan, and name a sequence or a trajectory with [[traj]].");
        }
        samples = samplesOf(prepared->scan, prepared->samples.phaseAt, observer);
        noise = samplesOf(prepared->scan.only(ReadoutRole::Noise), nullptr, observer);
        report.stamps.requireUnchanged();
    });
    nb::dict facts = trajectoryOf(*prepared, report);
    facts["coils"] = prepared->scan.coils;
    facts["samples"] = toNumpy(std::move(samples));
    facts["noise"] = toNumpy(std::move(noise));
    facts["header"] = headerOf(prepared->scan, report.recipe);
    return facts;
}

nb::dict normaliseArray(nb::handle given) {
    Request request(given);
    Report report;
    std::shared_ptr<const PreparedScan> prepared;
    std::optional<std::size_t> sampleAxis;
    request.run(report, [&](const Recipe& recipe, Observer& observer) {
        prepared = prepareTrajectory(request.input(), recipe, report, observer);
        if (LentFiles::find(request.input()) != nullptr && !prepared->scan.hasSamples()) {
            sampleAxis = sampleAxisOfTrajectory(request.input());
        }
        if (prepared->trajectory.points.empty()) {
            throw refusal("a sequence alone has no image, and so no radians per pixel",
                          "Give the scan, and the sequence with [[traj]].");
        }
    });
    nb::dict facts = trajectoryOf(*prepared, report);
    facts["sample_axis"] = sampleAxis;
    return facts;
}

} // namespace volute::python
