#include "core/io/file/forking.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <tuple>

namespace volute {
namespace {

#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34 && !defined(VOLUTE_SANITIZED)
/// Those of every heap, of the list of open files, and of the loader. It never returns if another thread held one.
void passThroughLocks() {
    ::mallinfo2();
    if (FILE* file = std::fopen("/dev/null", "re")) {
        std::ignore = std::fclose(file);
    }
    Dl_info unused{};
    ::dladdr(&unused, &unused);
}

/// Negative if the child has not passed within this time.
pid_t forkWithin(int milliseconds) {
    std::array<int, 2> ready{};
    if (::pipe2(ready.data(), O_CLOEXEC) != 0) {
        return -1;
    }
    pid_t child = ::_Fork();
    if (child == 0) {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        passThroughLocks();
        std::ignore = ::write(ready[1], "", 1);
    } else if (pollfd answer{ready[0], POLLIN, 0}; child > 0 && ::poll(&answer, 1, milliseconds) <= 0) {
        ::kill(child, SIGKILL);
        while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
        }
        child = -1;
    }
    ::close(ready[0]);
    ::close(ready[1]);
    return child;
}
#else
// A sanitizer's own handlers must run.
pid_t forkWithin(int /*milliseconds*/) { return -1; }
#endif

} // namespace

pid_t forkAlone() {
    constexpr int tries = 30;
    pid_t child = -1;
    for (int attempt = 1; attempt <= tries && child < 0; ++attempt) {
        child = forkWithin(20 * attempt);
    }
    child = child < 0 ? ::fork() : child;
    if (child == 0) {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    return child;
}

} // namespace volute
