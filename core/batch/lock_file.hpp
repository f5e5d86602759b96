#pragma once

#include "core/base/observer.hpp"

namespace volute::batch {

/// Numbered locks between processes, which end with the last process that has the file open. Children inherit them.
/// On a file system without locks, every attempt succeeds.
class LockFile {
public:
    enum class Mode : std::uint8_t { Shared, Sole };

    explicit LockFile(const std::string& path);
    ~LockFile();
    LockFile(const LockFile&) = delete;
    LockFile& operator=(const LockFile&) = delete;

    /// Whether the file system has locks.
    [[nodiscard]] bool isReal() const;
    /// It may change the mode of a lock that is already held.
    [[nodiscard]] bool tryLock(std::size_t number, Mode mode) const;
    /// Waits for the sole lock, and holds it during the work.
    void during(std::size_t number, const Observer& observer, const std::function<void()>& work) const;

private:
    [[nodiscard]] bool set(std::size_t number, short type) const;

    int descriptor_;
};

} // namespace volute::batch
