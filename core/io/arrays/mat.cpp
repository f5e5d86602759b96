#include "core/base/text.hpp"
#include "core/data/limits.hpp"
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
        Mat_LogInitFunc("volute", [](int level, char* message) {
            if (level <= MATIO_LOG_LEVEL_CRITICAL && complaint.empty()) {
                complaint = message;
            }
        });
        complaint.clear();
        file_.reset(Mat_Open(path.c_str(), MAT_ACC_RDONLY));
        check(file_ != nullptr);
    }

    Variable nextHeader() {
        Variable variable(Mat_VarReadNextInfo(file_.get()), Mat_VarFree);
        check(true);
        return variable;
    }

    Variable read(const std::string& name) {
        Variable variable(Mat_VarRead(file_.get(), name.c_str()), Mat_VarFree);
        check(variable != nullptr);
        return variable;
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
    if (variable.class_type < MAT_C_DOUBLE || variable.class_type > MAT_C_UINT64 || variable.isLogical != 0) {
        return std::nullopt;
    }
    // After the two floating-point classes come the integers, signed and unsigned in turn.
    const auto integer =
        (variable.class_type - MAT_C_INT8) % 2 == 0 ? NumberType::Kind::Signed : NumberType::Kind::Unsigned;
    return NumberType{variable.class_type <= MAT_C_SINGLE ? NumberType::Kind::Float : integer,
                      Mat_SizeOfClass(variable.class_type)};
}

/// A top-level variable of version 5. The default stands for one that needs no check.
struct Element {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    bool compressed = false;
};

/// The file is a chain of elements, each led by its type and length.
std::vector<Element> listElements(const InputFile& file) {
    const bool swapped = file.readText(headerBytes - 2, 2) == "MI";
    std::vector<Element> elements;
    for (std::size_t offset = headerBytes; offset < file.size();) {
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
        // matio reads a whole struct for one of its fields.
        limits::requireExpansion(static_cast<double>(stream.total_out), file.size(), array.label());
    }
    if (status != Z_STREAM_END) {
        throw file.damaged(text("the MAT file is damaged: '{}' fails its checksum", array.name));
    }
}

StoredValues loadVariable(const StoredArray& array, NumberType type, const Element& element) {
    StoredValues values = allocateValues(array, type, InputFile(array.files.front()).size());
    requireMemory(static_cast<double>(values.bytes.size()), array.label() + ": reading it"); // matio's copy
    if (element.compressed) {
        requireChecksum(array, element);
    }
    const std::vector<std::string> names = split(array.name, ".");
    MatFile file(array.files.front());
    const Variable root = file.read(names.front());
    matvar_t* variable = root.get();
    for (std::size_t level = 1; level < names.size() && variable != nullptr; ++level) {
        variable = Mat_VarGetStructFieldByName(variable, names[level].c_str(), 0);
    }
    file.check(variable != nullptr && variable->data != nullptr && variable->nbytes == values.count * type.bytes &&
               (variable->isComplex != 0) == array.isComplex);

    values.parts = array.isComplex ? StoredValues::Parts::Split : StoredValues::Parts::Real;
    const auto* pair = static_cast<const mat_complex_split_t*>(variable->data);
    std::memcpy(values.bytes.data(), array.isComplex ? pair->Re : variable->data, variable->nbytes);
    if (array.isComplex) {
        std::memcpy(&values.bytes[variable->nbytes], pair->Im, variable->nbytes);
    }
    return values;
}

void listArrays(matvar_t& variable, StoredArray array, const Element& element, std::vector<StoredArray>& arrays) {
    if (variable.name == nullptr || variable.dims == nullptr) {
        return;
    }
    array.name += (array.name.empty() ? "" : ".") + std::string(variable.name);
    array.shape.assign(variable.dims, variable.dims + variable.rank);
    if (variable.class_type == MAT_C_STRUCT && array.count() == 1 && variable.data != nullptr) {
        for (std::size_t index = 0; index < Mat_VarGetNumberOfFields(&variable); ++index) {
            if (matvar_t* field = Mat_VarGetStructFieldByIndex(&variable, index, 0)) {
                listArrays(*field, array, element, arrays);
            }
        }
    } else if (const auto type = numberTypeOf(variable); type && array.count() > 0) {
        array.isComplex = variable.isComplex != 0;
        array.loadingBytes = 2 * type->bytes; // matio has a copy of its own
        array.load = [array, element, number = *type] { return loadVariable(array, number, element); };
        arrays.push_back(std::move(array));
    }
}

/// The numeric arrays of a MAT file of version 5 or 7.3, with the fields of plain structs as NAME.FIELD.
std::vector<StoredArray> openMat(const std::string& path) {
    const InputFile input(path);
    input.requireSize(headerBytes);
    const bool isHdf5 = input.readText(0, headerBytes).starts_with("MATLAB 7.3");
    std::vector<Element> elements;
    if (isHdf5) {
        const hdf5::Session session;
        hdf5::openReadOnly(path);
    } else {
        elements = listElements(input);
    }
    std::vector<StoredArray> arrays;
    MatFile file(path);
    for (std::size_t index = 0; const Variable variable = file.nextHeader(); ++index) {
        listArrays(*variable, {isHdf5 ? StoredArray::Format::Mat73 : StoredArray::Format::Mat5, {path}},
                   index < elements.size() ? elements[index] : Element{}, arrays);
    }
    return arrays;
}

} // namespace

const FileFormat matFormat{
    .label = "MAT",
    .endings = "mat",
    .recognises = [](const ArrayName& name) { return InputFile(name.path).readText(0, 7) == "MATLAB "; },
    .openArrays = openMat};

} // namespace volute
