#include "core/io/raw/bruker/storage.hpp"

#include "core/base/footprint.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"

#include <filesystem>

namespace volute::bruker {
namespace {

NumberType wordTypeOf(const Parameters& acqp, bool isJob) {
    using enum NumberType::Kind;
    const std::map<std::string, NumberType> types{{"GO_32BIT_SGN_INT", {Signed, 4}},
                                                  {"GO_16BIT_SGN_INT", {Signed, 2}},
                                                  {"GO_32BIT_FLOAT", {Float, 4}},
                                                  {"_32_BIT", {Signed, 4}},
                                                  {"_16_BIT", {Signed, 2}}};
    const bool hasOwnFormat = acqp.has("GO_raw_data_format") && !(isJob && acqp.has("ACQ_word_size"));
    const std::string name = acqp.word(hasOwnFormat ? "GO_raw_data_format" : "ACQ_word_size");
    if (!types.contains(name)) {
        throw acqp.wrong(text("its format of samples, '{}', is not one that Volute reads", name));
    }
    return types.at(name);
}

/// The first job has the image's samples. ParaVision 360 has a ninth field, its name.
void readJob(const Parameters& acqp, Storage& storage) {
    const std::vector<std::string> fields = acqp.words("ACQ_jobs");
    const bool hasNames = fields.size() >= 9 && !parseReal(fields[8]);
    const auto countAt = [&](std::size_t index) {
        return index < fields.size() ? parseCount(fields[index]).value_or(0) : 0;
    };
    storage.samples = countAt(0) / 2;
    storage.scans = countAt(hasNames ? 6 : 7);
    if (storage.samples == 0 || storage.scans == 0) {
        throw acqp.wrong("its ACQ_jobs describes no samples for rawdata.job0");
    }
    const double hertz = parseReal(fields[5]).value_or(0);
    storage.dwellMicroseconds = hertz > 0 ? 1e6 / hertz : 0;
}

} // namespace

Storage::Storage(std::string dataPath, const Protocol& protocol) : path(std::move(dataPath)) {
    const Parameters& acqp = protocol.acqp;
    const bool isJob = std::filesystem::path(path).stem() == "rawdata";
    type = wordTypeOf(acqp, isJob);
    isBigEndian = acqp.word("BYTORDA") == "big";
    channels = protocol.method.count("PVM_EncNReceivers", 1);
    const InputFile file(path);
    if (isJob) {
        readJob(acqp, *this);
        const auto selected =
            static_cast<std::size_t>(std::ranges::count(acqp.words("ACQ_ReceiverSelectPerChan"), "Yes"));
        const bool methodFits = bytesOf(2 * type.bytes, samples, scans, channels) == static_cast<double>(file.size());
        channels = selected > 0 && !methodFits ? selected : channels;
    } else {
        const double planned =
            bytesOf(acqp.count("NI"), acqp.count("NR", 1), acqp.count("ACQ_size", 1, 1), acqp.count("ACQ_size", 1, 2));
        limits::require(planned, limits::readouts, path, "readouts");
        samples = std::max<std::size_t>(1, acqp.count("ACQ_size") / 2);
        scans = static_cast<std::size_t>(planned);
        const double hertz = acqp.number("SW_h", 0);
        dwellMicroseconds = hertz > 0 ? 1e6 / hertz : 0;
    }
    limits::requireScanSize(bytesOf(samples, scans), static_cast<double>(scans), static_cast<double>(channels), path);
    constexpr std::size_t blockBytes = 1024;
    scanBytes = 2 * type.bytes * samples * channels;
    if (!isJob && acqp.word("GO_block_size") == "Standard_KBlock_Format") {
        scanBytes = divideUp(scanBytes, blockBytes) * blockBytes;
    }
    scansInFile = file.size() / scanBytes;
    // A scan that was stopped ends after a whole readout.
    const bool hasStopped = scansInFile < scans && scansInFile > 0 && file.size() % scanBytes == 0;
    if (file.size() != scans * scanBytes && !hasStopped) {
        throw file.damaged(text("it has {} bytes, and its parameters describe {}: {} of {} in {}", file.size(),
                                scans * scanBytes, counted(scans, "readout"), counted(samples, "sample"),
                                counted(channels, "channel")));
    }
}

void Storage::read(const Scan& scan, std::span<Complex> out, Observer& observer) const {
    const InputFile file(path);
    StoredValues values{Array<std::byte>(2 * type.bytes * samples * channels), type, StoredValues::Parts::Interleaved,
                        samples * channels};
    for (const Readout& readout : scan.readouts) {
        observer.step("read", readout.first, scan.sampleCount());
        file.read(readout.fileIndex * scanBytes, values.bytes);
        if (isBigEndian) {
            values.swapBytes();
        }
        for (std::size_t channel = 0; channel < channels; ++channel) {
            for (std::size_t i = 0; i < readout.samples; ++i) {
                out[channel * scan.sampleCount() + readout.first + i] =
                    values.singleAt(channel * samples + readout.discardedBefore + i);
            }
        }
    }
}

} // namespace volute::bruker
