#include "core/io/raw/acquisitions.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"

#include <map>
#include <set>
#include <utility>

namespace volute {
namespace {

constexpr std::size_t enoughNoiseSamples = std::size_t{1} << 17;

void setAsideOthers(std::vector<Acquisition>& acquisitions, bool keepsAllRoles, const std::string& path,
                    Findings& findings) {
    std::map<std::string, std::size_t> others;
    Location first;
    const std::size_t removed = std::erase_if(acquisitions, [&](const Acquisition& acquisition) {
        const ReadoutRole role = acquisition.readout.role;
        if ((keepsAllRoles || role == ReadoutRole::Imaging) && acquisition.readout.samples > 0 &&
            acquisition.channels > 0) {
            return false;
        }
        first.readout = first.readout.value_or(acquisition.readout.fileIndex);
        ++others[role != ReadoutRole::Imaging ? nameOf(role) : "empty"];
        return true;
    });
    const std::string counts =
        join(others, ", ", [](const auto& kind) { return text("{} {}", kind.second, kind.first); });
    if (acquisitions.empty()) {
        throw refusal(path + ": holds no imaging readouts" + (counts.empty() ? "" : ", only " + counts),
                      "Open the file with the scan itself.");
    }
    if (removed > 0) {
        findings.note("readouts-set-aside", text("Readouts that are not part of the image are set aside: {}.", counts),
                      {}, removed, first);
    }
}

struct Distinction {
    std::size_t Acquisition::* property;
    const char* code;
    const char* name;
    const char* remedy;
};

/// Keeps the acquisitions that share the value which has the most selected samples.
void keepMajority(std::vector<Acquisition>& acquisitions, const Distinction& kind, const ReadoutSelection& selection,
                  Findings& findings) {
    const auto selected = [&](const Acquisition& acquisition) {
        return selection.contains(acquisition.readout.fileIndex);
    };
    std::map<std::size_t, std::size_t> samples;
    for (const Acquisition& acquisition : acquisitions) {
        samples[acquisition.*kind.property] +=
            selected(acquisition) ? acquisition.readout.samples * acquisition.channels : 0;
    }
    const std::size_t kept =
        std::ranges::max_element(samples, {}, [](const auto& entry) { return entry.second; })->first;
    std::set<std::size_t> others;
    std::size_t removed = 0;
    Location first;
    std::erase_if(acquisitions, [&](const Acquisition& acquisition) {
        if (acquisition.*kind.property != kept && selected(acquisition)) {
            others.insert(acquisition.*kind.property);
            first.readout = first.readout.value_or(acquisition.readout.fileIndex);
            ++removed;
        }
        return acquisition.*kind.property != kept;
    });
    if (removed > 0) {
        findings.warn(kind.code,
                      text("Readouts differ in their {}: {} with {} are used, and {} with {} are set aside.", kind.name,
                           std::ranges::count_if(acquisitions, selected), kept, removed, join(others, " or ")),
                      kind.remedy, removed, first);
    }
}

void keepEncoding(std::vector<Acquisition>& acquisitions, std::size_t encoding) {
    std::set<std::size_t> present;
    std::erase_if(acquisitions, [&](const Acquisition& acquisition) {
        present.insert(acquisition.encoding);
        return acquisition.encoding != encoding;
    });
    if (acquisitions.empty()) {
        throw refusal(text("no imaging readout has encoding {}; they have {}", encoding, join(present, ", ")),
                      "Give one of those to [[encoding]].");
    }
}

void reportFreeCounters(const Scan& scan, const ReadoutSelection& selection, Findings& findings) {
    std::set<decltype(Readout::user)> seen;
    std::size_t readouts = 0;
    for (const Readout& readout : scan.readouts) {
        if (selection.contains(readout.fileIndex)) {
            seen.insert(readout.user);
            ++readouts;
        }
    }
    const std::string message = text("The sequence's own counters (Ida to Ide, or idx.user) take {} values, and are "
                                     "combined in one image.",
                                     seen.size());
    const Remedy remedy = "If they mark different images, select one with [[readouts]].";
    if (seen.size() > 1 && 2 * seen.size() > readouts) { // they number the readouts
        findings.note("counters-merged", message, remedy, seen.size());
    } else if (seen.size() > 1) {
        findings.warn("counters-merged", message, remedy, seen.size());
    }
}

} // namespace

void Acquisition::setSamples(std::size_t stored, std::size_t discardBefore, std::size_t discardAfter) {
    readout.samples = stored - std::min(stored, discardBefore + discardAfter);
    readout.discardedBefore = discardBefore;
    readout.discardedAfter = discardAfter;
}

void addAuxiliary(const std::vector<Acquisition>& records, Scan& scan) {
    for (const Acquisition& record : records) {
        if (record.channels != scan.coils) {
            continue;
        }
        std::vector<Readout>& list = scan.auxiliary[record.readout.role];
        const std::size_t first = list.empty() ? 0 : list.back().first + list.back().samples;
        if (record.readout.role != ReadoutRole::Noise || first < enoughNoiseSamples) {
            list.emplace_back(record.readout).first = first;
        }
    }
}

Acquisition takeImagingReadouts(std::vector<Acquisition> acquisitions, const ScanRequest& request, Scan& scan,
                                Findings& findings) {
    constexpr const char* byReadouts = "To reconstruct the others, select them with [[readouts]].";
    scan.readoutsInFile = acquisitions.size();
    const auto isNoise = [](const Acquisition& record) { return record.readout.role == ReadoutRole::Noise; };
    if (request.takesNoise && !request.takesAllRecords && std::ranges::any_of(acquisitions, isNoise)) {
        std::erase_if(acquisitions, std::not_fn(isNoise));
        std::ranges::for_each(acquisitions, [](Acquisition& record) { record.readout.role = ReadoutRole::Imaging; });
    }
    std::vector<Acquisition> auxiliary;
    std::ranges::copy_if(acquisitions, std::back_inserter(auxiliary), [&](const Acquisition& record) {
        return !request.takesAllRecords && record.readout.role != ReadoutRole::Imaging && record.readout.samples > 0;
    });
    setAsideOthers(acquisitions, request.takesAllRecords, scan.name, findings);
    if (request.encoding) {
        keepEncoding(acquisitions, *request.encoding);
    }
    // The records are paired with a sequence's events before any is selected.
    const ReadoutSelection selection = request.takesAllRecords ? ReadoutSelection() : request.selection;
    keepMajority(acquisitions, {&Acquisition::encoding, "mixed-encodings", "encoding", "Choose one with [[encoding]]."},
                 selection, findings);
    keepMajority(acquisitions, {&Acquisition::channels, "mixed-channels", "number of channels", byReadouts}, selection,
                 findings);
    if (request.trajectory.empty()) {
        keepMajority(
            acquisitions,
            {&Acquisition::trajectoryColumns, "mixed-trajectories", "number of trajectory columns", byReadouts},
            selection, findings);
    }
    scan.coils = acquisitions.front().channels;
    scan.readouts.reserve(acquisitions.size());
    for (Acquisition& acquisition : acquisitions) {
        acquisition.readout.first = scan.sampleCount();
        scan.readouts.push_back(acquisition.readout);
    }
    addAuxiliary(auxiliary, scan);
    if (!request.takesAllRecords) {
        reportFreeCounters(scan, selection, findings);
    }
    limits::requireScanSize(static_cast<double>(scan.sampleCount()), static_cast<double>(scan.readouts.size()),
                            static_cast<double>(scan.coils), scan.name);
    return acquisitions.front();
}

} // namespace volute
