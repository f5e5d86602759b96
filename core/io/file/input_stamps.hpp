#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace volute {

/// What the file system says of some files, to tell later whether any was written to, replaced or removed.
class InputStamps {
public:
    /// A file that is known already keeps its first stamp.
    void add(const std::vector<std::string>& paths);
    /// Empty if none has changed.
    [[nodiscard]] std::string firstChanged() const;
    void requireUnchanged() const;
    /// Paths that still lead to the files once the working folder has changed.
    [[nodiscard]] std::vector<std::string> absolutePaths() const;
    /// Of one of them, or nothing if that has changed. A path that is not known comes back as it is.
    [[nodiscard]] std::optional<std::string> pathIfUnchanged(const std::string& path) const;

private:
    /// The inode, the size and the time of the last write; zeros for a missing file.
    using Stamp = std::array<std::int64_t, 4>;
    static Stamp stampOf(const std::string& path);

    struct Known {
        std::string absolute;
        Stamp stamp;

        [[nodiscard]] bool hasChanged() const { return stampOf(absolute) != stamp; }
    };
    std::map<std::string, Known> stamps_;
};

} // namespace volute
