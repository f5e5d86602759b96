#include "core/io/file/input_stamps.hpp"

#include "core/base/error.hpp"
#include "core/base/types.hpp"
#include "core/io/file/input_file.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

namespace volute {

InputStamps::Stamp InputStamps::stampOf(const std::string& path) {
    struct stat status{};
    if (isStandardInput(path) || ::stat(path.c_str(), &status) != 0) {
        return {};
    }
    return {static_cast<std::int64_t>(status.st_ino), status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

void InputStamps::add(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
        std::error_code noFolder;
        const std::string absolute = std::filesystem::absolute(path, noFolder);
        stamps_.try_emplace(path, Known{isStandardInput(path) || noFolder ? path : absolute, stampOf(path)});
    }
}

std::string InputStamps::firstChanged() const {
    const auto changed = std::ranges::find_if(stamps_, [](const auto& known) { return known.second.hasChanged(); });
    return changed == stamps_.end() ? "" : changed->first;
}

void InputStamps::requireUnchanged() const {
    if (const std::string path = firstChanged(); !path.empty()) {
        throw failure(path + ": changed while the job was running, so the result could mix two versions of it",
                      "Wait until the file is complete, and run the job again.");
    }
}

std::vector<std::string> InputStamps::absolutePaths() const {
    return mapped<std::vector<std::string>>(stamps_, [](const auto& known) { return known.second.absolute; });
}

std::optional<std::string> InputStamps::pathIfUnchanged(const std::string& path) const {
    const auto known = stamps_.find(path);
    if (known == stamps_.end()) {
        return path;
    }
    return known->second.hasChanged() ? std::nullopt : std::optional(known->second.absolute);
}

} // namespace volute
