#include "core/base/footprint.hpp"
#include "core/base/text.hpp"
#include "core/bundle/bundle.hpp"
#include "core/bundle/bundle_layout.hpp"
#include "core/data/clock.hpp"
#include "core/data/sample_store.hpp"
#include "core/io/onnx/onnx.hpp"
#include "core/recipe/option.hpp"

#include <filesystem>

namespace volute {
namespace {

using namespace bundle;
using hdf5::Handle;
using Sizes = std::vector<hsize_t>;

class BundleWriter {
public:
    BundleWriter(std::string shownPath, const std::string& path)
        : path_(std::move(shownPath)), file_(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)) {
        check(file_.isValid() ? 0 : -1);
    }

    void addText(const char* name, const std::string& contents) {
        const Handle string(H5Tcopy(H5T_C_S1));
        H5Tset_size(string, contents.size() + 1);
        H5Tset_cset(string, H5T_CSET_UTF8);
        add(name, string, {}, contents.c_str());
    }

    void add(const char* name, hid_t type, const Sizes& shape, const void* values) {
        const Handle dataset = hdf5::createDataset(file_, name, type, shape);
        check(values == nullptr ? 0 : H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    }

    /// The table of the scan's readouts, and their samples.
    void addReadouts(const char* tableName, const char* samplesName, const Scan& scan, Observer& observer) {
        Array<double> table;
        std::vector<std::size_t> starts;
        const std::size_t longest = SampleStore::pieceSamples(scan.coils);
        for (Readout readout : scan.readouts) {
            readout.phase = readout.frame();
            forEachColumn(readout, [&](auto field) { table.push_back(static_cast<double>(field)); });
            for (std::size_t done = 0; done < readout.samples; done += longest) {
                starts.push_back(readout.first + done);
            }
        }
        starts.push_back(scan.sampleCount());
        add(tableName, H5T_NATIVE_DOUBLE, {scan.readouts.size(), readoutColumns}, table.data());
        const Handle type = complexType(H5T_NATIVE_FLOAT);
        const Handle samples = hdf5::createDataset(file_, samplesName, type, {scan.coils, scan.sampleCount()});
        SampleStore(scan).forEachPiece(starts, observer, [&](const SamplePiece& piece) {
            const std::size_t count = piece.coil(0).size();
            check(H5Dwrite(samples, type, columnsOf(scan.coils, piece.coilPitch, 0, count),
                           columnsOf(scan.coils, scan.sampleCount(), piece.first(), count), H5P_DEFAULT, piece.values));
        });
    }

    /// Fills an array in HDF5's order, one index of its first axis at a time.
    template <class Value, class ValueAt>
    void addByRows(const char* name, hid_t stored, hid_t inMemory, const Sizes& shape, const ValueAt& valueAt) {
        const Handle dataset = hdf5::createDataset(file_, name, stored, shape);
        const Handle space(H5Dget_space(dataset));
        const auto count = static_cast<hsize_t>(H5Sget_simple_extent_npoints(space)) / shape.front();
        Array<Value> row(count);
        Sizes start(shape.size());
        Sizes size = shape;
        for (size.front() = 1; start.front() < shape.front(); ++start.front()) {
            for (std::size_t i = 0; i < count; ++i) {
                row[i] = valueAt(start.front() * count + i);
            }
            H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, size.data(), nullptr);
            check(H5Dwrite(dataset, inMemory, Handle(H5Screate_simple(1, &count, nullptr)), space, H5P_DEFAULT,
                           row.data()));
        }
    }

    void addImageArray(const char* name, const ImageArray& array) {
        const bool single = array.stored.type == NumberType{} && array.slope == 1 && array.intercept == 0;
        const Sizes shape = array.shape.empty() ? Sizes{1} : Sizes(array.shape.begin(), array.shape.end());
        addByRows<std::complex<double>>(name, complexType(single ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE),
                                        complexType(H5T_NATIVE_DOUBLE), shape, [&](std::size_t lastFastest) {
                                            std::size_t index = 0;
                                            for (std::size_t axis = shape.size(); axis-- > 0;
                                                 lastFastest /= shape[axis]) {
                                                index = index * shape[axis] + lastFastest % shape[axis];
                                            }
                                            return array.at(index);
                                        });
    }

    void finish() { check(H5Fflush(file_, H5F_SCOPE_GLOBAL)); }

private:
    void check(herr_t status) const {
        if (status < 0) {
            throw failure(text("{}: cannot be written ({})", path_, hdf5::lastError()),
                          "Free some space, or write to another folder.");
        }
    }

    hdf5::Session session_;
    std::string path_;
    Handle file_;
};

std::array<double, HeaderValues> headerOf(const Bundle& bundle) {
    const Scan& scan = bundle.scan;
    std::array<double, HeaderValues> header{
        static_cast<double>(scan.coils), static_cast<double>(scan.trajectoryColumns),
        static_cast<double>(scan.encoding.centrePartition), bundle.weightsRequested ? 1.0 : 0};
    for (const auto& [first, space] : {std::pair(Encoded, scan.encoded), std::pair(Intended, scan.intended)}) {
        std::ranges::copy(space.matrix.value_or(Extent{}), &header[first]);
        std::ranges::copy(space.fovMm.value_or(Point{}), &header[first + 3]);
    }
    return header;
}

/// HDF5 cannot close a file cleanly once the disk has filled.
void requireSpace(const std::string& path, const std::string& written, double bytes) {
    std::error_code unknown;
    if (const auto space = std::filesystem::space(written, unknown);
        !unknown && static_cast<double>(space.available) < bytes) {
        throw failure(text("{}: the bundle needs {}, and its disk has {} free", path, describeBytes(bytes),
                           describeBytes(static_cast<double>(space.available))),
                      "Free some space, or write to another folder.");
    }
}

} // namespace

void writeBundle(const std::string& path, const Bundle& bundle, const std::vector<bool>& mask,
                 const std::vector<std::size_t>& maskShape, const Image* lastGood, Outputs& outputs,
                 Observer& observer) {
    const Scan& scan = bundle.scan;
    const std::string written = outputs.file(path).hiddenName();
    double bytes = (1 << 20) +
                   bytesOf(scan.sampleCount(), scan.coils * sizeof(Complex) + sizeof(Point) + sizeof(float)) +
                   bytesOf(scan.readouts.size(), readoutColumns + timeColumns, sizeof(double)) + bytesOf(mask.size()) +
                   bytesOf(lastGood != nullptr ? lastGood->values.size() : 0, sizeof(Complex));
    const auto isModel = [](const std::string& option) { return recipeOption(option).value.file == FileKind::Model; };
    for (const auto& [option, source] : bundle.files) {
        bytes += isModel(option) ? bytesOf(readModelBytes(source).size())
                                 : 2 * imageArrayBytes(source) +
                                       resamplingBytes(source, bundle.grid, overlayOf(option, scan.coils));
    }
    requireSpace(path, written, bytes);

    BundleWriter writer(path, written);
    writer.addText("format", formatName);
    writer.add("format_version", H5T_NATIVE_INT, {}, &bundleFormatVersion);
    writer.addText("version", bundle.texts.version);
    writer.addText("backend", bundle.texts.backend);
    writer.addText("instruction_set", bundle.texts.instructionSet);
    writer.addText("recipe", bundle.texts.recipe);
    writer.addText("outcome", bundle.texts.outcome);
    writer.addText("digest", bundle.texts.digest);
    writer.addText("scan/generator", scan.generator);
    writer.add("scan/header", H5T_NATIVE_DOUBLE, {HeaderValues}, headerOf(bundle).data());
    writer.add("scan/trajectory", H5T_NATIVE_DOUBLE, {scan.trajectory.size(), 3}, scan.trajectory.data());
    writer.add("scan/weights", H5T_NATIVE_FLOAT, {scan.weights.size()}, scan.weights.data());
    if (scan.readouts.front().dephasingSeconds) {
        const auto seconds = mapped<Array<float>>(
            scan.readouts, [](const Readout& readout) { return readout.dephasingSeconds.value_or(0); });
        writer.add("scan/dephasing", H5T_NATIVE_FLOAT, {seconds.size()}, seconds.data());
    }
    if (scan.encoding.oversampling != StatedEncoding().oversampling) {
        writer.add("scan/oversampling", H5T_NATIVE_DOUBLE, {3}, scan.encoding.oversampling.data());
    }
    if (scan.hasHeader) {
        Array<double> times;
        for (const Readout& readout : scan.readouts) {
            forEachTime(readout, [&](auto field) { times.push_back(static_cast<double>(field)); });
        }
        const double tickMs = tickMsOf(scan);
        writer.add("scan/times", H5T_NATIVE_DOUBLE, {scan.readouts.size(), timeColumns}, times.data());
        writer.add("scan/tick", H5T_NATIVE_DOUBLE, {1}, &tickMs);
    }
    writer.addReadouts("scan/readouts", "scan/samples", scan, observer);
    writer.addReadouts("scan/noise_readouts", "scan/noise", scan.only(ReadoutRole::Noise), observer);
    for (const auto& [option, source] : bundle.files) {
        if (isModel(option)) {
            const std::string model = readModelBytes(source);
            writer.add(datasetOf(option).c_str(), H5T_NATIVE_UINT8, {model.size()}, model.data());
        } else {
            Findings unseen;
            writer.addImageArray(datasetOf(option).c_str(),
                                 readOnGrid(source, bundle.grid, overlayOf(option, scan.coils), unseen));
        }
    }
    if (!mask.empty()) {
        writer.addByRows<std::uint8_t>("mask", H5T_NATIVE_UINT8, H5T_NATIVE_UINT8, {maskShape.begin(), maskShape.end()},
                                       [&](std::size_t index) { return mask[index] ? 1 : 0; });
    }
    if (lastGood != nullptr) {
        writer.add("last_good_image", complexType(H5T_NATIVE_FLOAT),
                   {lastGood->volumes(), lastGood->matrix[2], lastGood->matrix[1], lastGood->matrix[0]},
                   lastGood->values.data());
    }
    writer.finish();
}

} // namespace volute
