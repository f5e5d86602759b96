#pragma once

#include <array>
#include <cstdint>
#include <map>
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

private:
    /// The inode, the size and the time of the last write; zeros for a missing file.
    using Stamp = std::array<std::int64_t, 4>;
    static Stamp stampOf(const std::string& path);

    std::map<std::string, Stamp> stamps_;
};

} // namespace volute
