#include "core/io/raw/ismrmrd/ismrmrd_file.hpp"

#include "core/base/memory.hpp"
#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/raw/ismrmrd/ismrmrd.hpp"

#include <algorithm>
#include <climits>

namespace volute {
namespace {

using hdf5::Handle;
using hdf5::openDataset;

std::vector<std::string> childrenOf(hid_t file, const std::string& group) {
    std::vector<std::string> names;
    const auto add = [](hid_t /*group*/, const char* name, const H5L_info_t* /*info*/, void* out) -> herr_t {
        static_cast<std::vector<std::string>*>(out)->emplace_back(name);
        return 0;
    };
    H5Literate_by_name(file, group.c_str(), H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names, H5P_DEFAULT);
    return names;
}

bool holdsAcquisitions(hid_t file, const std::string& group) {
    const Handle data = openDataset(file, group + "/data");
    const Handle type(H5Dget_type(data));
    return H5Tget_member_index(type, "head") >= 0 && H5Tget_member_index(type, "data") >= 0;
}

bool holdsImages(hid_t file, const std::string& group) {
    return std::ranges::any_of(childrenOf(file, group), [&](const std::string& child) {
        return openDataset(file, text("{}/{}/header", group, child)).isValid();
    });
}

/// Records whose variable-length parts HDF5 has allocated.
template <class Record> class Block {
public:
    Block(hid_t type, hsize_t count) : type_(type), space_(H5Screate_simple(1, &count, nullptr)), records_(count) {}
    ~Block() { H5Dvlen_reclaim(type_, space_, H5P_DEFAULT, records_.data()); }
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;

    bool read(hid_t dataset, hsize_t first) {
        const hsize_t count = records_.size();
        const Handle stored(H5Dget_space(dataset));
        return H5Sselect_hyperslab(stored, H5S_SELECT_SET, &first, nullptr, &count, nullptr) >= 0 &&
               H5Dread(dataset, type_, space_, stored, H5P_DEFAULT, records_.data()) >= 0;
    }
    [[nodiscard]] const std::vector<Record>& records() const { return records_; }

private:
    hid_t type_;
    Handle space_;
    std::vector<Record> records_;
};

} // namespace

bool isIsmrmrd(const std::string& path, const std::string& name) {
    return isolatedValue(path, [&] {
        const hdf5::Session session;
        const Handle file = hdf5::openReadOnly(path);
        if (!name.empty() && openDataset(file, name).isValid()) {
            return false;
        }
        return holdsAcquisitions(file, name) ||
               std::ranges::any_of(childrenOf(file, "/"), [&](const std::string& group) {
                   return holdsAcquisitions(file, group) || holdsImages(file, group);
               });
    });
}

IsmrmrdFile::IsmrmrdFile(const std::string& path, const std::string& group)
    : path_(path), group_(group.substr(group.starts_with('/') ? 1 : 0)), file_(hdf5::openReadOnly(path)),
      data_(openAcquisitions()) {
    std::array<char, PATH_MAX> home{};
    if (H5Fget_name(data_, home.data(), home.size()) > 0 && home.data() != path) {
        throw refusal(text("{}: its group '{}' is a link to another file, {}", path, group_, home.data()),
                      "Open that file itself, so that the report names what was read.");
    }
    if (const std::string missing = hdf5::missingFilter(data_); !missing.empty()) {
        throw refusal(text("{}: cannot be read: {}", path, missing), "Save it with gzip or no compression.");
    }
    const Handle space(H5Dget_space(data_));
    if (H5Sget_simple_extent_ndims(space) != 1) {
        throw damaged("its acquisitions are not a plain list");
    }
    records_ = static_cast<std::size_t>(H5Sget_simple_extent_npoints(space));
    limits::require(static_cast<double>(records_), limits::readouts, path, "readouts");
}

Handle IsmrmrdFile::openAcquisitions() {
    std::vector<std::string> groups = childrenOf(file_, "/");
    std::erase_if(groups, [this](const std::string& name) { return !holdsAcquisitions(file_, name); });
    if (group_.empty()) {
        if (groups.empty()) {
            throw refusal(path_ + ": holds ISMRMRD images, and no k-space",
                          "Open the raw data that they were made from.");
        }
        group_ = groups.size() == 1 ? groups.front() : "dataset";
        std::ranges::remove_copy(groups, std::back_inserter(otherGroups_), group_);
    }
    if (!holdsAcquisitions(file_, group_)) {
        throw refusal(text("{}: has no acquisitions in a group '{}'; the groups that have are: {}", path_, group_,
                           groups.empty() ? "none" : join(groups, ", ")),
                      "Name one as FILE:GROUP.");
    }
    return openDataset(file_, group_ + "/data");
}

Error damagedIsmrmrd(const std::string& path, const std::string& cause) {
    return refusal(text("{}: the ISMRMRD file is damaged: {}", path, cause), "Copy or convert the file again.");
}

std::string IsmrmrdFile::xml() const {
    const Handle dataset = openDataset(file_, group_ + "/xml");
    const Handle type(H5Dget_type(dataset));
    if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset))) != 1) {
        return {};
    }
    // A string of variable length tells its size only by asking for memory.
    struct Room {
        std::size_t wanted = 0;
        std::string contents;
    } room;
    const auto allocate = [](std::size_t bytes, void* state) noexcept -> void* {
        auto& given = *static_cast<Room*>(state);
        given.wanted = bytes;
        return bytes > limits::scanHeaderBytes ? nullptr : given.contents.assign(bytes, 0).data();
    };
    const Handle transfer(H5Pcreate(H5P_DATASET_XFER));
    H5Pset_vlen_mem_manager(transfer, allocate, &room, [](void*, void*) {}, nullptr);
    char* variable = nullptr;
    void* target = H5Tis_variable_str(type) > 0 ? static_cast<void*>(&variable) : allocate(H5Tget_size(type), &room);
    const bool read = target != nullptr && H5Dread(dataset, type, H5S_ALL, H5S_ALL, transfer, target) >= 0;
    limits::require(static_cast<double>(room.wanted), limits::scanHeaderBytes, path_, "bytes of header");
    if (!read) {
        throw damaged(text("its header cannot be read ({})", hdf5::lastError()));
    }
    return room.contents.substr(0, room.contents.find('\0'));
}

std::vector<Waveform> IsmrmrdFile::waveforms() const {
    const Handle dataset = openDataset(file_, group_ + "/waveforms");
    const hssize_t count = dataset.isValid() ? H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset))) : 0;
    limits::require(static_cast<double>(count), limits::readouts, path_, "waveforms");
    const Handle type = ismrmrdWaveformType();
    Block<IsmrmrdWaveform> block(type, static_cast<hsize_t>(count));
    if (count > 0 && !block.read(dataset, 0)) {
        throw damaged(text("its waveforms cannot be read ({})", hdf5::lastError()));
    }
    std::vector<Waveform> waveforms;
    for (const auto& [head, data] : block.records()) {
        if (data.len != std::size_t{head.channels} * head.number_of_samples) {
            throw damaged(text("waveform {} does not have the size that its header states", waveforms.size()));
        }
        const auto* values = static_cast<const std::uint32_t*>(data.p);
        waveforms.push_back(
            {head.waveform_id, head.time_stamp, head.sample_time_us, head.channels, {values, values + data.len}});
    }
    return waveforms;
}

bool IsmrmrdFile::hasPlainValues() const {
    const Handle type(H5Dget_type(data_));
    return std::ranges::all_of(std::array{"traj", "data"}, [&](const char* name) {
        return hdf5::isPlainFloatList(
            file_, Handle(H5Tget_member_type(type, static_cast<unsigned>(H5Tget_member_index(type, name)))));
    });
}

void IsmrmrdFile::forEach(RecordParts parts, std::size_t begin, std::size_t end,
                          const std::function<void(std::size_t, const IsmrmrdRecord&)>& visit) const {
    constexpr std::size_t blockFloats = std::size_t{4} << 20;
    constexpr std::size_t mostRecords = 1024;
    const Handle type = ismrmrdRecordType(parts);
    std::size_t largest = 1;
    for (std::size_t first = begin, count = 4; first < std::min(end, records_);
         count = std::clamp<std::size_t>(blockFloats / largest, 1, mostRecords)) {
        Block<IsmrmrdRecord> block(type, std::min(count, std::min(end, records_) - first));
        if (!block.read(data_, first)) {
            throw damaged(text("the acquisitions from {} on cannot be read ({})", first, hdf5::lastError()));
        }
        for (const IsmrmrdRecord& record : block.records()) {
            largest = std::max(largest, record.traj.len + record.data.len);
            visit(first++, record);
        }
    }
}

} // namespace volute
