#include "core/base/text.hpp"
#include "core/bundle/bundle.hpp"
#include "core/bundle/bundle_layout.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"
#include "core/recipe/option.hpp"

namespace volute {
namespace {

using namespace bundle;
using hdf5::Handle;

class BundleFile {
public:
    explicit BundleFile(const std::string& path) : input_(path), file_(open(path)) {}

    [[nodiscard]] bool has(const char* name) const { return hdf5::openDataset(file_, name).isValid(); }

    [[nodiscard]] std::size_t count(const char* name) const {
        const hssize_t values = H5Sget_simple_extent_npoints(Handle(H5Dget_space(hdf5::openDataset(file_, name))));
        require(values >= 0, name);
        limits::requireExpansion(static_cast<double>(values), input_.size(), input_.path());
        return static_cast<std::size_t>(values);
    }

    /// Each value is `parts` numbers of this type.
    template <class Value> [[nodiscard]] Array<Value> read(const char* name, hid_t type, std::size_t parts = 1) const {
        const hsize_t numbers = count(name);
        require(numbers % parts == 0, name);
        requireMemory(static_cast<double>(numbers) * sizeof(double), input_.path() + ": reading it");
        Array<Value> values(numbers / parts);
        require(numbers == 0 ||
                    H5Dread(hdf5::openDataset(file_, name), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) >= 0,
                name);
        return values;
    }

    [[nodiscard]] std::string textOf(const char* name) const {
        const Handle dataset = hdf5::openDataset(file_, name);
        const Handle type(H5Dget_type(dataset));
        require(count(name) == 1 && H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0 &&
                    H5Tget_size(type) <= limits::textHeaderBytes,
                name);
        std::string contents(H5Tget_size(type), 0);
        require(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, contents.data()) >= 0, name);
        return contents.substr(0, contents.find('\0'));
    }

    [[nodiscard]] std::vector<Readout> readouts(const char* name) const {
        std::vector<Readout> list;
        for (const auto& row : read<std::array<double, readoutColumns>>(name, H5T_NATIVE_DOUBLE, readoutColumns)) {
            Readout readout{.first = list.empty() ? 0 : list.back().first + list.back().samples};
            const double* next = row.data();
            forEachColumn(readout, [&]<class Field>(Field& field) {
                require(std::is_floating_point_v<Field> || (*next >= 0 && *next < 0x1p53), name);
                field = static_cast<Field>(*next++);
            });
            require(readout.samples > 0 && readout.first + readout.samples <= limits::samples &&
                        (list.empty() || readout.fileIndex > list.back().fileIndex),
                    name);
            list.push_back(readout);
        }
        return list;
    }

    /// Fills [coil][sample] for `part`, whose readouts are among `stored`.
    void readSamples(const char* name, const std::vector<Readout>& stored, const Scan& part,
                     std::span<Complex> out) const {
        const Handle dataset = hdf5::openDataset(file_, name);
        const std::size_t total = stored.back().first + stored.back().samples;
        require(count(name) == part.coils * total, name);
        const auto startOf = [&](const Readout& readout) {
            const Readout& whole = *std::ranges::lower_bound(stored, readout.fileIndex, {}, &Readout::fileIndex);
            return whole.first + readout.discardedBefore - whole.discardedBefore;
        };
        for (auto next = part.readouts.begin(); next != part.readouts.end();) {
            const Readout& first = *next;
            std::size_t length = 0;
            for (; next != part.readouts.end() && startOf(*next) == startOf(first) + length; ++next) {
                length += next->samples;
            }
            require(H5Dread(dataset, complexType(H5T_NATIVE_FLOAT),
                            columnsOf(part.coils, part.sampleCount(), first.first, length),
                            columnsOf(part.coils, total, startOf(first), length), H5P_DEFAULT, out.data()) >= 0,
                    name);
        }
    }

    void require(bool sound, const char* name) const {
        if (!sound) {
            throw input_.damaged(text("the bundle is damaged: '{}' is missing or wrong", name));
        }
    }

private:
    static Handle open(const std::string& path) {
        Handle file = hdf5::isHdf5(path) ? hdf5::openReadOnly(path) : Handle(H5I_INVALID_HID);
        if (!hdf5::openDataset(file, "format").isValid()) {
            throw refusal(path + ": is not a failure bundle", "Make one with `volute recon --capture FILE`.");
        }
        return file;
    }

    hdf5::Session session_;
    InputFile input_;
    Handle file_;
};

StatedSpace spaceFrom(const double* values) {
    const Point fov{values[3], values[4], values[5]};
    const bool hasFov = isFinite(fov) && fov[0] > 0 && fov[1] > 0 && fov[2] >= 0;
    return {limits::matrixFrom({values[0], values[1], values[2]}), hasFov ? std::optional(fov) : std::nullopt};
}

/// Those that only some scans have.
void readOptionalParts(const BundleFile& file, Scan& scan) {
    if (const char* name = "scan/dephasing"; file.has(name)) {
        const Array<float> seconds = file.read<float>(name, H5T_NATIVE_FLOAT);
        for (std::size_t index = 0; index < scan.readouts.size(); ++index) {
            file.require(index < seconds.size() && std::isfinite(seconds[index]), name);
            scan.readouts[index].dephasingSeconds = seconds[index];
        }
    }
    if (const char* name = "scan/times"; file.has(name)) {
        const auto rows = file.read<std::array<double, timeColumns>>(name, H5T_NATIVE_DOUBLE, timeColumns);
        const Array<double> tick = file.read<double>("scan/tick", H5T_NATIVE_DOUBLE);
        file.require(rows.size() == scan.readouts.size() && tick.size() == 1 && tick[0] >= 0 && tick[0] < 1e6, name);
        for (std::size_t index = 0; index < rows.size(); ++index) {
            const double* next = rows[index].data();
            forEachTime(scan.readouts[index], [&]<class Field>(Field& field) {
                file.require(*next >= 0 && *next <= (sizeof(Field) == 2 ? UINT16_MAX : UINT32_MAX), name);
                field = static_cast<Field>(*next++);
            });
            scan.readouts[index].timeStamp *= tick[0] > 0 ? 1 : 0;
        }
        scan.hasHeader = true;
        scan.tickMs = tick[0];
    }
    if (const char* name = "scan/oversampling"; file.has(name)) {
        const Array<Point> factors = file.read<Point>(name, H5T_NATIVE_DOUBLE, 3);
        file.require(factors.size() == 1 && isFinite(factors[0]) && std::ranges::min(factors[0]) > 0, name);
        scan.encoding.oversampling = factors[0];
    }
}

Bundle openBundle(const std::string& path) {
    const BundleFile file(path);
    file.require(file.textOf("format") == formatName, "format");
    if (const Array<int> stated = file.read<int>("format_version", H5T_NATIVE_INT);
        stated != Array<int>{bundleFormatVersion}) {
        throw refusal(text("{}: its format_version is {}, and this Volute reads up to {}", path, join(stated, ", "),
                           bundleFormatVersion),
                      "Use the Volute that wrote it, or a later one.");
    }
    const Array<double> header = file.read<double>("scan/header", H5T_NATIVE_DOUBLE);
    file.require(header.size() == HeaderValues && header[Coils] >= 1 && header[Coils] <= limits::coils &&
                     (header[TrajectoryColumns] == 2 || header[TrajectoryColumns] == 3) &&
                     header[CentrePartition] >= 0 && header[CentrePartition] < limits::readouts,
                 "scan/header");
    Scan scan{.name = path,
              .format = "failure bundle",
              .layout = "the scan as the captured job read it",
              .coils = static_cast<std::size_t>(header[Coils]),
              .readouts = file.readouts("scan/readouts"),
              .auxiliary = {{ReadoutRole::Noise, file.readouts("scan/noise_readouts")}},
              .encoded = spaceFrom(&header[Encoded]),
              .intended = spaceFrom(&header[Intended]),
              .encoding = {.centrePartition = static_cast<std::size_t>(header[CentrePartition])},
              .trajectory = file.read<Point>("scan/trajectory", H5T_NATIVE_DOUBLE, 3),
              .trajectoryColumns = static_cast<std::size_t>(header[TrajectoryColumns]),
              .generator = file.textOf("scan/generator"),
              .weights = file.read<float>("scan/weights", H5T_NATIVE_FLOAT),
              .weightsName = "the bundle"};
    file.require(scan.sampleCount() > 0 && scan.trajectory.size() == scan.sampleCount(), "scan/trajectory");
    file.require(scan.weights.empty() || scan.weights.size() == scan.sampleCount(), "scan/weights");
    readOptionalParts(file, scan);
    scan.readoutsInFile = scan.readouts.back().fileIndex + 1;
    scan.readSamples = [path, imaging = scan.readouts, noise = scan.auxiliary[ReadoutRole::Noise]](
                           const Scan& part, std::span<Complex> out, Observer& /*observer*/) {
        const bool isImaging =
            std::ranges::binary_search(imaging, part.readouts.front().fileIndex, {}, &Readout::fileIndex);
        BundleFile(path).readSamples(isImaging ? "scan/samples" : "scan/noise", isImaging ? imaging : noise, part, out);
    };
    file.require(std::ranges::none_of(scan.auxiliary[ReadoutRole::Noise],
                                      [&](const Readout& noise) {
                                          return std::ranges::binary_search(scan.readouts, noise.fileIndex, {},
                                                                            &Readout::fileIndex);
                                      }),
                 "scan/noise_readouts");
    std::map<std::string, std::string> files;
    for (const Option& option : recipeOptions()) {
        const bool isStored = option.value.file == FileKind::OverImage || option.value.file == FileKind::Model;
        if (const std::string dataset = datasetOf(option.name); isStored && file.has(dataset.c_str())) {
            files[option.name] = text("{}:{}", path, dataset);
        }
    }
    return {{file.textOf("version"), file.textOf("backend"), file.textOf("instruction_set"), file.textOf("recipe"),
             file.textOf("outcome"), file.textOf("digest")},
            std::move(scan),
            header[WeightsRequested] != 0,
            std::move(files)};
}

} // namespace

Bundle readBundle(const std::string& path) {
    // A rehearsal meets whatever HDF5 cannot survive. The samples lie in one piece, so one readout stands for all.
    const auto rehearse = [&](Sender& /*out*/) {
        const Scan scan = openBundle(path).scan;
        for (Scan part : {scan, scan.only(ReadoutRole::Noise)}) {
            part.readouts.resize(std::min<std::size_t>(part.readouts.size(), 1));
            Array<Complex> samples(part.coils * part.sampleCount());
            if (Observer quiet; !samples.empty()) {
                part.readSamples(part, samples, quiet);
            }
        }
    };
    isolated(path, 3 * static_cast<double>(InputFile(path).size()), rehearse, [](Receiver& /*in*/) {});
    return openBundle(path);
}

} // namespace volute
