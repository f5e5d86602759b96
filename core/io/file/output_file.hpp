#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <vector>

namespace volute {

enum class Overwrite : std::uint8_t { No, Yes };

/// Whether Volute wrote this file.
using OwnFileTest = bool (*)(const std::string& path);

/// A file that appears whole or not at all. Until `commit` it has no name, so even a kill leaves nothing; on file
/// systems that cannot do that, it has a hidden one.
class OutputFile {
public:
    /// Errors name `shownPath`, if there is one.
    OutputFile(std::string path, Overwrite overwrite, const std::string& shownPath = {});
    /// Removes what was not committed.
    ~OutputFile();
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;

    void write(std::span<const std::byte> bytes);
    void write(std::string_view characters) { write(std::as_bytes(std::span(characters))); }
    /// For a library that writes by name. From here on, a kill leaves that hidden file.
    const std::string& hiddenName();
    /// Waits for the disk. Every error of writing has shown by then.
    void flush();
    [[nodiscard]] std::size_t bytes() const;
    void commit();

private:
    std::string path_;
    std::string shownPath_;
    std::string temporary_; ///< empty while it has no name
    Overwrite overwrite_;
    int descriptor_ = -1;
};

/// A folder of files named 000001.dcm and on, which appears whole or not at all. It is filled under a hidden name.
class OutputFolder {
public:
    OutputFolder(std::string path, Overwrite overwrite, OwnFileTest isOwn);
    ~OutputFolder();
    OutputFolder(const OutputFolder&) = delete;
    OutputFolder& operator=(const OutputFolder&) = delete;

    void add(std::span<const std::byte> bytes);
    [[nodiscard]] std::size_t bytes() const;
    void commit();

private:
    std::string path_;
    std::string temporary_;
    Overwrite overwrite_;
    OwnFileTest isOwn_;
    std::size_t files_ = 0;
};

/// Outputs that belong together. All are on the disk before any appears, so a full disk replaces none.
class Outputs {
public:
    explicit Outputs(Overwrite overwrite) : overwrite_(overwrite) {}

    OutputFile& file(const std::string& path) { return file(path, overwrite_); }
    OutputFile& file(const std::string& path, Overwrite overwrite) { return files_.emplace_back(path, overwrite); }
    OutputFolder& folder(const std::string& path, OwnFileTest isOwn) {
        return folders_.emplace_back(path, overwrite_, isOwn);
    }
    /// Of all that is written so far.
    [[nodiscard]] std::size_t bytes() const;
    void commit();

private:
    Overwrite overwrite_;
    std::list<OutputFile> files_;
    std::list<OutputFolder> folders_;
};

/// Refuses a path that exists without leave to overwrite it, or that cannot be created. Call it before long work.
void requireWritable(const std::string& path, Overwrite overwrite);
/// The same for an OutputFolder. It never replaces a folder that holds anything but such files of Volute's own.
void requireWritableFolder(const std::string& path, Overwrite overwrite, OwnFileTest isOwn);
/// Refuses outputs that would replace an input or each other, whatever leave there is to overwrite.
void requireDistinct(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

/// Of a file, or of the files in a folder. 0 if there is none.
std::size_t bytesOnDisk(const std::string& path);

/// Whether this is one of the hidden names that a kill can leave behind.
bool isUnfinishedOutput(const std::string& name);

void writeTextFile(const std::string& path, std::string_view contents, Overwrite overwrite);

} // namespace volute
