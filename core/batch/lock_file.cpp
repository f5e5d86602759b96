#include "core/batch/lock_file.hpp"

#include "core/base/text.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <limits>
#include <thread>

namespace volute::batch {

LockFile::LockFile(const std::string& path) : descriptor_(::open(path.c_str(), O_RDWR | O_CREAT, 0666)) {
    if (descriptor_ < 0) {
        throw refusal(text("{}: cannot be written: {}", path, std::generic_category().message(errno)),
                      "Choose another folder.");
    }
}

LockFile::~LockFile() { ::close(descriptor_); }

bool LockFile::set(std::size_t number, short type) const {
    struct flock range{};
    range.l_type = type;
    range.l_start = static_cast<off_t>(number);
    range.l_len = 1;
    return ::fcntl(descriptor_, F_OFD_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

bool LockFile::isReal() const {
    struct flock range{};
    range.l_type = F_UNLCK;
    range.l_start = std::numeric_limits<int>::max(); // beyond every lock that is used
    range.l_len = 1;
    struct flock taken = range;
    taken.l_type = F_RDLCK;
    return ::fcntl(descriptor_, F_OFD_SETLK, &taken) == 0 && ::fcntl(descriptor_, F_OFD_SETLK, &range) == 0;
}

bool LockFile::tryLock(std::size_t number, Mode mode) const {
    return set(number, mode == Mode::Sole ? F_WRLCK : F_RDLCK);
}

void LockFile::during(std::size_t number, const Observer& observer, const std::function<void()>& work) const {
    while (!tryLock(number, Mode::Sole)) {
        observer.throwIfStopped();
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    try {
        work();
    } catch (...) {
        std::ignore = set(number, F_UNLCK);
        throw;
    }
    std::ignore = set(number, F_UNLCK);
}

} // namespace volute::batch
