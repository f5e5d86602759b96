#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/arrays/hdf5_arrays.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/formats.hpp"
#include "core/io/hdf5/hdf5.hpp"

#include <matio.h>
#include <zlib.h>

#include <algorithm>
#include <memory>

namespace volute {
namespace {

constexpr std::size_t headerBytes = 128;

using Variable = std::unique_ptr<matvar_t, void (*)(matvar_t*)>;

/// matio reports most damage only through its log, and carries on with zeros.
thread_local std::string complaint;

class MatFile {
public:
    explicit MatFile(const std::string& path) : path_(path), file_(nullptr, Mat_Close) {
        Mat_LogInitFunc("volute", [](int level, auto* message) { // const in newer versions
            if (level <= MATIO_LOG_LEVEL_CRITICAL && complaint.empty()) {
                complaint = message;
            }
        });
        complaint.clear();
        file_.reset(Mat_Open(path.c_str(), MAT_ACC_RDONLY));
        check(file_ != nullptr);
    }

    /// Null after the last. A struct's header has those of all its fields.
    Variable nextHeader() {
        Variable variable(Mat_VarReadNextInfo(file_.get()), Mat_VarFree);
        check(true);
        return variable;
    }

    Variable header(const std::string& name) {
        Variable variable(Mat_VarReadInfo(file_.get(), name.c_str()), Mat_VarFree);
        check(variable != nullptr);
        return variable;
    }

    /// Of one field alone, so that the rest of its struct stays packed.
    void readValues(matvar_t* variable) {
        check(variable != nullptr && Mat_VarReadDataAll(file_.get(), variable) == 0 && variable->data != nullptr);
    }

    void check(bool good) const {
        if (!good || !complaint.empty()) {
            throw InputFile(path_).damaged(
                "the MAT file is damaged" +
                (complaint.empty() ? "" : " (" + complaint.substr(0, complaint.find('\n')) + ")"));
        }
    }

private:
    hdf5::Session session_;
    std::string path_;
    std::unique_ptr<mat_t, int (*)(mat_t*)> file_;
};

std::optional<NumberType> numberTypeOf(const matvar_t& variable) {
    if (variable.class_type < MAT_C_DOUBLE || variable.class_type > MAT_C_UINT64) {
        return std::nullopt;
    }
    // After the two floating-point classes come the integers, signed and unsigned in turn.
    const auto integer =
        (variable.class_type - MAT_C_INT8) % 2 == 0 ? NumberType::Kind::Signed : NumberType::Kind::Unsigned;
    return NumberType{variable.class_type <= MAT_C_SINGLE ? NumberType::Kind::Float : integer,
                      Mat_SizeOfClass(variable.class_type)};
}

/// A top-level variable.
struct Element {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    bool compressed = false;
};

/// The file is a chain of elements, each led by its type and length.
std::vector<Element> listElements(const InputFile& file) {
    const bool swapped = file.readText(headerBytes - 2, 2) == "MI";
    // MATLAB keeps its objects' contents in a last, nameless element, whose place is in the header.
    std::uint64_t objects = 0;
    file.read(headerBytes - 12, std::as_writable_bytes(std::span(&objects, 1)));
    objects = swapped ? __builtin_bswap64(objects) : objects;
    std::vector<Element> elements;
    for (std::size_t offset = headerBytes; offset < file.size() && offset != objects;) {
        limits::require(static_cast<double>(elements.size() + 1), limits::arraysInFile, file.path(), "arrays or more");
        std::array<std::uint32_t, 2> tag{};
        file.read(offset, std::as_writable_bytes(std::span(tag)));
        std::ranges::for_each(tag, [&](std::uint32_t& word) { word = swapped ? __builtin_bswap32(word) : word; });
        elements.push_back({offset + sizeof tag, tag[1], tag[0] == MAT_T_COMPRESSED});
        offset += sizeof tag + tag[1];
        file.requireSize(static_cast<double>(offset));
    }
    return elements;
}

/// matio stops inflating before the checksum, and so returns damaged data as if it were whole.
void requireChecksum(const StoredArray& array, const Element& element) {
    const InputFile file(array.files.front());
    z_stream stream{};
    int status = inflateInit(&stream);
    const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
    std::vector<Bytef> packed(std::size_t{1} << 16);
    std::vector<Bytef> unpacked(std::size_t{1} << 18);
    for (std::size_t done = 0; status == Z_OK;) {
        if (stream.avail_in == 0) {
            const std::size_t count = std::min(packed.size(), element.bytes - done);
            file.read(element.offset + done, std::as_writable_bytes(std::span(packed).first(count)));
            done += count;
            stream.next_in = packed.data();
            stream.avail_in = static_cast<uInt>(count);
        }
        stream.next_out = unpacked.data();
        stream.avail_out = static_cast<uInt>(unpacked.size());
        status = inflate(&stream, Z_NO_FLUSH);
    }
    if (status != Z_STREAM_END) {
        throw file.damaged(text("the MAT file is damaged: '{}' fails its checksum", array.name));
    }
}

StoredValues loadVariable(const StoredArray& array, NumberType type, const Element& element) {
    const std::string& path = array.files.front();
    const std::size_t bytes = requireRoomFor(array, type, InputFile(path).size());
    if (element.compressed) {
        requireChecksum(array, element);
    }
    StoredValues values{{},
                        type,
                        array.isComplex ? StoredValues::Parts::Split : StoredValues::Parts::Real,
                        static_cast<std::size_t>(array.count())};
    const auto read = [&](Sender& out) {
        const std::vector<std::string> names = split(array.name, ".");
        MatFile file(path);
        const Variable root = file.header(names.front());
        matvar_t* variable = root.get();
        for (std::size_t level = 1; level < names.size() && variable != nullptr; ++level) {
            variable = Mat_VarGetStructFieldByName(variable, names[level].c_str(), 0);
        }
        file.readValues(variable);
        file.check(variable->nbytes == values.count * type.bytes && (variable->isComplex != 0) == array.isComplex);
        const auto* pair = static_cast<const mat_complex_split_t*>(variable->data);
        for (void* part : array.isComplex ? std::vector{pair->Re, pair->Im} : std::vector{variable->data}) {
            out.handOver({static_cast<std::byte*>(part), variable->nbytes});
        }
    };
    isolated(path, static_cast<double>(bytes), read, [&](Receiver& in) { in.takeOver(values.bytes, bytes); });
    return values;
}

struct Listed {
    std::size_t element;
    NumberType type;
    bool isComplex;
    bool isLogical;
};

void sendArrays(matvar_t& variable, std::string name, std::size_t element, Sender& out) {
    if (variable.name == nullptr || *variable.name == 0 || variable.dims == nullptr) {
        return;
    }
    name += (name.empty() ? "" : ".") + std::string(variable.name);
    const std::vector<std::size_t> shape(variable.dims, variable.dims + variable.rank);
    if (variable.class_type == MAT_C_STRUCT && std::ranges::count(shape, 1) == variable.rank &&
        variable.data != nullptr) {
        for (std::size_t index = 0; index < Mat_VarGetNumberOfFields(&variable); ++index) {
            if (matvar_t* field = Mat_VarGetStructFieldByIndex(&variable, index, 0)) {
                sendArrays(*field, name, element, out);
            }
        }
    } else if (const auto type = numberTypeOf(variable)) {
        out.put(name);
        out.put(shape);
        out.put(Listed{element, *type, variable.isComplex != 0, variable.isLogical != 0});
    }
}

/// The numeric arrays, with the fields of plain structs as NAME.FIELD.
std::vector<StoredArray> openMat5(const std::string& path) {
    const std::vector<Element> elements = listElements(InputFile(path));
    const auto list = [&](Sender& out) {
        MatFile file(path);
        for (std::size_t index = 0; index < elements.size(); ++index) {
            if (const Variable variable = file.nextHeader()) {
                sendArrays(*variable, "", index, out);
            }
        }
        out.put(std::string());
    };
    std::vector<StoredArray> arrays;
    isolated(path, 0, list, [&](Receiver& in) {
        for (std::string name; !(name = in.get<std::string>()).empty();) {
            limits::require(static_cast<double>(arrays.size() + 1), limits::arraysInFile, path, "arrays or more");
            StoredArray array{StoredArray::Format::Mat5, {path}, name, in.get<std::vector<std::size_t>>()};
            const auto listed = in.get<Listed>();
            array.isComplex = listed.isComplex;
            array.isLogical = listed.isLogical;
            array.loadingBytes = listed.type.bytes;
            array.load = [array, element = elements.at(listed.element), type = listed.type] {
                return loadVariable(array, type, element);
            };
            arrays.push_back(std::move(array));
        }
    });
    return arrays;
}

/// Only 5 and 7.3 count: version 4 has no header, and matio finds it in many a file that is something else.
mat_ft versionOf(const std::string& path) {
    return isolatedValue(path, [&] {
        const hdf5::Session session;
        const std::unique_ptr<mat_t, int (*)(mat_t*)> file(Mat_Open(path.c_str(), MAT_ACC_RDONLY), Mat_Close);
        return file ? Mat_GetVersion(file.get()) : MAT_FT_UNDEFINED;
    });
}

} // namespace

const FileFormat mat73Format{
    .label = "MAT",
    .endings = "mat",
    .recognises = [](const ArrayName& name) { return hdf5::isHdf5(name.path) && versionOf(name.path) == MAT_FT_MAT73; },
    .openArrays = openMat73Arrays};

// It is tried last, since asking takes a process. The entry above names MAT for both.
const FileFormat mat5Format{.label = "MAT",
                            .endings = "",
                            .recognises = [](const ArrayName& name) { return versionOf(name.path) == MAT_FT_MAT5; },
                            .openArrays = openMat5};

} // namespace volute
