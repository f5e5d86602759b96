#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/arrays/npy.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/formats.hpp"

#include <zip.h>

#include <memory>

namespace volute {
namespace {

class Archive {
public:
    explicit Archive(const std::string& path)
        : file_(path), zip_(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard) {
        if (!zip_) {
            throw file_.damaged("the zip or NPZ archive is truncated or damaged");
        }
    }

    [[nodiscard]] const InputFile& file() const { return file_; }
    [[nodiscard]] std::size_t members() const { return static_cast<std::size_t>(zip_get_num_entries(zip_.get(), 0)); }

    [[nodiscard]] zip_stat_t status(std::size_t member) const {
        zip_stat_t status;
        if (zip_stat_index(zip_.get(), member, 0, &status) != 0 || status.name == nullptr) {
            throw file_.damaged("the NPZ archive's directory is damaged");
        }
        return status;
    }

    /// Reads one member from its start.
    class Reader {
    public:
        Reader(const Archive& archive, std::size_t member)
            : archive_(archive), name_(archive.status(member).name),
              member_(zip_fopen_index(archive.zip_.get(), member, 0), zip_fclose) {
            if (!member_) {
                throw damaged(zip_strerror(archive.zip_.get()));
            }
        }

        void read(std::span<std::byte> bytes) {
            while (!bytes.empty()) {
                const std::size_t got = readSome(bytes);
                if (got == 0) {
                    throw damaged("it is shorter than its header says");
                }
                bytes = bytes.subspan(got);
            }
        }

        /// The checksum is tested only at the very end.
        void finish() {
            if (std::array<std::byte, 1> extra{}; readSome(extra) > 0) {
                throw damaged("it is longer than its header says");
            }
        }

    private:
        std::size_t readSome(std::span<std::byte> bytes) {
            const zip_int64_t got =
                zip_fread(member_.get(), bytes.data(), std::min(bytes.size(), std::size_t{1} << 30));
            if (got < 0) {
                throw damaged(zip_file_strerror(member_.get()));
            }
            return static_cast<std::size_t>(got);
        }

        [[nodiscard]] Error damaged(const char* reason) const {
            return archive_.file_.damaged(text("'{}' in the NPZ archive cannot be read: {}", name_, reason));
        }

        const Archive& archive_;
        std::string name_;
        std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member_;
    };

private:
    InputFile file_;
    std::unique_ptr<zip_t, void (*)(zip_t*)> zip_;
};

NpyHeader headerOf(Archive::Reader& reader, const Archive& archive) {
    return readNpyHeader([&](std::span<std::byte> bytes) { reader.read(bytes); }, archive.file());
}

StoredValues loadMember(const StoredArray& array, std::size_t member, NumberType type) {
    const Archive archive(array.files.front());
    Archive::Reader reader(archive, member);
    const bool bigEndian = headerOf(reader, archive).bigEndian;
    StoredValues values = allocateValues(array, type, archive.file().size());
    reader.read(values.bytes);
    reader.finish();
    if (bigEndian) {
        values.swapBytes();
    }
    return values;
}

/// The numeric arrays of a NumPy archive, compressed or not.
std::vector<StoredArray> openNpz(const std::string& path) {
    constexpr std::string_view ending = ".npy";
    const Archive archive(path);
    limits::require(static_cast<double>(archive.members()), limits::arraysInFile, path, "members");
    std::vector<StoredArray> arrays;
    for (std::size_t member = 0; member < archive.members(); ++member) {
        const std::string name = archive.status(member).name;
        if (!name.ends_with(ending)) {
            continue;
        }
        Archive::Reader reader(archive, member);
        if (const NpyHeader header = headerOf(reader, archive); header.type) {
            StoredArray& array = arrays.emplace_back(StoredArray{StoredArray::Format::Npz,
                                                                 {path},
                                                                 name.substr(0, name.size() - ending.size()),
                                                                 header.shape,
                                                                 header.fortranOrder,
                                                                 header.isComplex});
            array.loadingBytes = header.type->bytes;
            array.load = [described = array, member, type = *header.type] {
                return loadMember(described, member, type);
            };
        }
    }
    return arrays;
}

} // namespace

const FileFormat npzFormat{
    .label = "NPZ",
    .endings = "npz",
    .recognises = [](const ArrayName& name) { return InputFile(name.path).readText(0, 4) == "PK\x03\x04"; },
    .openArrays = openNpz};

} // namespace volute
