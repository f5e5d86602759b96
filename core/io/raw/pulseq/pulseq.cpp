#include "core/io/raw/pulseq/pulseq.hpp"

#include "core/io/formats.hpp"
#include "core/io/raw/acquisitions.hpp"
#include "core/io/raw/pulseq/array_order.hpp"
#include "core/io/raw/pulseq/pairing.hpp"
#include "core/io/raw/pulseq/signature.hpp"
#include "core/io/raw/pulseq/space.hpp"
#include "core/trajectory/stated_centres.hpp"
#include "core/trajectory/units.hpp"

namespace volute {
namespace pulseq {
namespace {

constexpr double sequenceTickMs = 0.1;

/// For each readout, by its index in the file, its event.
using EventOf = std::vector<std::pair<std::size_t, std::size_t>>;

std::size_t eventAt(const EventOf& events, const Readout& readout) {
    return std::ranges::lower_bound(events, readout.fileIndex, {}, &EventOf::value_type::first)->second;
}

std::uint32_t ticksOf(double seconds) {
    return static_cast<std::uint32_t>(std::fmod(std::round(1000 * seconds / sequenceTickMs), 0x1p32));
}

/// The readout of a slot: what the sequence says of it, with the record's times and position.
Readout readoutOf(const Pairing& pairing, const Pairing::Slot& slot, const Sorting& sorting) {
    const Readout& record = pairing.records[slot.record];
    Readout readout = sorting.readouts[slot.event];
    readout.role =
        readout.role != ReadoutRole::Imaging || record.role == ReadoutRole::Calibration ? readout.role : record.role;
    readout.timeStamp = record.timeStamp;
    readout.physiologyStamps = record.physiologyStamps;
    readout.pose = record.pose;
    if (record.storedSamples() == readout.samples) {
        readout.samples = record.samples;
        readout.discardedBefore = record.discardedBefore;
        readout.discardedAfter = record.discardedAfter;
    }
    return readout;
}

/// A record's pose is that of the sequence's x and y. Where the scanner's sign turns those against the gradients, a
/// volume's z turns with them, while a slice lies where its gradient and its frequency put it.
void placePlanes(Scan& scan, const Planes& planes, const EventOf& events, bool isOpposed, Findings& findings) {
    const Pose first = scan.readouts.front().pose;
    const bool isPlaced =
        std::ranges::any_of(scan.readouts, [&](const Readout& readout) { return !readout.pose.sameAs(first); });
    const double sign = isOpposed ? -1 : 1;
    for (Readout& readout : scan.readouts) {
        Pose& pose = readout.pose;
        const Plane& plane = planes.all[planes.ofEvent[eventAt(events, readout)]];
        const auto [x, y, z] = pose.directions;
        if (!pose.isValid()) {
            readout.heightMm = static_cast<float>(1000 * dot(plane.offset, plane.axes[2]));
            continue;
        }
        const Directions frame{x, y, isOpposed ? cross(x, y) : z};
        pose.position = pose.position + (isPlaced ? 0 : 1000 * sign) * fromComponents(frame, plane.offset);
        for (std::size_t axis = 0; axis < 3; ++axis) {
            pose.directions[axis] = withoutNegativeZero((axis == 2 && !planes.isVolume ? sign : 1) *
                                                        fromComponents(frame, plane.axes[axis]));
        }
    }
    const auto usesZ = [](const Plane& plane) { return plane.offset != Point{} || plane.axes != unitDirections; };
    if (isOpposed && first.isValid() && (planes.isVolume || (!isPlaced && std::ranges::any_of(planes.all, usesZ)))) {
        findings.note(
            "geometry-unconfirmed",
            "The sequence's z is taken to be the scanner's slice direction, which no scanner's image has confirmed.",
            "Check once for your interpreter that the slices are not in reverse order.");
    }
}

/// A sequence alone is only measured, since a long one's points take longer to store than to compute.
void layPoints(Scan& scan, const Playback& playback, const Planes& planes, const EventOf& events, bool keepsPoints,
               Findings& findings) {
    Array<Point> points;
    const PointSource pointsOf = [&](const Readout& readout) {
        const std::size_t event = eventAt(events, readout);
        points.resize(readout.samples);
        playback.pointsOf(playback.events[event], points, readout.discardedBefore);
        if (!planes.isVolume) {
            const Directions& axes = planes.all[planes.ofEvent[event]].axes;
            std::ranges::for_each(points, [&](Point& k) { k = {dot(k, axes[0]), dot(k, axes[1]), 0}; });
        }
        return std::span(points);
    };
    const Point edge = inferSpace(playback.sequence, planes, pointsOf, scan, findings);
    if (keepsPoints) {
        requireMemory(static_cast<double>(scan.sampleCount()) * sizeof(Point),
                      playback.sequence.path + ": its trajectory");
        scan.trajectory.reserve(scan.sampleCount());
        for (const Readout& readout : scan.readouts) {
            std::ranges::transform(pointsOf(readout), std::back_inserter(scan.trajectory), [&](const Point& k) {
                return Point{std::clamp(k[0], -edge[0], edge[0]), std::clamp(k[1], -edge[1], edge[1]),
                             std::clamp(k[2], -edge[2], edge[2])};
            });
        }
    }
    scan.trajectoryColumns = planes.isVolume ? 3 : 2;
    scan.trajectoryUnit = nameOf(Units::CyclesPerMetre);
}

decltype(Scan::predictDeviations) deviationsOf(const std::shared_ptr<const Playback>& playback,
                                               const std::shared_ptr<const Sorting>& sorting, const EventOf& events) {
    return [playback, sorting, shared = std::make_shared<const EventOf>(events)](
               const Scan& scan, const GradientResponse& response, const Directions& firstAxes,
               const DeviationSink& sink, Observer& observer) {
        const Planes& planes = sorting->planes;
        const auto axesOf = [&](const Readout& readout) {
            return planes.all[planes.ofEvent[eventAt(*shared, readout)]].axes;
        };
        Directions onScanner{};
        std::ranges::transform(unitDirections, onScanner.begin(), [&](const Point& axis) {
            return fromComponents(firstAxes, componentsAlong(axesOf(scan.readouts.front()), axis));
        });
        DeviationTracker tracker(*playback, response, onScanner);
        for (const Readout& readout : scan.readouts) {
            observer.step("correct", readout.first, scan.sampleCount());
            Array<Deviation> found = tracker.of(playback->events[eventAt(*shared, readout)]);
            std::ranges::for_each(found,
                                  [axes = axesOf(readout)](Deviation& one) { one.k = componentsAlong(axes, one.k); });
            sink(readout.first, std::span(found).subspan(readout.discardedBefore, readout.samples));
        }
    };
}

void reportFit(const Pairing& pairing, const std::string& path, bool isConfirmed, Findings& findings) {
    if (pairing.missing > 0) {
        findings.warn("scan-incomplete",
                      text("The scan has samples for only the first {} of the {} ADC events in {}.",
                           pairing.slots.size(), pairing.slots.size() + pairing.missing, path),
                      isConfirmed ? "If the scan ran to its end, copy or export the file again."
                                  : "Unless the scan was aborted, this is not its sequence.");
    }
    if (pairing.runs > 1) {
        const std::string message =
            text("The scan has the samples of {} runs of {}, which are taken as frames.", pairing.runs, path);
        isConfirmed ? findings.note("sequence-repeated", message)
                    : findings.warn("sequence-repeated", message,
                                    "Unless the scanner repeated it, this is not the scan's sequence.");
    }
}

} // namespace

Error noSamplesIn(const std::string& path) {
    return refusal(path + ": is a Pulseq sequence, which holds no samples",
                   "Give the scan as the input, and this file with [[traj]].");
}

SequenceScan::SequenceScan(const std::string& path, Findings& findings)
    : playback_(std::make_shared<const Playback>(readSequence(path))),
      sorting_(std::make_shared<const Sorting>(sortEvents(*playback_, findings))) {}

EventSizes SequenceScan::sizes() const {
    return {likelyTotals(*sorting_),
            sorting_->readouts.empty() ? 0 : std::ranges::max(sorting_->readouts, {}, &Readout::samples).samples,
            sizesOfAxes(*playback_, *sorting_)};
}

Scan SequenceScan::layOver(Scan records, const ScanRequest& request, const std::string& hash,
                           Findings& findings) const {
    const Sequence& sequence = playback_->sequence;
    const bool isConfirmed = !hash.empty() && confirmSequence(sequence.path, hash, findings);
    const std::size_t samples = records.sampleCount();
    if (!records.hasHeader) {
        orderAsPlayed(records.readouts, *playback_, *sorting_);
    }
    const std::optional<Pairing> paired =
        playback_->events.empty() ? std::nullopt
                                  : pairRecords(records.readouts, *playback_, *sorting_, !records.hasHeader);
    if (!paired || (!hash.empty() && !isConfirmed && (paired->runs > 1 || paired->missing > 0))) {
        throw refusal(text("{} is not the sequence of this scan: it has {} with {}, and the scan has {} with {}",
                           sequence.path, counted(playback_->events.size(), "ADC event"),
                           counted(likelyTotals(*sorting_)[0], "sample"), counted(records.readouts.size(), "readout"),
                           samples),
                      "Give the file that the scanner ran with [[traj]], and the samples with their oversampling.");
    }
    const Pairing& pairing = *paired;
    reportFit(pairing, sequence.path, isConfirmed, findings);
    const bool startsRecords =
        std::ranges::count(pairing.slots, 0, &Pairing::Slot::offset) == std::ssize(pairing.slots);
    const bool isStamped = records.varies(&Readout::timeStamp);
    const std::size_t framesInRun = std::ranges::max(sorting_->readouts, {}, &Readout::repetition).repetition + 1;
    const bool isTriggered = playback_->has(Extension::Kind::Trigger);
    const double runSeconds = sequence.blocks.back().start + sequence.blocks.back().duration;
    auto acquisitions = mapped<std::vector<Acquisition>>(
        pairing.others, [&](const Readout& other) { return Acquisition{other, records.coils}; });
    EventOf events;
    for (const Pairing::Slot& slot : pairing.slots) {
        Readout readout = readoutOf(pairing, slot, *sorting_);
        readout.fileIndex = startsRecords && records.hasHeader ? pairing.records[slot.record].fileIndex : events.size();
        readout.repetition = static_cast<std::uint16_t>(readout.repetition + slot.run * framesInRun);
        if (const Event& event = playback_->events[slot.event]; !isStamped) {
            readout.timeStamp = ticksOf(event.seconds + runSeconds * static_cast<double>(slot.run));
            readout.physiologyStamps = {isTriggered ? ticksOf(event.sinceTrigger) : 0};
        }
        events.emplace_back(readout.fileIndex, slot.event);
        acquisitions.push_back({readout, records.coils});
    }
    std::ranges::sort(acquisitions, {}, [](const Acquisition& acquisition) { return acquisition.readout.fileIndex; });

    Scan scan{.name = records.name,
              .format = records.format,
              .hasHeader = true,
              .readWaveforms = records.readWaveforms,
              .study = records.study,
              .unpackingBytes = records.unpackingBytes,
              .tickMs = isStamped ? records.tickMs : sequenceTickMs};
    takeImagingReadouts(std::move(acquisitions),
                        {.trajectory = sequence.path, .selection = request.selection, .takesNoise = request.takesNoise},
                        scan, findings);
    scan.auxiliary.merge(records.auxiliary);
    scan.readoutsInFile = records.hasHeader ? records.readoutsInFile : events.size();
    scan.layout = text("{}; {} of {} in {} (Pulseq {})", records.layout, scan.readouts.size() / pairing.runs,
                       counted(playback_->events.size(), "ADC event"), sequence.path, sequence.version);
    scan.readSamples = slotReader(records.readSamples, pairing,
                                  mapped<std::vector<std::size_t>>(events, std::mem_fn(&EventOf::value_type::first)));
    if (request.takesNoise) {
        return scan;
    }
    Study::Technique& technique = scan.study.technique;
    std::tie(technique.repetitionMs, technique.flipDegrees, technique.echoMs, technique.inversionMs) =
        std::tie(sorting_->technique.repetitionMs, sorting_->technique.flipDegrees, sorting_->technique.echoMs,
                 sorting_->technique.inversionMs);
    if (playback_->has(Extension::Kind::SoftDelay)) {
        findings.note(
            "sequence-times",
            "The operator can change some of the sequence's delays. Its times are taken as the file has them.",
            "If the echo times were changed, give them with [[echo-times]].");
    }
    const bool isOpposed = scan.isFromSiemens() && (!request.plusSign || scan.format.starts_with("Siemens"));
    placePlanes(scan, sorting_->planes, events, isOpposed, findings);
    layPoints(scan, *playback_, sorting_->planes, events, records.readSamples || request.keepsPoints, findings);
    scan.encoding.segmentsAreHalves = scan.varies(&Readout::segment);
    if (records.readSamples && scan.encoding.type == nameOf(Structure::Lattice) && peaksAwayFromCentre(scan)) {
        findings.warn(
            "sequence-differs",
            text("The signal is strongest in lines that {} puts far from the centre of k-space.", sequence.path),
            "Give the sequence of this scan, and its readouts in the order of their acquisition, not sorted by line.");
    }
    scan.predictDeviations = deviationsOf(playback_, sorting_, events);
    return scan;
}

Scan SequenceScan::alone(const ScanRequest& request, Findings& findings) const {
    const std::string& path = playback_->sequence.path;
    if (!request.onlyToDescribe) {
        throw noSamplesIn(path);
    }
    Scan records{.name = path,
                 .format = "Pulseq",
                 .layout = counted(playback_->sequence.blocks.size(), "block"),
                 .hasHeader = true,
                 .readoutsInFile = sorting_->readouts.size()};
    for (const Readout& event : sorting_->readouts) {
        records.readouts.push_back({.fileIndex = records.readouts.size(), .samples = event.samples});
    }
    Scan scan = records;
    if (std::ranges::count(sorting_->readouts, ReadoutRole::Imaging, &Readout::role) == 0) {
        scan.readouts.clear();
        findings.note("no-trajectory",
                      text("The sequence has no ADC event for an image; it has {} in all.", sorting_->readouts.size()));
    } else {
        scan = layOver(std::move(records), request, "", findings);
    }
    scan.coils = 0;
    scan.readSamples = [path](const Scan& /*part*/, std::span<Complex> /*out*/, Observer& /*observer*/) {
        throw noSamplesIn(path);
    };
    return scan;
}

} // namespace pulseq

const FileFormat pulseqFormat{
    .label = "Pulseq",
    .endings = "",
    .recognises = [](const ArrayName& name) { return pulseq::isSequence(name.path); },
    .openRecords =
        [](const ArrayName& name, const ScanRequest& request, Findings& findings, Observer& /*observer*/) {
            return pulseq::SequenceScan(name.path, findings).alone(request, findings);
        }};

} // namespace volute
