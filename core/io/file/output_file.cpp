#include "core/io/file/output_file.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

#include <fcntl.h>
#include <sys/stat.h>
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
    return refusal(path + ": already exists", "Choose another name, or overwrite it with [[force]].");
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

Error cannotWrite(const std::string& path) {
    return failure(text("{}: cannot be written: {}", path, std::generic_category().message(errno)),
                   "Free some space, or write to another folder.");
}

constexpr std::string_view hiddenStart = ".volute-";
constexpr std::string_view hiddenEnd = ".part";

/// Tries hidden names beside `path` until `create` makes one.
template <class Create>
std::string createHidden(const std::string& path, const std::string& shownPath, const Create& create) {
    static std::atomic<unsigned> serial{0};
    while (true) {
        std::string name = folderOf(path) / text("{}{}-{}{}", hiddenStart, ::getpid(), serial++, hiddenEnd);
        if (create(name.c_str())) {
            return name;
        }
        if (errno != EEXIST) {
            throw cannotWrite(shownPath);
        }
    }
}

void requireCreatable(const std::string& path, Overwrite overwrite) {
    std::error_code ignored;
    if (overwrite == Overwrite::No && fs::exists(fs::symlink_status(path, ignored))) {
        throw alreadyExists(path);
    }
    if (!fs::is_directory(folderOf(path), ignored) || ::access(folderOf(path).c_str(), W_OK | X_OK) != 0) {
        throw refusal(path + ": its folder does not exist or cannot be written to",
                      "Create the folder, or choose another.");
    }
}

constexpr std::size_t memberDigits = 6;
constexpr std::string_view memberEnding = ".dcm";

bool isMember(const fs::directory_entry& entry) {
    const std::string stem = entry.path().stem();
    return entry.is_regular_file() && entry.path().extension() == memberEnding && stem.size() >= memberDigits &&
           parseCount(stem);
}

} // namespace

void requireWritable(const std::string& path, Overwrite overwrite) {
    std::error_code ignored;
    const fs::file_status status = fs::status(path, ignored);
    if (path.empty() || (fs::exists(status) && !fs::is_regular_file(status))) {
        throw refusal(path + ": is not the name of an ordinary file", "Name a file to write.");
    }
    requireCreatable(path, overwrite);
}

void requireWritableFolder(const std::string& path, Overwrite overwrite, OwnFileTest isOwn) {
    requireCreatable(path, overwrite);
    std::error_code error;
    const fs::file_status status = fs::symlink_status(path, error);
    const auto mayGo = [&](const fs::directory_entry& entry) {
        return isMember(entry) && (bytesOnDisk(entry.path()) == 0 || isOwn(entry.path()));
    };
    if (fs::exists(status) &&
        (!fs::is_directory(status) || !std::ranges::all_of(fs::directory_iterator(path, error), mayGo) || error)) {
        throw refusal(path + ": exists and is not a series that Volute wrote, so it is never replaced",
                      "Choose another name.");
    }
}

void requireDistinct(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs) {
    for (auto output = outputs.begin(); output != outputs.end(); ++output) {
        const auto isSame = [&](const std::string& other) { return sameFile(*output, other); };
        const auto isOrHolds = [&](const std::string& input) { return isSame(input) || isSame(folderOf(input)); };
        if (std::ranges::any_of(inputs, isOrHolds)) {
            throw refusal(*output + ": is also an input, and inputs are never overwritten",
                          "Choose another name for the output.");
        }
        if (std::any_of(outputs.begin(), output, isSame)) {
            throw refusal(*output + ": is named for two outputs", "Give each output a name of its own.");
        }
    }
}

OutputFile::OutputFile(std::string path, Overwrite overwrite, const std::string& shownPath)
    : path_(std::move(path)), shownPath_(shownPath.empty() ? path_ : shownPath), overwrite_(overwrite) {
    requireWritable(path_, overwrite);
    // A file without a name can be given one only through /proc.
    if (::access("/proc/self/fd", X_OK) == 0) {
        descriptor_ = ::open(folderOf(path_).c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
    }
    if (descriptor_ < 0) {
        temporary_ = createHidden(path_, shownPath_, [this](const char* name) {
            descriptor_ = ::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
            return descriptor_ >= 0;
        });
    }
}

OutputFile::~OutputFile() {
    ::close(descriptor_);
    ::unlink(temporary_.c_str());
}

void OutputFile::write(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
        if (written >= 0) {
            bytes = bytes.subspan(static_cast<std::size_t>(written));
        } else if (errno != EINTR) {
            throw cannotWrite(shownPath_);
        }
    }
}

void OutputFile::flush() {
    if (::fsync(descriptor_) != 0) {
        throw cannotWrite(shownPath_);
    }
}

std::size_t OutputFile::bytes() const {
    struct stat status{};
    if (::fstat(descriptor_, &status) != 0) {
        throw cannotWrite(shownPath_);
    }
    return static_cast<std::size_t>(status.st_size);
}

const std::string& OutputFile::hiddenName() {
    if (temporary_.empty()) {
        temporary_ = createHidden(path_, shownPath_, [this](const char* name) {
            return ::linkat(AT_FDCWD, text("/proc/self/fd/{}", descriptor_).c_str(), AT_FDCWD, name,
                            AT_SYMLINK_FOLLOW) == 0;
        });
    }
    return temporary_;
}

void OutputFile::commit() {
    flush();
    hiddenName();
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
        throw cannotWrite(shownPath_);
    }
}

OutputFolder::OutputFolder(std::string path, Overwrite overwrite, OwnFileTest isOwn)
    : path_(std::move(path)), overwrite_(overwrite), isOwn_(isOwn) {
    requireWritableFolder(path_, overwrite, isOwn);
    temporary_ = createHidden(path_, path_, [](const char* name) { return ::mkdir(name, 0777) == 0; });
}

// After a commit, the hidden name holds the folder that was replaced, if any.
OutputFolder::~OutputFolder() {
    std::error_code ignored;
    fs::remove_all(temporary_, ignored);
}

void OutputFolder::add(std::span<const std::byte> bytes) {
    const std::string number = toText(++files_);
    const std::string padding(memberDigits - std::min(memberDigits, number.size()), '0');
    OutputFile file(fs::path(temporary_) / text("{}{}{}", padding, number, memberEnding), Overwrite::No, path_);
    file.write(bytes);
    file.commit();
}

std::size_t OutputFolder::bytes() const { return bytesOnDisk(temporary_); }

void OutputFolder::commit() {
    requireWritableFolder(path_, overwrite_, isOwn_);
    // A rename cannot replace a folder that has files, so this one spares another job's.
    if (::rename(temporary_.c_str(), path_.c_str()) == 0) {
        return;
    }
    if (errno != ENOTEMPTY && errno != EEXIST) {
        throw cannotWrite(path_);
    }
    if (overwrite_ == Overwrite::No) {
        throw alreadyExists(path_);
    }
    if (::renameat2(AT_FDCWD, temporary_.c_str(), AT_FDCWD, path_.c_str(), RENAME_EXCHANGE) == 0) {
        return;
    }
    // Some file systems cannot exchange two names. The old series then steps aside first.
    const std::string old =
        createHidden(path_, path_, [this](const char* name) { return ::rename(path_.c_str(), name) == 0; });
    if (::rename(temporary_.c_str(), path_.c_str()) != 0) {
        const int cause = errno;
        ::rename(old.c_str(), path_.c_str());
        errno = cause;
        throw cannotWrite(path_);
    }
    temporary_ = old;
}

std::size_t Outputs::bytes() const {
    std::size_t total = 0;
    std::ranges::for_each(files_, [&](const OutputFile& file) { total += file.bytes(); });
    std::ranges::for_each(folders_, [&](const OutputFolder& folder) { total += folder.bytes(); });
    return total;
}

void Outputs::commit() {
    std::ranges::for_each(files_, &OutputFile::flush);
    std::ranges::for_each(folders_, &OutputFolder::commit);
    std::ranges::for_each(files_, &OutputFile::commit);
}

std::size_t bytesOnDisk(const std::string& path) {
    std::error_code error;
    const auto sizeOf = [&](const fs::path& file) {
        const std::size_t size = fs::file_size(file, error);
        return error ? 0 : size;
    };
    std::size_t total = sizeOf(path);
    std::ranges::for_each(fs::directory_iterator(path, error), [&](const fs::path& file) { total += sizeOf(file); });
    return total;
}

bool isUnfinishedOutput(const std::string& name) { return name.starts_with(hiddenStart) && name.ends_with(hiddenEnd); }

void writeTextFile(const std::string& path, std::string_view contents, Overwrite overwrite) {
    OutputFile file(path, overwrite);
    file.write(contents);
    file.commit();
}

} // namespace volute
