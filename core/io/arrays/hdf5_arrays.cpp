#include "core/io/arrays/hdf5_arrays.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/formats.hpp"
#include "core/io/hdf5/hdf5.hpp"

#include <algorithm>
#include <memory>

namespace volute {
namespace {

using hdf5::Handle;

/// How a dataset's values are brought into memory. HDF5 converts the type and the byte order.
struct Conversion {
    NumberType type;
    std::string real; ///< the members' names; empty for real values
    std::string imaginary;

    [[nodiscard]] Handle memoryType() const {
        const hid_t number = type.bytes == sizeof(float) ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
        if (real.empty()) {
            return Handle(H5Tcopy(number));
        }
        Handle pair(H5Tcreate(H5T_COMPOUND, 2 * type.bytes));
        H5Tinsert(pair, real.c_str(), 0, number);
        H5Tinsert(pair, imaginary.c_str(), type.bytes, number);
        return pair;
    }
};

/// As h5py stores NumPy's.
bool isBoolean(hid_t type) {
    return H5Tget_class(type) == H5T_ENUM && H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "TRUE") >= 0;
}

std::optional<NumberType> numberTypeOf(hid_t type) {
    const H5T_class_t kind = H5Tget_class(type);
    if (kind != H5T_FLOAT && kind != H5T_INTEGER && !isBoolean(type)) {
        return std::nullopt;
    }
    const bool single = H5Tget_size(type) <= (kind == H5T_FLOAT ? 4 : 2);
    return NumberType{NumberType::Kind::Float, single ? sizeof(float) : sizeof(double)};
}

std::optional<Conversion> conversionOf(hid_t type) {
    if (const auto number = numberTypeOf(type)) {
        return Conversion{*number};
    }
    if (H5Tget_class(type) != H5T_COMPOUND || H5Tget_nmembers(type) != 2) {
        return std::nullopt;
    }
    const auto number = numberTypeOf(Handle(H5Tget_member_type(type, 0)));
    std::array<std::string, 2> names;
    for (unsigned member = 0; member < 2; ++member) {
        const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(type, member), H5free_memory);
        names[member] = name ? name.get() : "";
    }
    for (const auto& [real, imaginary] : partNames) {
        for (const unsigned first : {0U, 1U}) {
            if (number && lowercase(names[first]) == real && lowercase(names[1 - first]) == imaginary) {
                return Conversion{*number, names[first], names[1 - first]};
            }
        }
    }
    return std::nullopt;
}

StoredValues loadDataset(const StoredArray& array, const std::string& name, const Conversion& conversion) {
    const InputFile input(array.files.front());
    const std::size_t bytes = requireRoomFor(array, conversion.type, input.size());
    StoredValues values{{},
                        conversion.type,
                        array.isComplex ? StoredValues::Parts::Interleaved : StoredValues::Parts::Real,
                        static_cast<std::size_t>(array.count())};
    const auto read = [&](Sender& out) {
        const hdf5::Session session;
        const Handle file = hdf5::openReadOnly(input.path());
        Array<std::byte> unpacked(bytes);
        const hsize_t count = values.count;
        // With the memory's own size stated, a file that has changed since is an error and no overrun.
        if (H5Dread(hdf5::openDataset(file, name), conversion.memoryType(),
                    Handle(H5Screate_simple(1, &count, nullptr)), H5S_ALL, H5P_DEFAULT, unpacked.data()) < 0) {
            throw input.damaged(text("'{}' cannot be read ({})", array.name, hdf5::lastError()));
        }
        out.handOver(unpacked);
    };
    // A chunk may be as large as the array, and inflating doubles its room as it goes.
    isolated(input.path(), 4 * static_cast<double>(bytes), read,
             [&](Receiver& in) { in.takeOver(values.bytes, bytes); });
    return values;
}

/// Only the file's own: links to other files are not followed.
std::vector<std::string> linksOf(hid_t file, const std::string& path) {
    std::vector<std::string> names;
    const auto add = [](hid_t /*group*/, const char* name, const H5L_info_t* link, void* out) -> herr_t {
        auto& list = *static_cast<std::vector<std::string>*>(out);
        // MATLAB keeps the contents of cells and objects there.
        if (link->type == H5L_TYPE_HARD && !std::string_view(name).starts_with("#refs#/") &&
            !std::string_view(name).starts_with("#subsystem#/")) {
            list.emplace_back(name);
        }
        return list.size() > limits::arraysInFile ? 1 : 0;
    };
    if (H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, add, &names) < 0) {
        throw refusal(text("{}: {} cannot be read: it is damaged, or needs a newer HDF5 than 1.10 ({})", path,
                           names.empty() ? "its list of datasets" : text("'{}'", names.back()), hdf5::lastError()),
                      "Copy the file again, or save it for HDF5 1.10.");
    }
    limits::require(static_cast<double>(names.size()), limits::arraysInFile, path, "groups and datasets or more");
    return names;
}

/// Of fixed or variable length; empty if there is none.
std::string textAttribute(hid_t object, const char* name) {
    const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
    const Handle type(H5Aget_type(attribute));
    if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1) {
        return {};
    }
    if (char* variable = nullptr; H5Tis_variable_str(type) > 0) {
        H5Aread(attribute, type, static_cast<void*>(&variable));
        const std::unique_ptr<char, herr_t (*)(void*)> owned(variable, H5free_memory);
        return owned ? owned.get() : "";
    }
    std::string fixed(H5Tget_size(type), 0);
    H5Aread(attribute, type, fixed.data());
    return fixed.substr(0, fixed.find('\0'));
}

/// MATLAB stores text, empty arrays, objects and the parts of sparse arrays as numbers too.
bool isMatlabNumbers(hid_t file, const std::string& name, hid_t dataset) {
    const std::string parent = name.substr(0, name.rfind('/') + 1) + ".";
    return textAttribute(dataset, "MATLAB_class") != "char" && H5Aexists(dataset, "MATLAB_empty") <= 0 &&
           H5Aexists(dataset, "MATLAB_object_decode") <= 0 &&
           H5Aexists_by_name(file, parent.c_str(), "MATLAB_sparse", H5P_DEFAULT) <= 0;
}

/// Values that lie in other files would be missing from the report's checksums.
bool isSelfContained(hid_t dataset) {
    const Handle creation(H5Dget_create_plist(dataset));
    return H5Pget_external_count(creation) == 0 && H5Pget_layout(creation) != H5D_VIRTUAL;
}

void recogniseLayout(std::vector<StoredArray>& arrays) {
    using enum AxisRole;
    const auto trajectory = std::ranges::find(arrays, "trajectory", &StoredArray::name);
    if (trajectory == arrays.end() || trajectory->shape.size() != 3) {
        return;
    }
    const std::vector<std::size_t> points = trajectory->shape;
    for (StoredArray& array : arrays) {
        const std::vector<std::size_t>& shape = array.shape;
        if (array.name == "data" && shape.size() == 5 && shape[2] == points[0] && shape[3] == points[1]) {
            array.format = StoredArray::Format::Riesling;
            array.roles = {Frame, Slice, Readout, Sample, Coil};
        } else if (array.name == "rawdata" && shape.size() == 4 && shape[0] == 1 && shape[1] == points[1] &&
                   shape[2] == points[2]) {
            array.format = StoredArray::Format::Challenge;
            array.roles = {Average, Sample, Readout, Coil};
        }
    }
}

/// A member of the `info` compound, in whatever shape it is stored; empty unless it has `count` numbers.
std::vector<double> infoMember(hid_t info, const char* name, std::size_t count) {
    const Handle compound(H5Dget_type(info));
    const Handle stored(H5Tget_member_type(compound, static_cast<unsigned>(H5Tget_member_index(compound, name))));
    std::array<hsize_t, H5S_MAX_RANK> shape{};
    const int rank = H5Tget_class(stored) == H5T_ARRAY ? H5Tget_array_dims2(stored, shape.data()) : 0;
    const Handle wanted(H5Tarray_create2(H5T_NATIVE_DOUBLE, static_cast<unsigned>(std::max(rank, 0)), shape.data()));
    std::vector<double> values(count);
    const Handle type(H5Tcreate(H5T_COMPOUND, count * sizeof(double)));
    const bool read = H5Tget_size(wanted) == count * sizeof(double) && H5Tinsert(type, name, 0, wanted) >= 0 &&
                      H5Sget_simple_extent_npoints(Handle(H5Dget_space(info))) == 1 &&
                      H5Dread(info, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) >= 0;
    return read ? values : std::vector<double>{};
}

/// The trajectory's `matrix` attribute; empty if it has none.
std::vector<double> matrixAttribute(hid_t file) {
    std::vector<double> sizes(3, 1);
    const Handle attribute(H5Aopen_by_name(file, "trajectory", "matrix", H5P_DEFAULT, H5P_DEFAULT));
    const hssize_t count = H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute)));
    return count < 2 || count > 3 || H5Aread(attribute, H5T_NATIVE_DOUBLE, sizes.data()) < 0 ? std::vector<double>()
                                                                                             : sizes;
}

/// Without that attribute, RIESLING takes twice the trajectory's reach in cells.
std::optional<Extent> rieslingMatrix(const std::vector<double>& stated, const Scan& scan) {
    Point sizes{1, 1, 1};
    std::ranges::copy(stated, sizes.begin());
    if (stated.empty()) {
        for (const Point& k : scan.trajectory) {
            for (std::size_t axis = 0; axis < 3 && isFinite(k); ++axis) {
                sizes[axis] = std::max(sizes[axis], 2 * std::ceil(std::abs(k[axis]) - 1e-3));
            }
        }
    }
    // Before version 1 the trajectory ended at 0.5.
    return std::ranges::max(sizes) > 2 ? limits::matrixFrom(sizes) : std::nullopt;
}

void sendDatasets(const std::string& path, bool asMatlab, Sender& out) {
    const hdf5::Session session;
    const Handle file = hdf5::openReadOnly(path);
    for (const std::string& name : linksOf(file, path)) {
        const Handle dataset(H5Oopen(file, name.c_str(), H5P_DEFAULT));
        const std::string obstacle =
            dataset.isValid() ? hdf5::missingFilter(dataset)
                              : text("it is damaged, or needs a newer HDF5 than 1.10 ({})", hdf5::lastError());
        std::array<hsize_t, H5S_MAX_RANK> shape{};
        const int rank = H5Sget_simple_extent_dims(Handle(H5Dget_space(dataset)), shape.data(), nullptr);
        const Handle type(H5Dget_type(dataset));
        const std::optional<Conversion> conversion = conversionOf(type);
        if (dataset.isValid() && (rank <= 0 || !conversion || !isSelfContained(dataset) ||
                                  (asMatlab && !isMatlabNumbers(file, name, dataset)))) {
            continue;
        }
        const Conversion how = conversion.value_or(Conversion{});
        out.put(std::vector{name, obstacle, how.real, how.imaginary});
        out.put(std::vector<std::size_t>(shape.begin(), shape.begin() + std::max(rank, 0)));
        out.put(how.type);
        out.put(isBoolean(type) || textAttribute(dataset, "MATLAB_class") == "logical");
    }
    out.put(std::vector<std::string>());
}

std::vector<StoredArray> listDatasets(const std::string& path, bool asMatlab) {
    std::vector<StoredArray> arrays;
    const auto take = [&](Receiver& in) {
        for (std::vector<std::string> words; !(words = in.get<decltype(words)>()).empty();) {
            StoredArray array{.format = asMatlab ? StoredArray::Format::Mat73 : StoredArray::Format::Hdf5,
                              .files = {path},
                              .name = words.at(0),
                              .shape = in.get<std::vector<std::size_t>>(),
                              .firstAxisFastest = asMatlab,
                              .isComplex = !words.at(2).empty(),
                              .obstacle = words.at(1)};
            const Conversion how{in.get<NumberType>(), words.at(2), words.at(3)};
            array.isLogical = in.get<bool>();
            if (asMatlab) {
                std::ranges::reverse(array.shape);
                std::ranges::replace(array.name, '/', '.');
            }
            array.loadingBytes = how.type.bytes;
            array.load = [described = array, name = words[0], how] { return loadDataset(described, name, how); };
            arrays.push_back(std::move(array));
        }
    };
    isolated(path, 0, [&](Sender& out) { sendDatasets(path, asMatlab, out); }, take);
    return arrays;
}

} // namespace

std::vector<StoredArray> openHdf5Arrays(const std::string& path) {
    std::vector<StoredArray> arrays = listDatasets(path, false);
    recogniseLayout(arrays);
    return arrays;
}

std::vector<StoredArray> openMat73Arrays(const std::string& path) { return listDatasets(path, true); }

// `origin` is the centre of voxel 0 in LPS, as in ITK, and `direction` lists each axis's direction in turn.
void readRieslingSpace(const std::string& path, Scan& scan) {
    const auto stated = isolatedValue(path, [&] {
        const hdf5::Session session;
        const Handle file = hdf5::openReadOnly(path);
        const Handle info = hdf5::openDataset(file, "info");
        return std::vector{matrixAttribute(file), infoMember(info, "voxel_size", 3), infoMember(info, "origin", 3),
                           infoMember(info, "direction", 9)};
    });
    std::optional<Extent> matrix = rieslingMatrix(stated.at(0), scan);
    if (!matrix) {
        return;
    }
    // Slabs of a 2D trajectory are slices, which the matrix may count.
    const bool flat = scan.trajectoryColumns == 2;
    (*matrix)[2] = flat ? 1 : (*matrix)[2];
    scan.encoded.matrix = matrix;
    const std::vector<double>& voxel = stated.at(1);
    const std::vector<double>& origin = stated.at(2);
    const std::vector<double>& direction = stated.at(3);
    if (voxel.empty() || !std::ranges::all_of(voxel, [](double size) { return size > 0 && std::isfinite(size); })) {
        return;
    }
    const auto fov = [&, sizes = *matrix](std::size_t axis) { return voxel[axis] * static_cast<double>(sizes[axis]); };
    scan.encoded.fovMm = {fov(0), fov(1), fov(2)};
    // Nothing says where a second 3D slab lies.
    if (origin.empty() || direction.empty() || (dimensionsOf(*matrix) == 3 && scan.varies(&Readout::slice))) {
        return;
    }
    Affine affine{{origin[0], origin[1], origin[2]}};
    for (std::size_t i = 0; i < direction.size(); ++i) {
        affine.steps[i / 3][i % 3] = direction[i] * voxel[i / 3];
    }
    for (Readout& readout : scan.readouts) {
        readout.pose = affine.poseAt({(*matrix)[0] / 2, (*matrix)[1] / 2, (*matrix)[2] / 2 + readout.slice});
    }
}

const FileFormat hdf5Format{.label = "HDF5",
                            .endings = "hdf5",
                            .recognises = [](const ArrayName& name) { return hdf5::isHdf5(name.path); },
                            .openArrays = openHdf5Arrays};

} // namespace volute
