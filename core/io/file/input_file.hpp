#pragma once

#include "core/base/error.hpp"

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace volute {

struct LentFile;

/// Whether this name stands for standard input.
bool isStandardInput(const std::string& path);

/// A file opened read-only. Opening refuses one that is missing, empty or not a file. Standard input is first copied to
/// a temporary file without a name, since a scan is read more than once. One of the LentFiles is read where it lies.
class InputFile {
public:
    explicit InputFile(std::string path);
    ~InputFile();
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] std::size_t size() const { return size_; }
    /// Refuses the file as truncated unless it has this many bytes.
    void requireSize(double bytes) const;
    void read(std::size_t offset, std::span<std::byte> bytes) const;
    /// In this machine's byte order.
    template <class T> [[nodiscard]] T valueAt(std::size_t offset) const {
        T value{};
        read(offset, std::as_writable_bytes(std::span(&value, 1)));
        return value;
    }
    /// Up to `count` bytes; fewer at the end of the file.
    [[nodiscard]] std::string readText(std::size_t offset, std::size_t count) const;
    [[nodiscard]] std::string sha256() const;

    [[nodiscard]] Error damaged(const std::string& cause) const;

private:
    std::string path_;
    const LentFile* lent_;
    int descriptor_;
    std::size_t size_ = 0;
};

bool isFile(const std::string& path);
/// The files in the same folder that have this ending in any case, by name.
std::vector<std::string> filesBeside(const std::string& path, const std::string& ending);

} // namespace volute
