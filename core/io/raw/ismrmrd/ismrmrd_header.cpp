#include "core/io/raw/ismrmrd/ismrmrd_header.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/dicom_values.hpp"
#include "core/io/file/text_file.hpp"

#include <pugixml.hpp>

#include <algorithm>
#include <sstream>

namespace volute {
namespace {

/// The nth child with this name, under any namespace prefix. MRD version 2 has the same names in camel case.
pugi::xml_node child(pugi::xml_node parent, std::string_view name, std::size_t nth = 0) {
    const auto plain = [](std::string_view spelled) {
        std::string letters = lowercase(spelled.substr(spelled.find(':') + 1));
        std::erase(letters, '_');
        return letters;
    };
    const std::string wanted = plain(name);
    for (const pugi::xml_node node : parent.children()) {
        if (plain(node.name()) == wanted && nth-- == 0) {
            return node;
        }
    }
    return {};
}

Point triple(pugi::xml_node node) {
    const auto number = [&](const char* name) { return parseReal(child(node, name).child_value()).value_or(0); };
    return {number("x"), number("y"), number("z")};
}

StatedSpace readSpace(pugi::xml_node encoding, const std::string& name, std::vector<std::string>& oddities) {
    StatedSpace space;
    const pugi::xml_node node = child(encoding, name);
    if (node.empty()) {
        oddities.push_back("it has no " + name);
        return space;
    }
    Point sizes = triple(child(node, "matrixSize"));
    sizes[2] = sizes[2] == 0 ? 1 : sizes[2];
    space.matrix = limits::matrixFrom(sizes);
    if (!space.matrix) {
        oddities.push_back(text("the matrix of {} is not valid", name));
    }
    Point fov = triple(child(node, "fieldOfView_mm"));
    if (fov[0] <= 0 || fov[1] <= 0 || fov[2] < 0) {
        oddities.push_back(text("the field of view of {} is not valid", name));
        return space;
    }
    if (std::max(fov[0], fov[1]) < limits::smallestFovMm) {
        oddities.push_back(text("the field of view of {} ({}) is taken to be in metres", name, fov[0]));
        // The thickness of a slice is then as likely a placeholder as a length.
        fov = {1000 * fov[0], 1000 * fov[1], sizes[2] > 1 ? 1000 * fov[2] : 0};
    }
    space.fovMm = fov;
    return space;
}

StatedEncoding readEncoding(pugi::xml_node encoding) {
    const auto centre = [&](const char* counter) {
        return parseCount(child(child(child(encoding, "encodingLimits"), counter), "center").child_value()).value_or(0);
    };
    StatedEncoding stated{lowercase(trim(child(encoding, "trajectory").child_value())),
                          centre("kspace_encoding_step_1"), centre("kspace_encoding_step_2")};
    for (const auto& [element, counter] : {std::pair("kspace_encoding_step_1", "line"),
                                           {"kspace_encoding_step_2", "partition"},
                                           {"slice", "slice"},
                                           {"contrast", "echo"},
                                           {"phase", "phase"},
                                           {"repetition", "repetition"},
                                           {"set", "set"},
                                           {"average", "average"}}) {
        const pugi::xml_node limit = child(child(encoding, "encodingLimits"), element);
        const std::size_t least = parseCount(child(limit, "minimum").child_value()).value_or(0);
        if (const auto most = parseCount(child(limit, "maximum").child_value()); most > least) {
            stated.limits[counter] = {least, most.value_or(0)};
        }
    }
    const pugi::xml_node description = child(encoding, "trajectoryDescription");
    std::map<std::string, double> values;
    for (const pugi::xml_node parameter : description.children()) {
        if (const auto value = parseReal(child(parameter, "value").child_value())) {
            values[std::string(trim(child(parameter, "name").child_value()))] = *value;
        }
    }
    const std::string_view identifier = trim(child(description, "identifier").child_value());
    const double lineMs = identifier == "ConventionalEPI"
                              ? (values["rampUpTime"] + values["flatTopTime"] + values["rampDownTime"]) / 1000
                              : 0;
    const double spacing =
        parseReal(child(child(encoding.parent(), "sequenceParameters"), "echo_spacing").child_value()).value_or(0);
    if (std::max(lineMs, spacing) > 0) {
        stated.echoSpacingMs = lineMs > 0 ? lineMs : spacing;
    }
    if (identifier == "HargreavesVDS2000") {
        stated.spiral = values;
    } else if (identifier == "ConventionalEPI" && values["acqDelayTime"] < values["rampUpTime"]) {
        stated.ramps = {values["rampUpTime"], values["flatTopTime"], values["rampDownTime"], values["acqDelayTime"],
                        values["numSamples"] * values["dwellTime"]};
    }
    return stated;
}

/// Calls visit(section, element, field) for each of a study's single fields, in the order of the schema.
template <class AnyStudy, class Visit> void forEachField(AnyStudy& study, const Visit& visit) {
    visit("subjectInformation", "patientName", study.patientName);
    visit("subjectInformation", "patientWeight_kg", study.weightKg);
    visit("subjectInformation", "patientID", study.patientId);
    visit("subjectInformation", "patientBirthdate", study.birthDate);
    visit("subjectInformation", "patientGender", study.sex);
    visit("studyInformation", "studyDate", study.date);
    visit("studyInformation", "studyTime", study.time);
    visit("studyInformation", "studyID", study.id);
    visit("studyInformation", "accessionNumber", study.accessionNumber);
    visit("studyInformation", "referringPhysicianName", study.referringPhysician);
    visit("studyInformation", "studyDescription", study.description);
    visit("studyInformation", "studyInstanceUID", study.uid);
    visit("measurementInformation", "patientPosition", study.technique.patientPosition);
    visit("measurementInformation", "protocolName", study.protocol);
    visit("measurementInformation", "frameOfReferenceUID", study.frameOfReferenceUid);
    visit("acquisitionSystemInformation", "systemVendor", study.technique.vendor);
    visit("acquisitionSystemInformation", "systemModel", study.technique.model);
    visit("acquisitionSystemInformation", "systemFieldStrength_T", study.technique.fieldTesla);
    visit("acquisitionSystemInformation", "institutionName", study.institution);
    visit("acquisitionSystemInformation", "stationName", study.station);
    visit("experimentalConditions", "H1resonanceFrequency_Hz", study.technique.frequencyHz);
    visit("sequenceParameters", "TR", study.technique.repetitionMs);
    visit("sequenceParameters", "flipAngle_deg", study.technique.flipDegrees);
}

Study readStudy(pugi::xml_node root) {
    Study study;
    forEachField(study, [&](const char* section, const char* name, std::string& field) {
        field = decodeText(trim(child(child(root, section), name).child_value()));
    });
    const pugi::xml_node sequence = child(root, "sequenceParameters");
    constexpr std::size_t mostEchoes = 1024;
    for (const auto& [name, times] : {std::pair("TE", &study.technique.echoMs), {"TI", &study.technique.inversionMs}}) {
        for (std::size_t echo = 0; echo < mostEchoes && !child(sequence, name, echo).empty(); ++echo) {
            times->emplace_back(trim(child(sequence, name, echo).child_value()));
        }
    }
    return study;
}

void add(pugi::xml_node parent, const char* name, const std::string& contents) {
    parent.append_child(name).text() = printable(contents).c_str(); // XML has no way to write control characters
}

template <class Number> void addTriple(pugi::xml_node node, const std::array<Number, 3>& values) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
        add(node, std::array{"x", "y", "z"}[axis], dicom::decimal(static_cast<double>(values[axis])));
    }
}

std::string written(const pugi::xml_document& document) {
    std::ostringstream out;
    document.save(out, " ");
    return out.str();
}

} // namespace

std::string ismrmrdHeaderXml(const StatedSpace& space, const std::string& trajectoryType, std::size_t lines,
                             std::size_t coils, const Study& study) {
    pugi::xml_document document;
    pugi::xml_node root = document.append_child("ismrmrdHeader");
    root.append_attribute("xmlns") = "http://www.ismrm.org/ISMRMRD";
    const auto section = [&](const char* name) {
        return root.child(name).empty() ? root.append_child(name) : root.child(name);
    };
    // The schema wants dates with dashes and a frequency, and a patient position in any measurement.
    Study valid = study;
    valid.birthDate = dicom::isoDate(study.birthDate);
    valid.technique.frequencyHz = study.technique.frequencyHz.empty() ? "0" : study.technique.frequencyHz;
    forEachField(valid, [&](const char* parent, const char* name, const std::string& field) {
        if (!field.empty() &&
            (std::string_view(parent) != "measurementInformation" || !study.technique.patientPosition.empty())) {
            add(section(parent), name, field);
        }
        if (std::string_view(name) == "systemFieldStrength_T") {
            add(section(parent), "receiverChannels", toText(coils));
        }
        if (std::string_view(name) == "TR" && std::ranges::count(study.technique.echoMs, "") == 0) {
            std::ranges::for_each(study.technique.echoMs,
                                  [&](const std::string& time) { add(section(parent), "TE", time); });
        }
    });
    pugi::xml_node encoding = root.insert_child_after("encoding", root.child("experimentalConditions"));
    for (const char* name : {"encodedSpace", "reconSpace"}) {
        pugi::xml_node node = encoding.append_child(name);
        addTriple(node.append_child("matrixSize"), space.matrix.value_or(Extent{}));
        addTriple(node.append_child("fieldOfView_mm"), space.fovMm.value_or(Point{}));
    }
    const pugi::xml_node steps = encoding.append_child("encodingLimits").append_child("kspace_encoding_step_1");
    add(steps, "minimum", "0");
    add(steps, "maximum", toText(std::min<std::size_t>(lines - 1, 65535)));
    add(steps, "center", "0");
    add(encoding, "trajectory", trajectoryType);
    return written(document);
}

std::string ismrmrdMetaXml(const std::vector<std::pair<std::string, std::string>>& entries) {
    pugi::xml_document document;
    pugi::xml_node root = document.append_child("ismrmrdMeta");
    for (const auto& [name, value] : entries) {
        pugi::xml_node meta = root.append_child("meta");
        meta.append_child("name").text() = name.c_str();
        meta.append_child("value").text() = value.c_str();
    }
    return written(document);
}

IsmrmrdHeader parseIsmrmrdHeader(const std::string& xml, std::size_t encodingIndex, Findings& findings) {
    IsmrmrdHeader result;
    std::vector<std::string> oddities;
    pugi::xml_document document;
    const pugi::xml_parse_result parsed = document.load_buffer(xml.data(), xml.size());
    const pugi::xml_node root = child(document, "ismrmrdHeader");
    const pugi::xml_node encoding = child(root, "encoding", encodingIndex);
    if (xml.empty()) {
        oddities.emplace_back("it is missing");
    } else if (!parsed) {
        oddities.push_back(
            text("it is not valid XML ({} at byte {}) and is ignored", parsed.description(), parsed.offset));
    } else if (encoding.empty()) {
        oddities.push_back(text("it does not describe encoding {}", encodingIndex));
    } else {
        result.encoded = readSpace(encoding, "encodedSpace", oddities);
        result.intended = readSpace(encoding, "reconSpace", oddities);
        result.encoding = readEncoding(encoding);
        result.embeddedCalibration =
            result.encoding.type == "cartesian" &&
            trim(child(child(encoding, "parallelImaging"), "calibrationMode").child_value()) == "embedded";
        result.statesOneSlice =
            parseCount(child(child(child(encoding, "encodingLimits"), "slice"), "maximum").child_value()) == 0;

        constexpr std::array<std::string_view, 6> kinds{"cartesian", "epi", "radial", "goldenangle", "spiral", "other"};
        if (const std::string_view kind = trim(child(encoding, "trajectory").child_value());
            std::ranges::count(kinds, kind) == 0) {
            oddities.push_back(text("the trajectory type '{}' is not in the standard", kind.substr(0, 40)));
        }
        // Converters write the library's minor version here, which is 8 to 15 in the releases that are in use.
        constexpr std::size_t oldestFamiliar = 8;
        if (const auto version = parseCount(child(root, "version").child_value());
            version && *version > 1 && *version < oldestFamiliar) {
            oddities.push_back(text("its version {} is unfamiliar", *version));
        }
    }
    result.study = parsed ? readStudy(root) : Study{};
    if (!oddities.empty()) {
        findings.warn("odd-header", text("The ISMRMRD header is unusual: {}.", join(oddities, "; ")),
                      "Check the matrix and field of view; [[encoded-matrix]], [[encoded-fov]], [[matrix]] and [[fov]] "
                      "override them.",
                      oddities.size());
    }
    return result;
}

} // namespace volute
