// MRD version 2. Its layout changes between minor versions and in forks, so every field is taken by its name.
#include "core/data/limits.hpp"
#include "core/io/formats.hpp"
#include "core/io/raw/ismrmrd/mrd_scan.hpp"
#include "core/io/raw/ismrmrd/yardl.hpp"

#include <pugixml.hpp>

#include <chrono>
#include <locale>
#include <sstream>

namespace volute {
namespace {

using yardl::Value;

/// For times in nanoseconds.
constexpr double fineTickMs = 0.1;

std::string xmlTextOf(const Value& value) {
    if (value.type == "date") {
        const std::chrono::year_month_day day{
            std::chrono::sys_days(std::chrono::days(std::lround(std::clamp(value.number, -1e5, 1e5))))};
        return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(day.year()), static_cast<unsigned>(day.month()),
                           static_cast<unsigned>(day.day()));
    }
    if (value.type == "time") {
        const std::uint64_t seconds = value.bits / 1'000'000'000;
        return fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    if (value.type == "PatientPosition" || value.type == "PatientGender") {
        std::string letters = value.text;
        std::ranges::for_each(letters, [](char& letter) { letter = std::toupper(letter, std::locale::classic()); });
        return letters;
    }
    if (value.type == "float32") {
        return fmt::format("{}", static_cast<float>(value.number));
    }
    return value.type == "string" || !value.text.empty() ? printable(value.text) : exact(value.number);
}

// NOLINTNEXTLINE(misc-no-recursion): the decoder limits the depth
void addElements(pugi::xml_node parent, std::string_view name, const Value& value) {
    const auto isNamePart = [](char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; };
    if (!value || name.empty() || !std::ranges::all_of(name, isNamePart) || name == "version") {
        return;
    }
    const bool isList = value.type == "vector" || value.type == "array";
    pugi::xml_node node = isList ? parent : parent.append_child(std::string(name).c_str());
    for (const Value& part : value.parts) {
        addElements(node, isList ? name : part.field, part);
    }
    if (!isList && value.parts.empty()) {
        node.text() = xmlTextOf(value).c_str();
    }
}

/// Its fields are the elements of version 1's header.
std::string xmlOf(const Value& header) {
    pugi::xml_document document;
    addElements(document, "ismrmrdHeader", header);
    std::ostringstream out;
    document.save(out, "", pugi::format_raw | pugi::format_no_declaration);
    return out.str();
}

std::uint32_t ticksFromNanoseconds(const Value& time) {
    constexpr std::uint64_t day = 86'400'000'000'000;
    return static_cast<std::uint32_t>(time.bits % day / static_cast<std::uint64_t>(1e6 * fineTickMs));
}

/// A record's time, which is in nanoseconds from version 2.2 on.
std::uint32_t stampIn(const Value& record, const std::string& name, std::optional<std::size_t> index = {}) {
    const auto pick = [&](const Value& field) -> const Value& { return index ? field.item(*index) : field; };
    return record.hasField(name + "Ns") ? ticksFromNanoseconds(pick(record[name + "Ns"]))
                                        : static_cast<std::uint32_t>(pick(record[name]).bits);
}

double dwellIn(const Value& record) {
    return record.hasField("sampleTimeNs") ? record["sampleTimeNs"].number / 1000 : record["sampleTimeUs"].number;
}

Readout readoutFrom(const Value& head) {
    const Value& counters = head["idx"];
    const auto counter = [&](const char* name) { return static_cast<std::uint32_t>(counters[name].bits); };
    Readout readout{.slice = counter("slice"),
                    .echo = counter("contrast"),
                    .phase = counter("phase"),
                    .repetition = static_cast<std::uint16_t>(counter("repetition")),
                    .set = static_cast<std::uint16_t>(counter("set")),
                    .segment = static_cast<std::uint16_t>(counter("segment")),
                    .average = counter("average"),
                    .line = counter("kspaceEncodeStep1"),
                    .partition = counter("kspaceEncodeStep2"),
                    .centreSample = static_cast<std::uint32_t>(head["centerSample"].bits),
                    .timeStamp = stampIn(head, "acquisitionTimeStamp"),
                    .dwellMicroseconds = dwellIn(head)};
    for (std::size_t i = 0; i < readout.user.size(); ++i) {
        readout.user.at(i) = static_cast<std::uint16_t>(counters["user"].item(i).bits);
    }
    for (std::size_t i = 0; i < 3; ++i) {
        readout.physiologyStamps.at(i) = stampIn(head, "physiologyTimeStamp", i);
        readout.pose.position[i] = head["position"].item(i).number;
        readout.pose.directions[0][i] = head["readDir"].item(i).number;
        readout.pose.directions[1][i] = head["phaseDir"].item(i).number;
        readout.pose.directions[2][i] = head["sliceDir"].item(i).number;
    }
    return readout;
}

/// What the stream holds, but for its arrays.
struct Mrd2Listing {
    MrdContents contents;
    std::vector<StreamPlace> places;
    std::map<std::string, std::size_t> others;
    std::string sequence;
    bool hasEncoding = false;
    bool hasTrajectoryField = false;
    bool countsNanoseconds = false;
    std::size_t withPhases = 0;

    void addAcquisition(const Value& item, const InputFile& file) {
        const Value& head = item["head"] ? item["head"] : item;
        const Value& data = item["data"];
        const Value& trajectory = item["trajectory"];
        const bool hasPoints = !trajectory.shape.empty() && std::ranges::count(trajectory.shape, 0) == 0;
        if (data.shape.size() != 2 || data.itemType != "complexfloat32" ||
            (hasPoints && (trajectory.itemType != "float32" || trajectory.shape.size() != 2 ||
                           trajectory.shape[1] != data.shape[1]))) {
            throw file.damaged(text(
                "acquisition {} has samples of the shape ({}) and a trajectory of ({}), where MRD has (coils, samples) "
                "and (components, samples) in single precision",
                places.size(), join(data.shape, ", "), join(trajectory.shape, ", ")));
        }
        limits::require(static_cast<double>(places.size() + 1), limits::readouts, file.path(), "readouts or more");
        limits::require(static_cast<double>(std::max(
                            {head["idx"]["repetition"].bits, head["idx"]["set"].bits, head["idx"]["phase"].bits})),
                        65535, file.path(), "as a counter of frames");
        Acquisition acquisition{readoutFrom(head), data.shape[0], hasPoints ? trajectory.shape[0] : 0,
                                head["encodingSpaceRef"].bits};
        acquisition.setSamples(data.shape[1], static_cast<std::uint32_t>(head["discardPre"].bits),
                               static_cast<std::uint32_t>(head["discardPost"].bits));
        contents.records.push_back({acquisition, head["flags"].bits});
        places.push_back({trajectory.offset, data.offset});
        hasTrajectoryField = item.hasField("trajectory");
        countsNanoseconds = head.hasField("acquisitionTimeStampNs");
        if (const Value& phase = item["phase"]; phase.itemType == "float32" && phase.shape.size() == 1) {
            withPhases +=
                file.readText(phase.offset, phase.shape[0] * sizeof(float)).find_first_not_of('\0') != std::string::npos
                    ? 1
                    : 0;
        }
    }
};

std::vector<Waveform> waveformsIn(const std::string& path) {
    std::vector<Waveform> waveforms;
    yardl::decode(InputFile(path), limits::parameterValues / 2,
                  [&](std::string_view /*step*/, const Value& item, std::size_t /*offset*/) {
                      if (const Value& data = item["data"]; item.type == "Waveform" && data.shape.size() == 2 &&
                                                            data.parts.size() == data.shape[0] * data.shape[1]) {
                          waveforms.push_back({static_cast<std::uint16_t>(item["waveformId"].bits),
                                               stampIn(item, "timeStamp"), dwellIn(item), data.shape[0],
                                               mapped<std::vector<std::uint32_t>>(data.parts, [](const Value& value) {
                                                   return static_cast<std::uint32_t>(value.bits);
                                               })});
                      }
                  });
    return waveforms;
}

/// Refuses a file that cannot be the k-space of an image, by what it is.
void requireImaging(const Mrd2Listing& listing, const std::string& protocol, const std::string& path,
                    const ScanRequest& request) {
    const std::string others = join(listing.others, ", ", [](const auto& kind) {
        return text("{} of {}", kind.second, printable(kind.first.substr(0, 40)));
    });
    if (listing.places.empty()) {
        throw refusal(text("{}: is {}, and holds no acquisitions{}", path,
                           protocol == "Mrd"
                               ? "an MRD version 2 file"
                               : text("a Yardl file of the protocol '{}'", printable(protocol.substr(0, 40))),
                           others.empty() ? "" : ", only " + others),
                      "Open the stream of single acquisitions, as a converter writes it.");
    }
    if (!listing.hasEncoding && !listing.hasTrajectoryField && request.trajectory.empty()) {
        throw refusal(text("{}: is written by a fork of MRD version 2, whose schema has no trajectory. Its header "
                           "describes no image, as in spectroscopy: "
                           "it holds {}{}{}",
                           path, counted(listing.places.size(), "acquisition"),
                           listing.sequence.empty()
                               ? ""
                               : text(" of the sequence '{}'", printable(listing.sequence.substr(0, 60))),
                           others.empty() ? "" : ", and " + others),
                      "Volute makes no spectra; use the tools that wrote it. If it is the k-space of an image, give "
                      "[[traj]] and [[matrix]].");
    }
}

Scan openMrd2(const ArrayName& input, const ScanRequest& request, Findings& findings, Observer& observer) {
    const InputFile file(input.path);
    if (file.readText(0, yardl::magic.size()) != yardl::magic) {
        throw refusal(input.path + ": is MRD version 2 as lines of JSON, and Volute reads its binary form",
                      "Write it with MRD's binary writer.");
    }
    Mrd2Listing listing;
    const auto [protocol, bytesLeft] =
        yardl::decode(file, 16, [&](std::string_view step, const Value& value, std::size_t offset) {
            observer.step("read", offset, file.size());
            if (step == "header") {
                listing.contents.xml = value ? xmlOf(value) : "";
                listing.hasEncoding = !value["encoding"].parts.empty();
                listing.sequence = value["measurementInformation"]["sequenceName"].text +
                                   value["measurementInformation"]["protocolName"].text;
            } else if (value.type == "Acquisition") {
                listing.addAcquisition(value, file);
            } else {
                ++listing.others[std::string(value.type)];
            }
        });
    requireImaging(listing, protocol, input.path, request);
    noteBytesAfterStream(bytesLeft, findings);
    if (const std::size_t buckets = listing.others["AcquisitionBucket"]; buckets > 0) {
        findings.warn("scan-incomplete", text("The acquisitions in {} are not read.", counted(buckets, "bucket")),
                      "Write them to the stream one by one.", buckets);
    }
    if (listing.withPhases > 0) {
        findings.warn(
            "corrections-unapplied",
            text("The phases beside the samples of {} are not applied.", counted(listing.withPhases, "acquisition")),
            "If the samples need them, apply them before the file is written.", listing.withPhases);
    }
    readFromStream(input.path, listing.places, true, listing.contents);
    Scan scan{.name = input.path, .format = "MRD version 2", .tickMs = listing.countsNanoseconds ? fineTickMs : 0};
    fillMrdScan(std::move(listing.contents), request, scan, findings, observer);
    scan.readWaveforms = std::bind_front(waveformsIn, input.path);
    return scan;
}

} // namespace

const FileFormat mrd2Format{.label = "MRD version 2",
                            .endings = "mrd2",
                            .recognises =
                                [](const ArrayName& name) {
                                    const std::string head = InputFile(name.path).readText(0, 9);
                                    return head.starts_with(yardl::magic) || head == R"({"yardl":)";
                                },
                            .openRecords = openMrd2};

} // namespace volute
