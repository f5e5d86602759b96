#include "core/io/hdf5/hdf5_writer.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace volute::hdf5 {
namespace {

Handle createInMemory() {
    const Handle access(H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_fapl_core(access, std::size_t{16} << 20, false);
    // The name is never opened, but HDF5 looks for it.
    return Handle(H5Fcreate("/dev/null/volute", H5F_ACC_TRUNC, H5P_DEFAULT, access));
}

std::size_t checkedSize(ssize_t result) {
    if (result < 0) {
        throw failure(text("HDF5 could not build the file ({})", lastError()), "Write less, or another format.");
    }
    return static_cast<std::size_t>(result);
}

} // namespace

MemoryFile::MemoryFile() : file_(createInMemory()) {}

void MemoryFile::addArray(const char* name, hid_t type, const std::vector<hsize_t>& shape, const void* values) {
    const Handle dataset = createDataset(file_, name, type, shape, Growth::List);
    checkedSize(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
}

void MemoryFile::addTexts(const char* name, const std::string& contents, std::size_t count) {
    const Handle string(H5Tcopy(H5T_C_S1));
    H5Tset_size(string, H5T_VARIABLE);
    const std::vector<const char*> texts(count, contents.c_str());
    addArray(name, string, {count}, static_cast<const void*>(texts.data()));
}

Array<std::byte> MemoryFile::bytes() {
    checkedSize(H5Fflush(file_, H5F_SCOPE_GLOBAL));
    Array<std::byte> image(checkedSize(H5Fget_file_image(file_, nullptr, 0)));
    checkedSize(H5Fget_file_image(file_, image.data(), image.size()));
    return image;
}

} // namespace volute::hdf5
