#include "core/io/hdf5/hdf5_heap.hpp"

#include <array>
#include <memory>

namespace volute::hdf5 {
namespace {

constexpr const char* placeTag = "volute: heap place";

/// A conversion that leaves the stored bytes as they are. It accepts only our own tag, so other readers never meet it.
herr_t keepPlace(hid_t stored, hid_t wanted, H5T_cdata_t* state, std::size_t /*count*/, std::size_t /*stride*/,
                 std::size_t /*backgroundStride*/, void* /*values*/, void* /*background*/, hid_t /*transfer*/) {
    if (state->command != H5T_CONV_INIT) {
        return 0;
    }
    state->need_bkg = H5T_BKG_NO;
    const std::unique_ptr<char, herr_t (*)(void*)> tag(H5Tget_tag(wanted), H5free_memory);
    return tag && std::string_view(tag.get()) == placeTag && H5Tget_size(stored) == sizeof(HeapPlace) ? 0 : -1;
}

/// A collection and each object in it start with 16 bytes that end in a size.
struct Lead {
    std::array<char, 8> kind;
    std::uint64_t bytes;
};

} // namespace

bool isPlainFloatList(hid_t file, hid_t type) {
    const Handle creation(H5Fget_create_plist(file));
    std::size_t addressBytes = 0;
    std::size_t lengthBytes = 0;
    hsize_t userBlock = 1;
    H5Pget_sizes(creation, &addressBytes, &lengthBytes);
    H5Pget_userblock(creation, &userBlock);
    return addressBytes == 8 && lengthBytes == 8 && userBlock == 0 && H5Tget_class(type) == H5T_VLEN &&
           H5Tequal(Handle(H5Tget_super(type)), H5T_IEEE_F32LE) > 0;
}

Handle heapPlaceType() {
    Handle type(H5Tcreate(H5T_OPAQUE, sizeof(HeapPlace)));
    H5Tset_tag(type, placeTag);
    [[maybe_unused]] static const herr_t registered =
        H5Tregister(H5T_PERS_SOFT, placeTag, Handle(H5Tvlen_create(H5T_NATIVE_FLOAT)), type, keepPlace);
    return type;
}

Error Heap::damaged() const {
    return file_.damaged("the HDF5 file is damaged: its samples are not where its records say");
}

const std::map<std::size_t, Heap::Object>& Heap::objectsOf(std::size_t collection) {
    if (const auto known = recent_.find(collection); known != recent_.end()) {
        return known->second;
    }
    const auto leadAt = [this](std::size_t offset) {
        Lead lead{};
        file_.read(offset, std::as_writable_bytes(std::span(&lead, 1)));
        return lead;
    };
    const Lead whole = leadAt(collection);
    if (std::string_view(whole.kind.data(), 5) != "GCOL\1" || whole.bytes > file_.size() - collection) {
        throw damaged();
    }
    std::map<std::size_t, Object> objects;
    const std::size_t end = collection + whole.bytes;
    for (std::size_t offset = collection + sizeof(Lead); offset + sizeof(Lead) <= end;) {
        const Lead lead = leadAt(offset);
        const std::size_t index =
            static_cast<unsigned char>(lead.kind[0]) + std::size_t{256} * static_cast<unsigned char>(lead.kind[1]);
        offset += sizeof(Lead);
        if (index == 0) {
            break; // the free space, which comes last
        }
        if (lead.bytes > end - offset) {
            throw damaged();
        }
        objects[index] = {offset, lead.bytes};
        offset += (lead.bytes + 7) / 8 * 8;
    }
    constexpr std::size_t mostRecent = 64;
    if (recent_.size() == mostRecent) {
        recent_.clear();
    }
    return recent_[collection] = std::move(objects);
}

std::span<const float> Heap::read(const HeapPlace& place) {
    if (place.count == 0) {
        return {};
    }
    const auto& objects = objectsOf(place.collection);
    const auto object = objects.find(place.index);
    if (object == objects.end() || object->second.bytes != place.count * sizeof(float)) {
        throw damaged();
    }
    values_.resize(place.count);
    file_.read(object->second.offset, std::as_writable_bytes(std::span(values_)));
    return values_;
}

} // namespace volute::hdf5
