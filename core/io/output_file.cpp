#include "core/io/output_file.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>

namespace volute {
namespace {

namespace fs = std::filesystem;

fs::path folderOf(const std::string& path) {
    return fs::path(path).has_parent_path() ? fs::path(path).parent_path() : ".";
}

Error alreadyExists(const std::string& path) {
    return refusal(path + ": already exists", "Choose another name, or overwrite it with --force.");
}

/// Through links too, and whether or not the file exists yet.
bool sameFile(const std::string& a, const std::string& b) {
    std::error_code error;
    if (fs::equivalent(a, b, error)) {
        return true;
    }
    const fs::path first = fs::weakly_canonical(fs::absolute(a, error), error);
    return !first.empty() && first == fs::weakly_canonical(fs::absolute(b, error), error);
}

} // namespace

void requireWritable(const std::string& path, Overwrite overwrite) {
    std::error_code ignored;
    const fs::file_status status = fs::status(path, ignored);
    if (path.empty() || (fs::exists(status) && !fs::is_regular_file(status))) {
        throw refusal(path + ": is not the name of an ordinary file", "Name a file to write.");
    }
    if (overwrite == Overwrite::No && fs::exists(fs::symlink_status(path, ignored))) {
        throw alreadyExists(path);
    }
    if (!fs::is_directory(folderOf(path), ignored) || ::access(folderOf(path).c_str(), W_OK | X_OK) != 0) {
        throw refusal(path + ": its folder does not exist or cannot be written to",
                      "Create the folder, or choose another.");
    }
}

void requireDistinct(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs) {
    for (auto output = outputs.begin(); output != outputs.end(); ++output) {
        const auto isSame = [&](const std::string& other) { return sameFile(*output, other); };
        if (std::ranges::any_of(inputs, isSame)) {
            throw refusal(*output + ": is also an input, and inputs are never overwritten",
                          "Choose another name for the output.");
        }
        if (std::any_of(outputs.begin(), output, isSame)) {
            throw refusal(*output + ": is named for two outputs", "Give each output a name of its own.");
        }
    }
}

OutputFile::OutputFile(std::string path, Overwrite overwrite) : path_(std::move(path)), overwrite_(overwrite) {
    static std::atomic<unsigned> serial{0};
    requireWritable(path_, overwrite);
    while (descriptor_ < 0) {
        temporary_ = folderOf(path_) / text(".volute-", ::getpid(), "-", serial++, ".part");
        descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor_ < 0 && errno != EEXIST) {
            fail();
        }
    }
}

OutputFile::~OutputFile() {
    ::close(descriptor_);
    ::unlink(temporary_.c_str());
}

void OutputFile::fail() const {
    throw failure(path_ + ": cannot be written: " + std::generic_category().message(errno),
                  "Free some space, or write to another folder.");
}

void OutputFile::write(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
        if (written >= 0) {
            bytes = bytes.subspan(static_cast<std::size_t>(written));
        } else if (errno != EINTR) {
            fail();
        }
    }
}

void OutputFile::flush() {
    if (::fsync(descriptor_) != 0) {
        fail();
    }
}

void OutputFile::commit() {
    flush();
    if (overwrite_ == Overwrite::No) {
        // Unlike rename, link spares a file that another job wrote meanwhile. Some file systems have no links.
        if (::link(temporary_.c_str(), path_.c_str()) == 0) {
            return;
        }
        if (::access(path_.c_str(), F_OK) == 0) {
            throw alreadyExists(path_);
        }
    }
    if (::rename(temporary_.c_str(), path_.c_str()) != 0) {
        fail();
    }
}

void writeTextFile(const std::string& path, std::string_view contents, Overwrite overwrite) {
    OutputFile file(path, overwrite);
    file.write(contents);
    file.commit();
}

} // namespace volute
