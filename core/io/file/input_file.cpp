#include "core/io/file/input_file.hpp"

#include "core/base/text.hpp"
#include "core/io/file/lent_files.hpp"
#include "core/io/file/sha256.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <future>
#include <system_error>

namespace volute {
namespace {

std::string lastSystemError() { return std::generic_category().message(errno); }

int copyOfStandardInput() {
    if (::isatty(STDIN_FILENO) == 1) {
        throw refusal("standard input is a terminal", "Pipe an MRD stream into Volute, or name a file.");
    }
    std::error_code unknown;
    const std::string folder = std::filesystem::temp_directory_path(unknown);
    std::string name = folder + "/volute-XXXXXX";
    const int copy = unknown ? -1 : ::mkostemp(name.data(), O_CLOEXEC);
    const auto failed = [&] {
        return failure(
            text("standard input cannot be copied to the temporary folder {}: {}", folder, lastSystemError()),
            "Set TMPDIR to a folder with room for the scan, or save the stream and name that file.");
    };
    if (copy < 0 || ::unlink(name.c_str()) != 0) {
        throw failed();
    }
    std::vector<char> block(std::size_t{1} << 20);
    for (ssize_t got = 0; (got = ::read(STDIN_FILENO, block.data(), block.size())) != 0;) {
        if (got < 0 ? errno != EINTR : ::write(copy, block.data(), static_cast<std::size_t>(got)) != got) {
            throw failed();
        }
    }
    return copy;
}

int openForReading(const std::string& path) {
    if (!isStandardInput(path)) {
        // O_NONBLOCK: opening a named pipe would otherwise wait for ever.
        return ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    }
    // What was read is gone, so a failure stands too.
    static const std::shared_future<int> copy = std::async(std::launch::deferred, copyOfStandardInput);
    return ::fcntl(copy.get(), F_DUPFD_CLOEXEC, 0);
}

} // namespace

bool isStandardInput(const std::string& path) { return path == "-" || (path == "/dev/stdin" && !isFile(path)); }

InputFile::InputFile(std::string path)
    : path_(std::move(path)), lent_(LentFiles::find(path_)),
      descriptor_(lent_ != nullptr ? -1 : openForReading(path_)) {
    if (lent_ != nullptr) {
        size_ = lent_->head.size() + lent_->body.size();
        return;
    }
    if (descriptor_ < 0) {
        throw refusal(text("{}: cannot be opened: {}", path_, lastSystemError()),
                      "Check the path and its permissions.");
    }
    struct stat status{};
    const bool regular = ::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
    size_ = static_cast<std::size_t>(status.st_size);
    if (!regular || size_ == 0) {
        ::close(descriptor_);
        throw regular ? damaged("the file is empty")
                      : refusal(path_ + ": is a folder or a device, not a file", "Name the file itself.");
    }
}

InputFile::~InputFile() {
    if (lent_ == nullptr) {
        ::close(descriptor_);
    }
}

Error InputFile::damaged(const std::string& cause) const {
    return isStandardInput(path_) ? refusal(text("{}: in standard input, {}", path_, cause),
                                            "Check that the program before the pipe ran to its end.")
                                  : refusal(text("{}: {}", path_, cause), "Copy or export the file again.");
}

void InputFile::requireSize(double bytes) const {
    if (static_cast<double>(size_) < bytes) {
        const std::string needed = bytes < 1e18 ? toText(static_cast<std::size_t>(bytes)) : toText(bytes);
        throw damaged(text("the file is truncated: it has {} bytes and its header needs {}", size_, needed));
    }
}

void InputFile::read(std::size_t offset, std::span<std::byte> bytes) const {
    requireSize(static_cast<double>(offset) + static_cast<double>(bytes.size()));
    if (lent_ != nullptr) {
        for (const std::span<const std::byte> part : {std::as_bytes(std::span(lent_->head)), lent_->body}) {
            const std::size_t skipped = std::min(offset, part.size());
            const std::size_t count = std::min(bytes.size(), part.size() - skipped);
            std::copy_n(part.data() + skipped, count, bytes.data());
            bytes = bytes.subspan(count);
            offset -= skipped;
        }
    }
    while (!bytes.empty()) {
        const ssize_t got = ::pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (got < 0 && errno == EINTR) {
            continue;
        }
        if (got <= 0) {
            throw damaged(got == 0 ? "the file was truncated while it was being read"
                                   : "cannot be read: " + lastSystemError());
        }
        bytes = bytes.subspan(static_cast<std::size_t>(got));
        offset += static_cast<std::size_t>(got);
    }
}

std::string InputFile::readText(std::size_t offset, std::size_t count) const {
    offset = std::min(offset, size_);
    std::string contents(std::min(count, size_ - offset), '\0');
    read(offset, std::as_writable_bytes(std::span(contents)));
    return contents;
}

std::string InputFile::sha256() const {
    constexpr std::size_t blockBytes = std::size_t{1} << 20;
    Sha256 hash;
    for (std::size_t offset = 0; offset < size_; offset += blockBytes) {
        const std::string block = readText(offset, blockBytes);
        hash.add(std::as_bytes(std::span(block)));
    }
    return hash.hex();
}

bool isFile(const std::string& path) {
    std::error_code ignored;
    return LentFiles::find(path) != nullptr || std::filesystem::is_regular_file(path, ignored);
}

std::vector<std::string> filesBeside(const std::string& path, const std::string& ending) {
    const std::filesystem::path folder = std::filesystem::path(path).parent_path();
    std::vector<std::string> files;
    std::error_code unreadable;
    for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, unreadable); entry != end(entry);
         entry.increment(unreadable)) {
        if (lowercase(entry->path().extension().string()) == ending && isFile(entry->path())) {
            files.push_back(folder / entry->path().filename());
        }
    }
    std::ranges::sort(files);
    return files;
}

} // namespace volute
