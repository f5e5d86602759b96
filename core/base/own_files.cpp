#include "core/base/own_files.hpp"

#include "core/base/version.hpp"

#include <dlfcn.h>

#include <filesystem>

namespace volute {

std::string ownFile(const std::string& name) {
    Dl_info base{};
    dladdr(version, &base); // the text lies in that library
    return std::filesystem::path(base.dli_fname != nullptr ? base.dli_fname : "").replace_filename(name);
}

} // namespace volute
