#pragma once

#include <map>
#include <span>
#include <string>

namespace volute {

/// Memory of a caller's that is read as if it were a file with a head and then a body.
struct LentFile {
    std::string head;
    std::span<const std::byte> body;
};

/// While it lives, this thread finds these files under their names.
class LentFiles {
public:
    explicit LentFiles(std::map<std::string, LentFile> files);
    ~LentFiles();
    LentFiles(const LentFiles&) = delete;
    LentFiles& operator=(const LentFiles&) = delete;

    /// "traj[...]". Its dots make it a path to every option that also takes words.
    static std::string nameFor(const std::string& argument) { return argument + "[...]"; }
    /// Null if there is none.
    static const LentFile* find(const std::string& name);

private:
    std::map<std::string, LentFile> files_;
    const LentFiles* outer_;
};

} // namespace volute
