#include "core/base/text.hpp"
#include "core/io/ismrmrd.hpp"
#include "core/io/ismrmrd_file.hpp"
#include "core/io/ismrmrd_header.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

namespace volute {
namespace {

using Head = ISMRMRD::ISMRMRD_AcquisitionHeader;

struct Acquisition {
    std::size_t index;
    Head head;

    [[nodiscard]] std::size_t keptSamples() const {
        return static_cast<std::size_t>(std::max(0, head.number_of_samples - head.discard_pre - head.discard_post));
    }
};

/// Flag n of the standard is bit n - 1. Null for an imaging readout.
const char* purposeOf(const Acquisition& acquisition) {
    const auto has = [&](unsigned flag) { return ((acquisition.head.flags >> (flag - 1)) & 1U) != 0; };
    constexpr std::array<std::pair<unsigned, const char*>, 9> purposes{{{19, "noise"},
                                                                        {23, "navigator"},
                                                                        {24, "phase correction"},
                                                                        {26, "feedback"},
                                                                        {27, "dummy"},
                                                                        {28, "feedback"},
                                                                        {29, "surface-coil correction"},
                                                                        {30, "phase stabilisation"},
                                                                        {31, "phase stabilisation"}}};
    for (const auto& [flag, purpose] : purposes) {
        if (has(flag)) {
            return purpose;
        }
    }
    if (has(20) && !has(21)) {
        return "calibration";
    }
    return acquisition.keptSamples() == 0 || acquisition.head.active_channels == 0 ? "empty" : nullptr;
}

std::vector<Acquisition> imagingAcquisitions(const IsmrmrdFile& file, const std::string& path, Findings& findings,
                                             Observer& observer) {
    std::vector<Acquisition> imaging;
    std::map<std::string, std::size_t> others;
    Location first;
    file.forEach(RecordParts::Head, [&](std::size_t index, const IsmrmrdRecord& record) {
        observer.throwIfStopped();
        const Acquisition acquisition{index, record.head};
        if (const char* purpose = purposeOf(acquisition)) {
            first.readout = first.readout.value_or(index);
            ++others[purpose];
        } else {
            imaging.push_back(acquisition);
        }
    });
    std::vector<std::string> counts;
    counts.reserve(others.size());
    for (const auto& [purpose, count] : others) {
        counts.push_back(text(count, " ", purpose));
    }
    if (imaging.empty()) {
        throw refusal(path + ": holds no imaging readouts" + (counts.empty() ? "" : ", only " + join(counts, ", ")),
                      "Open the file with the scan itself.");
    }
    if (!counts.empty()) {
        findings.note("readouts-set-aside",
                      "Readouts that are not part of the image are set aside: " + join(counts, ", ") + ".", {},
                      file.records() - imaging.size(), first);
    }
    return imaging;
}

/// Keeps the acquisitions that share the value of `property` which has the most samples.
template <class Property>
void keepMajority(std::vector<Acquisition>& acquisitions, const Property& property, const char* code, const char* name,
                  Findings& findings) {
    std::map<std::size_t, std::size_t> samples;
    for (const Acquisition& acquisition : acquisitions) {
        samples[property(acquisition.head)] += acquisition.keptSamples() * acquisition.head.active_channels;
    }
    const std::size_t kept =
        std::ranges::max_element(samples, {}, [](const auto& entry) { return entry.second; })->first;
    std::set<std::size_t> others;
    Location first;
    const std::size_t removed = std::erase_if(acquisitions, [&](const Acquisition& acquisition) {
        if (property(acquisition.head) == kept) {
            return false;
        }
        others.insert(property(acquisition.head));
        first.readout = first.readout.value_or(acquisition.index);
        return true;
    });
    if (removed > 0) {
        findings.warn(code,
                      text("Readouts differ in their ", name, ": ", acquisitions.size(), " with ", kept,
                           " are used, and ", removed, " with ", join(others, " or "), " are set aside."),
                      "To reconstruct the others, write them to a file of their own.", removed, first);
    }
}

Readout toReadout(const Acquisition& acquisition, std::size_t first) {
    const Head head = acquisition.head;
    Readout readout{.fileIndex = acquisition.index,
                    .first = first,
                    .samples = acquisition.keptSamples(),
                    .discardedBefore = head.discard_pre,
                    .slice = head.idx.slice,
                    .echo = head.idx.contrast,
                    .frame = (std::uint64_t{head.idx.set} << 32U) + (std::uint64_t{head.idx.repetition} << 16U) +
                             head.idx.phase,
                    .dwellMicroseconds = head.sample_time_us,
                    .pose = {}};
    for (std::size_t i = 0; i < 3; ++i) {
        readout.pose.position[i] = head.position[i];
        readout.pose.directions[0][i] = head.read_dir[i];
        readout.pose.directions[1][i] = head.phase_dir[i];
        readout.pose.directions[2][i] = head.slice_dir[i];
    }
    return readout;
}

/// Some simulators count readouts in the slice counter. A readout each, all in one place, are not slices.
void mendSliceCounter(Scan& scan, Findings& findings) {
    std::set<std::uint64_t> counters;
    for (const Readout& readout : scan.readouts) {
        if (!counters.insert(readout.slice).second || !readout.pose.sameAs(scan.readouts.front().pose)) {
            return;
        }
    }
    if (counters.size() > 1) {
        std::ranges::for_each(scan.readouts, [](Readout& readout) { readout.slice = 0; });
        findings.warn("slice-counter-ignored",
                      "Every readout has a slice counter of its own, though the header states one slice and all lie in "
                      "one place; they are combined into one image.",
                      "If they are slices, correct the header's slice limits.", counters.size());
    }
}

void noteCombined(const std::vector<Acquisition>& acquisitions, Findings& findings) {
    std::set<std::size_t> averages;
    std::size_t discarded = 0;
    for (const Acquisition& acquisition : acquisitions) {
        averages.insert(std::size_t{acquisition.head.idx.average});
        discarded += acquisition.head.number_of_samples - acquisition.keptSamples();
    }
    if (averages.size() > 1) {
        findings.note("averages-combined", text("The scan's ", averages.size(), " averages are combined."), {},
                      averages.size());
    }
    if (discarded > 0) {
        findings.note("samples-discarded",
                      text("The readouts mark ", counted(discarded, "sample"), " to be discarded."), {}, discarded);
    }
}

/// Visits the records of the scan's readouts, after checking that their sizes are those of their headers.
void forEachReadout(const IsmrmrdFile& file, const Scan& scan, RecordParts parts, Observer& observer,
                    const std::function<void(const Readout&, const IsmrmrdRecord&)>& visit) {
    auto next = scan.readouts.begin();
    file.forEach(parts, [&](std::size_t index, const IsmrmrdRecord& record) {
        observer.step("read", index, file.records());
        if (next == scan.readouts.end() || next->fileIndex != index) {
            return;
        }
        const bool isData = parts == RecordParts::HeadAndData;
        const std::size_t samples = record.head.number_of_samples;
        const std::size_t expected = samples * (isData ? 2 * scan.coils : scan.trajectoryColumns);
        const std::size_t stored = isData ? record.data.len : record.traj.len;
        if (stored != expected || samples < next->discardedBefore + next->samples) {
            throw file.damaged(text("readout ", index, " stores ", stored, isData ? " data" : " trajectory",
                                    " values where its header needs ", expected));
        }
        visit(*next++, record);
    });
    if (next != scan.readouts.end()) {
        throw file.damaged("it has lost readouts since it was opened");
    }
}

void readTrajectory(const IsmrmrdFile& file, Scan& scan, Observer& observer) {
    if (scan.trajectoryColumns < 2 || scan.trajectoryColumns > 3) {
        throw refusal(
            text(scan.name, ": its trajectory has ", counted(scan.trajectoryColumns, "column"), ", not 2 or 3"),
            "Give the coordinates alone with --traj.");
    }
    requireMemory(static_cast<double>(scan.sampleCount()) * sizeof(Point), scan.name + ": its trajectory",
                  "Use a machine with more memory.");
    scan.trajectory.resize(scan.sampleCount());
    forEachReadout(file, scan, RecordParts::HeadAndTrajectory, observer,
                   [&](const Readout& readout, const IsmrmrdRecord& record) {
                       const float* stored =
                           static_cast<const float*>(record.traj.p) + readout.discardedBefore * scan.trajectoryColumns;
                       for (std::size_t i = 0; i < readout.samples; ++i) {
                           std::copy_n(stored + i * scan.trajectoryColumns, scan.trajectoryColumns,
                                       scan.trajectory[readout.first + i].begin());
                       }
                   });
}

} // namespace

Scan openIsmrmrd(const std::string& path, const std::string& group, bool withTrajectory, Findings& findings,
                 Observer& observer) {
    const IsmrmrdFile file(path, group);
    if (!file.otherGroups().empty()) {
        findings.warn("other-groups",
                      text("Only the group '", file.group(), "' is read; the file also has ",
                           join(file.otherGroups(), ", "), "."),
                      "Name the one to read as FILE:GROUP.", file.otherGroups().size());
    }
    std::vector<Acquisition> acquisitions = imagingAcquisitions(file, path, findings, observer);
    keepMajority(
        acquisitions, [](const Head& head) { return head.encoding_space_ref; }, "mixed-encodings", "encoding",
        findings);
    keepMajority(
        acquisitions, [](const Head& head) { return head.active_channels; }, "mixed-channels", "number of channels",
        findings);
    if (withTrajectory) {
        keepMajority(
            acquisitions, [](const Head& head) { return head.trajectory_dimensions; }, "mixed-trajectories",
            "number of trajectory columns", findings);
    }
    noteCombined(acquisitions, findings);

    const Head& head = acquisitions.front().head;
    const IsmrmrdEncoding encoding = parseIsmrmrdHeader(file.xml(), head.encoding_space_ref, findings);
    Scan scan;
    scan.name = path;
    scan.format = "ISMRMRD";
    scan.layout =
        text(acquisitions.size(), " of ", counted(file.records(), "acquisition"), " in group '", file.group(), "'");
    scan.files = {path};
    scan.coils = head.active_channels;
    scan.encoded = encoding.encoded;
    scan.intended = encoding.intended;
    scan.trajectoryColumns = head.trajectory_dimensions;
    for (const Acquisition& acquisition : acquisitions) {
        scan.readouts.push_back(toReadout(acquisition, scan.sampleCount()));
    }
    if (encoding.statesOneSlice) {
        mendSliceCounter(scan, findings);
    }
    if (withTrajectory && scan.trajectoryColumns > 0) {
        readTrajectory(file, scan, observer);
    }
    scan.readSamples = [path, name = file.group()](const Scan& self, std::span<Complex> out, Observer& watcher) {
        forEachReadout(IsmrmrdFile(path, name), self, RecordParts::HeadAndData, watcher,
                       [&](const Readout& readout, const IsmrmrdRecord& record) {
                           for (std::size_t coil = 0; coil < self.coils; ++coil) {
                               const Complex* stored =
                                   static_cast<const Complex*>(record.data.p) + coil * record.head.number_of_samples;
                               std::copy_n(stored + readout.discardedBefore, readout.samples,
                                           &out[coil * self.sampleCount() + readout.first]);
                           }
                       });
    };
    return scan;
}

} // namespace volute
