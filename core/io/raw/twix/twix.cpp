#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/formats.hpp"
#include "core/io/raw/acquisitions.hpp"
#include "core/io/raw/twix/twix_protocol.hpp"

#include <utility>

namespace volute {
namespace {

/// Where a readout's header has its fields. VB repeats the whole header before each channel.
struct Layout {
    const char* name;
    std::size_t headerBytes;
    std::size_t leadBytes;        ///< before the first channel
    std::size_t channelLeadBytes; ///< before each channel's samples
    std::size_t flags;            ///< 64 bits, followed by the sizes and counters below
    std::size_t slice;            ///< 3 floats of position, and a quaternion
};

constexpr Layout vb{"Siemens twix VB", 128, 0, 128, 20, 96};
constexpr Layout vd{"Siemens twix VD, VE or XA", 192, 192, 32, 40, 100};

constexpr std::size_t mostMeasurements = 64;
constexpr std::size_t entryBytes = 152;

/// The 16-bit words after the flags.
enum Word : std::uint8_t {
    Samples = 0,
    Channels = 1,
    Line = 2,
    Average = 3,
    Slice = 4,
    Partition = 5,
    Echo = 6,
    Phase = 7,
    Repetition = 8,
    Set = 9,
    Segment = 10,
    FirstFree = 11,
    CutBefore = 16,
    CutAfter = 17,
    CentreSample = 18,
    CentreLine = 24,
    CentrePartition = 25
};
constexpr std::size_t freeCounters = 5;

enum Flag : std::uint8_t { End = 0, Sync = 5, CalibrationOnly = 22, CalibrationAndImaging = 23, Reflected = 24 };

class Header {
public:
    Header(const InputFile& file, std::size_t offset, const Layout& layout) : layout_(layout) {
        file.read(offset, std::span(bytes_).first(layout.headerBytes));
    }

    [[nodiscard]] bool has(unsigned flag) const { return ((at<std::uint64_t>(layout_.flags) >> flag) & 1U) != 0; }
    [[nodiscard]] std::uint16_t word(std::size_t index) const {
        return at<std::uint16_t>(layout_.flags + 8 + 2 * index);
    }

    /// Only a sync packet's stated length is used: some sequences pack several readouts under one.
    [[nodiscard]] std::size_t recordBytes() const {
        return has(Sync)
                   ? at<std::uint32_t>(0) & 0x1ffffffU
                   : layout_.leadBytes + word(Channels) * (layout_.channelLeadBytes + word(Samples) * sizeof(Complex));
    }

    /// The quaternion is (w, x, y, z), and its matrix has the columns phase, read and slice. The scanner records
    /// exp(+i k·r), so every encoded axis of the image runs against its gradient's direction.
    [[nodiscard]] Pose pose(bool isVolume) const {
        const auto real = [&](std::size_t index) { return double{at<float>(layout_.slice + 4 * index)}; };
        const auto [w, x, y, z] = std::array{real(3), real(4), real(5), real(6)};
        const Point phase{w * w + x * x - y * y - z * z, 2 * (x * y + w * z), 2 * (x * z - w * y)};
        const Point read{2 * (x * y - w * z), w * w - x * x + y * y - z * z, 2 * (y * z + w * x)};
        const Point slice{2 * (x * z + w * y), 2 * (y * z - w * x), w * w - x * x - y * y + z * z};
        return {{real(0), real(1), real(2)}, {-read, -phase, withoutNegativeZero((isVolume ? -1 : 1) * slice)}};
    }

    [[nodiscard]] ReadoutRole role(bool embeddedCalibration) const {
        using enum ReadoutRole;
        for (const auto& [flag, role] : {std::pair(25U, Noise),
                                         {1, Feedback},
                                         {2, Feedback},
                                         {14, PhaseStabilisation},
                                         {15, PhaseStabilisation},
                                         {21, PhaseCorrection},
                                         {39, PhaseCorrection},
                                         {38, MultiSliceReference},
                                         {51, Dummy}}) {
            if (has(flag)) {
                return role;
            }
        }
        return has(CalibrationOnly) && !has(CalibrationAndImaging) && !embeddedCalibration ? Calibration : Imaging;
    }
    [[nodiscard]] std::uint32_t timeStamp() const { return at<std::uint32_t>(12); }
    [[nodiscard]] std::uint32_t physiologyStamp() const { return at<std::uint32_t>(16); }

private:
    template <class T> [[nodiscard]] T at(std::size_t offset) const {
        T value{};
        std::memcpy(&value, &bytes_[offset], sizeof value);
        return value;
    }

    const Layout& layout_;
    std::array<std::byte, vd.headerBytes> bytes_{};
};

bool hasMeasurementTable(const InputFile& file) {
    return file.size() >= 8 + entryBytes && file.valueAt<std::uint32_t>(0) == 0 &&
           file.valueAt<std::uint32_t>(4) >= 1 && file.valueAt<std::uint32_t>(4) <= mostMeasurements &&
           file.valueAt<std::uint64_t>(16) >= 8 + entryBytes;
}

struct Measurement {
    const Layout* layout = &vb;
    std::size_t begin = 0;
    std::size_t end = 0;
    std::size_t index = 0;
    std::size_t count = 1;
};

Measurement findMeasurement(const InputFile& file, const std::string& name) {
    Measurement found{.end = file.size()};
    if (hasMeasurementTable(file)) {
        found.layout = &vd;
        found.count = file.valueAt<std::uint32_t>(4);
    }
    found.index = name.empty() ? found.count - 1 : parseCount(name).value_or(found.count);
    if (found.index >= found.count) {
        throw refusal(text("has {}, and '{}' is not one of them", counted(found.count, "measurement"), name),
                      "Name one as FILE:NUMBER, counting from 0.");
    }
    if (found.layout == &vd) {
        const std::size_t entry = 8 + found.index * entryBytes;
        found.begin = file.valueAt<std::uint64_t>(entry + 8);
        const auto length = file.valueAt<std::uint64_t>(entry + 16);
        file.requireSize(static_cast<double>(found.begin) + static_cast<double>(length));
        found.end = length == 0 ? file.size() : found.begin + length;
    }
    return found;
}

std::string protocolOf(const InputFile& file, const Measurement& measurement) {
    const std::size_t bytes = file.valueAt<std::uint32_t>(measurement.begin);
    limits::require(static_cast<double>(bytes), limits::scanHeaderBytes, file.path(), "bytes of header");
    file.requireSize(static_cast<double>(measurement.begin + bytes));
    return file.readText(measurement.begin, bytes);
}

Acquisition toAcquisition(const Header& header, std::size_t index, const TwixProtocol& protocol) {
    Acquisition acquisition{{.fileIndex = index,
                             .slice = header.word(Slice),
                             .echo = header.word(Echo),
                             .phase = header.word(Phase),
                             .repetition = header.word(Repetition),
                             .set = header.word(Set),
                             .segment = header.word(Segment),
                             .average = header.word(Average),
                             .line = header.word(Line),
                             .partition = header.word(Partition),
                             .centreSample = header.word(CentreSample),
                             .reversed = header.has(Reflected),
                             .role = header.role(protocol.embeddedCalibration),
                             .timeStamp = header.timeStamp(),
                             .physiologyStamps = {header.physiologyStamp()},
                             .dwellMicroseconds = protocol.dwellMicroseconds,
                             .pose = header.pose(protocol.isVolume)},
                            header.word(Channels)};
    acquisition.setSamples(header.word(Samples), header.word(CutBefore), header.word(CutAfter));
    for (std::size_t counter = 0; counter < freeCounters; ++counter) {
        acquisition.readout.user[counter] = header.word(FirstFree + counter);
    }
    return acquisition;
}

struct Records {
    std::vector<Acquisition> acquisitions;
    std::vector<std::size_t> offsets;
    bool ended = false;
};

/// The scanner fills a measurement up with a few zeros. Many more are a copy that was never finished.
bool isPadding(const InputFile& file, std::size_t begin, std::size_t end) {
    constexpr std::size_t mostBytes = 4096;
    return end - begin <= mostBytes && file.readText(begin, end - begin).find_first_not_of('\0') == std::string::npos;
}

Records listRecords(const InputFile& file, const Measurement& measurement, std::size_t offset,
                    const TwixProtocol& protocol, Observer& observer) {
    Records records;
    while (true) {
        observer.step("read", offset, file.size());
        const auto cutOff = [&] {
            return file.damaged(text("the twix file is truncated: it stops in the middle of a record, after {}",
                                     counted(records.offsets.size(), "readout")));
        };
        if (offset + measurement.layout->headerBytes > measurement.end) {
            if (records.offsets.empty() || !isPadding(file, offset, measurement.end)) {
                throw cutOff();
            }
            return records;
        }
        const Header header(file, offset, *measurement.layout);
        records.ended = header.has(End);
        if (records.ended) {
            return records;
        }
        if (header.recordBytes() < measurement.layout->headerBytes ||
            (!header.has(Sync) && header.word(Channels) == 0)) {
            if (!records.offsets.empty() && isPadding(file, offset, measurement.end)) {
                return records;
            }
            throw file.damaged(text("the twix file is damaged: the record at byte {} has no length", offset));
        }
        if (offset + header.recordBytes() > measurement.end) {
            throw cutOff();
        }
        if (!header.has(Sync)) {
            limits::require(static_cast<double>(records.offsets.size() + 1), limits::readouts, file.path(),
                            "readouts or more");
            records.acquisitions.push_back(toAcquisition(header, records.offsets.size(), protocol));
            records.offsets.push_back(offset);
        }
        offset += header.recordBytes();
    }
}

/// The channels' numbers, which say whether two records of the VD layout come from the same coils.
std::vector<std::uint16_t> channelsAt(const InputFile& file, std::size_t offset) {
    constexpr std::size_t numberPlace = 24;
    const Header header(file, offset, vd);
    std::vector<std::uint16_t> numbers(header.word(Channels));
    for (std::size_t channel = 0; channel < numbers.size(); ++channel) {
        numbers[channel] = file.valueAt<std::uint16_t>(
            offset + vd.leadBytes + channel * (vd.channelLeadBytes + header.word(Samples) * sizeof(Complex)) +
            numberPlace);
    }
    return numbers;
}

/// From VD on, the noise scan is part of the adjustment before the scan. Its readouts count on after the scan's.
void addEarlierNoise(const InputFile& file, const Measurement& own, std::vector<std::size_t>& offsets, Scan& scan,
                     Findings& findings, Observer& observer) {
    const bool listsNoise = std::ranges::count(scan.readouts, ReadoutRole::Noise, &Readout::role) > 0;
    for (std::size_t index = own.index; index-- > 0 && !listsNoise && !scan.auxiliary.contains(ReadoutRole::Noise);) {
        try {
            const Measurement earlier = findMeasurement(file, toText(index));
            const Records records =
                listRecords(file, earlier, earlier.begin + file.valueAt<std::uint32_t>(earlier.begin), {}, observer);
            std::vector<Acquisition> noise = records.acquisitions;
            std::erase_if(noise, [](const Acquisition& record) {
                return record.readout.role != ReadoutRole::Noise || record.readout.samples == 0;
            });
            if (noise.empty()) {
                continue;
            }
            const auto channels = channelsAt(file, offsets[scan.readouts.front().fileIndex]);
            std::erase_if(noise, [&](const Acquisition& record) {
                return channelsAt(file, records.offsets[record.readout.fileIndex]) != channels;
            });
            for (Acquisition& record : noise) {
                offsets.push_back(records.offsets[std::exchange(record.readout.fileIndex, offsets.size())]);
            }
            addAuxiliary(noise, scan);
            findings.note("earlier-noise",
                          text("The noise scan in measurement {} {}.", index,
                               noise.empty() ? "has other coils, and is not used" : "serves this scan"));
        } catch (const Error& error) {
            findings.note("earlier-noise", text("Measurement {} may have a noise scan, but {}.", index, error.what()));
        }
    }
}

void readSamples(const InputFile& file, const Layout& layout, const std::vector<std::size_t>& offsets, const Scan& scan,
                 std::span<Complex> out, Observer& observer) {
    std::vector<std::byte> record;
    for (const Readout& readout : scan.readouts) {
        observer.step("read", readout.first, scan.sampleCount());
        const std::size_t channelBytes = layout.channelLeadBytes + readout.storedSamples() * sizeof(Complex);
        record.resize(scan.coils * channelBytes);
        file.read(offsets[readout.fileIndex] + layout.leadBytes, record);
        for (std::size_t coil = 0; coil < scan.coils; ++coil) {
            const std::size_t start =
                coil * channelBytes + layout.channelLeadBytes + readout.discardedBefore * sizeof(Complex);
            std::copy_n(record.data() + start, readout.samples * sizeof(Complex),
                        std::as_writable_bytes(out.subspan(coil * scan.sampleCount() + readout.first)).data());
        }
    }
}

/// Twix has no signature, so this goes by whether its first lengths lead to something plausible.
bool looksLikeTwix(const InputFile& file) {
    if (hasMeasurementTable(file) || file.readText(8, 7) == std::string_view("Config\0", 7)) {
        return true;
    }
    const std::size_t first = file.size() >= vb.headerBytes ? file.valueAt<std::uint32_t>(0) : 0;
    if (first < 4 || first > limits::scanHeaderBytes || first + vb.headerBytes > file.size()) {
        return false;
    }
    const Header header(file, first, vb);
    return header.word(Samples) > 0 && header.word(Channels) > 0 && header.word(Channels) <= limits::coils &&
           first + header.recordBytes() <= file.size();
}

/// Reads the protocol and the imaging readouts' headers of a Siemens VB, VD, VE or XA file. `measurement` counts
/// from 0; an empty one means the last, since those before it are adjustments.
Scan openTwix(const ArrayName& input, const ScanRequest& request, Findings& findings, Observer& observer) {
    const auto& [path, measurementName] = input;
    const InputFile file(path);
    const Measurement measurement = findMeasurement(file, measurementName);
    const Layout& layout = *measurement.layout;
    const std::string header = protocolOf(file, measurement);
    if (measurement.count > 1 && measurementName.empty()) {
        findings.note("other-measurements", text("The last of the file's {} measurements is read.", measurement.count),
                      "The others are usually adjustments. Name one as FILE:NUMBER, counting from 0.",
                      measurement.count - 1);
    }
    const bool mayBeCartesian = request.trajectory.empty() || request.generator() == Generator::Cartesian;
    const TwixProtocol protocol = parseTwixProtocol(header, mayBeCartesian, request.takesAllRecords, findings);

    Records records = listRecords(file, measurement, measurement.begin + header.size(), protocol, observer);
    Scan scan{
        .name = path,
        .format = layout.name,
        .encoded = protocol.encoded,
        .intended = protocol.intended,
        .encoding = {.type = protocol.trajectoryType, .ramps = protocol.ramps, .echoSpacingMs = protocol.echoSpacingMs},
        .study = protocol.study};
    takeImagingReadouts(std::move(records.acquisitions), request, scan, findings);
    scan.layout = text("{} in measurement {}", counted(scan.readoutsInFile, "record"), measurement.index);
    const auto selected = std::ranges::find_if(
        scan.readouts, [&](const Readout& readout) { return request.selection.contains(readout.fileIndex); });
    const Header first(file, records.offsets[selected == scan.readouts.end() ? 0 : selected->fileIndex], layout);
    scan.encoding.centreLine = first.word(CentreLine);
    scan.encoding.centrePartition = first.word(CentrePartition);
    if (request.plusSign) {
        findings.note("siemens-sign", text("The geometry of twix already allows for the scanner's sign, so [[sign "
                                           "plus]] turns the anatomy by 180°."));
    }
    if (!records.ended) {
        findings.warn("scan-incomplete",
                      text("The scan stops after {}, without the mark that ends one: it was aborted, or its copy is "
                           "incomplete.",
                           counted(scan.readoutsInFile, "readout")),
                      "If it ran to its end, copy or export the file again.");
    }
    addEarlierNoise(file, measurement, records.offsets, scan, findings, observer);
    scan.readSamples = [path = path, &layout, offsets = std::move(records.offsets)](
                           const Scan& self, std::span<Complex> out, Observer& watcher) {
        readSamples(InputFile(path), layout, offsets, self, out, watcher);
    };
    return scan;
}

} // namespace

const FileFormat twixFormat{.label = "twix",
                            .endings = "dat",
                            .recognises = [](const ArrayName& name) { return looksLikeTwix(InputFile(name.path)); },
                            .openRecords = openTwix,
                            .sequenceHash =
                                [](const ArrayName& name) {
                                    const InputFile file(name.path);
                                    return pulseqHashIn(protocolOf(file, findMeasurement(file, name.name)));
                                }};

} // namespace volute
