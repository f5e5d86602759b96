#include "tests/fuzz/targets.hpp"

#include "core/data/timing.hpp"
#include "core/io/arrays/array_file.hpp"
#include "core/io/arrays/cfl.hpp"
#include "core/io/hdf5/hdf5_writer.hpp"
#include "core/io/open_scan.hpp"
#include "core/io/raw/ismrmrd/ismrmrd_record.hpp"
#include "core/io/raw/pulseq/playback.hpp"
#include "core/recipe/recipe_file.hpp"

#include <filesystem>
#include <fstream>

namespace volute::test {
namespace {

/// Larger claims are within Volute's limits, and only slow the fuzzer.
constexpr double mostValues = 1 << 20;

std::string written(const std::string& path, std::string_view bytes) {
    std::ofstream(path, std::ios::binary).write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    return path;
}

/// Each file but the last ends at a zero byte.
void writeFiles(const std::vector<std::string>& paths, std::string_view bytes) {
    for (const std::string& path : paths) {
        const std::string_view contents = bytes.substr(0, &path == &paths.back() ? bytes.size() : bytes.find('\0'));
        written(path, contents);
        bytes.remove_prefix(std::min(bytes.size(), contents.size() + 1));
    }
}

void readSequenceAlone(const std::string& path) {
    const pulseq::Playback playback(pulseq::readSequence(path));
    double samples = 0;
    std::ranges::for_each(playback.events, [&](const pulseq::Event& event) {
        samples += static_cast<double>(playback.adcOf(event).samples);
    });
    if (samples < mostValues) {
        Findings findings;
        Observer observer;
        static_cast<void>(openScan({.input = path, .onlyToDescribe = true}, findings, observer));
    }
}

void readArrays(const std::string& path) {
    for (const StoredArray& array : openArrays(ArrayName(path))) {
        if (array.count() > mostValues) {
            return;
        }
        const StoredValues values = array.load();
        if (static_cast<double>(values.count) != array.count()) {
            throw std::logic_error("an array's values do not fill its shape");
        }
        static_cast<void>(values.at(values.count - 1));
    }
}

void readScan(const std::string& path, const std::string& trajectory) {
    Findings findings;
    Observer observer;
    const Scan scan = openScan({path, trajectory}, findings, observer);
    if (scan.trajectory.size() != scan.sampleCount()) {
        throw std::logic_error("a scan's trajectory does not cover its samples");
    }
    Array<Complex> samples(scan.coils * scan.sampleCount());
    scan.readSamples(scan, samples, observer);
    if (scan.readouts.size() <= 16) {
        Binning binning = binByCounters(scan, findings);
        timeFrames(scan, {}, binning, findings);
    }
}

/// The three parameter files, and values that serve as the samples and perhaps as the trajectory.
void readBruker(const std::string& folder, std::string_view bytes) {
    std::filesystem::remove_all(folder);
    std::filesystem::create_directory(folder);
    const std::string data = folder + (bytes.find("ACQ_jobs") == std::string_view::npos ? "/fid" : "/rawdata.job0");
    writeFiles({folder + "/acqp", folder + "/method", folder + "/visu_pars", data}, bytes);
    if (bytes.find("NPro") != std::string_view::npos) {
        std::filesystem::copy_file(data, folder + "/traj");
    }
    readScan(folder, "");
}

/// The file is its own heap, and begins with the place to read.
void readHeap(const std::string& path, std::string_view bytes) {
    hdf5::HeapPlace place{};
    std::memcpy(&place, bytes.data(), std::min(bytes.size(), sizeof place));
    hdf5::Heap heap(path);
    if (heap.read(place).size() != place.count) {
        throw std::logic_error("a heap gives another number of values than was asked for");
    }
}

/// A sound HDF5 file from an XML header, a zero byte, and records. Each is ISMRMRD's header and two bytes, which
/// count the floats of its trajectory and of its samples.
Array<std::byte> ismrmrdFrom(std::string_view bytes) {
    const std::string xml(bytes.substr(0, bytes.find('\0')));
    bytes.remove_prefix(std::min(bytes.size(), xml.size() + 1));
    std::vector<float> values(256, 0.25F);
    std::vector<IsmrmrdRecord> records;
    constexpr std::size_t headBytes = sizeof(IsmrmrdRecord::head);
    for (; bytes.size() >= headBytes + 2; bytes.remove_prefix(headBytes + 2)) {
        IsmrmrdRecord& record = records.emplace_back();
        std::memcpy(&record.head, bytes.data(), headBytes);
        record.traj = {static_cast<unsigned char>(bytes[headBytes]), values.data()};
        record.data = {static_cast<unsigned char>(bytes[headBytes + 1]), values.data()};
    }
    hdf5::MemoryFile memory;
    memory.addTexts("dataset/xml", xml, 1);
    memory.addArray("dataset/data", ismrmrdRecordType(RecordParts::All), {records.size()}, records.data());
    return memory.bytes();
}

void readRecipe(const std::string& path) {
    const std::string saved = recipeText(path, loadRecipe(path));
    try {
        const Recipe recipe = loadRecipe(written(path, saved));
        if (embeddedRecipe(loadRecipe(written(path, recipeText(path, recipe)))) == embeddedRecipe(recipe)) {
            return;
        }
    } catch (const Error& error) {
        throw std::logic_error(std::string("a saved recipe is refused: ") + error.what());
    }
    throw std::logic_error("a saved recipe comes back changed");
}

} // namespace

std::string parseAs(std::string_view target, std::string_view bytes, const std::string& folder) {
    const std::string path = folder + "/input";
    const std::map<std::string_view, const FileFormat*> formats{
        {"npy", &npyFormat},       {"npz", &npzFormat},          {"text", &textFormat}, {"twix", &twixFormat},
        {"pulseq", &pulseqFormat}, {"stream", &mrdStreamFormat}, {"mrd2", &mrd2Format}};
    try {
        // Finding out what else it is takes a process, and with it most of the fuzzer's time.
        if (formats.contains(target) && !formats.at(target)->recognises(ArrayName(written(path, bytes)))) {
            return "not of this format";
        }
        if (target == "recipe") {
            readRecipe(written(path, bytes));
        } else if (target == "cfl") {

            writeFiles({path + ".hdr", path + ".cfl"}, bytes);
            readArrays(path + ".cfl");
            readScan(path + ".cfl", "cartesian");
        } else if (target == "pulseq") {
            readSequenceAlone(path);
        } else if (target == "bruker") {
            readBruker(folder + "/scan", bytes);
        } else if (target == "philips") {
            writeFiles({path + ".list", path + ".sin", path + ".data"}, bytes);
            if (!philipsFormat.recognises(ArrayName(path + ".list"))) {
                return "not of this format";
            }
            readScan(path + ".list", bytes.size() % 2 == 0 ? "" : "golden");
        } else if (target == "stream" || target == "mrd2") {
            readScan(path, "");
        } else if (target == "heap") {
            readHeap(written(path, bytes), bytes);
        } else if (target == "records") {
            const Array<std::byte> file = ismrmrdFrom(bytes);
            readScan(written(path, {reinterpret_cast<const char*>(file.data()), file.size()}),
                     bytes.size() % 2 == 0 ? "" : "golden");
        } else if (target == "twix") {
            readScan(written(path, bytes), bytes.size() % 2 == 0 ? "" : "golden");
        } else {
            readArrays(written(path, bytes));
            readScan(path, target == "npy" ? "radial" : "");
        }
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::Refused || error.remedy().text.empty()) {
            throw;
        }
        return error.what();
    }
    return {};
}

} // namespace volute::test
