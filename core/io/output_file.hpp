#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace volute {

enum class Overwrite : std::uint8_t { No, Yes };

/// A file that appears whole or not at all: it is written beside its path, and renamed by `commit`.
class OutputFile {
public:
    OutputFile(std::string path, Overwrite overwrite);
    /// Removes what was not committed.
    ~OutputFile();
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;

    void write(std::span<const std::byte> bytes);
    void write(std::string_view characters) { write(std::as_bytes(std::span(characters))); }
    /// Waits for the disk. Every error of writing has shown by then.
    void flush();
    void commit();

private:
    [[noreturn]] void fail() const;

    std::string path_;
    std::string temporary_;
    Overwrite overwrite_;
    int descriptor_ = -1;
};

/// Refuses a path that exists without leave to overwrite it, or that cannot be created. Call it before long work.
void requireWritable(const std::string& path, Overwrite overwrite);
/// Refuses outputs that would replace an input or each other, whatever leave there is to overwrite.
void requireDistinct(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

void writeTextFile(const std::string& path, std::string_view contents, Overwrite overwrite);

} // namespace volute
