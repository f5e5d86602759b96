#include "app/child_process.hpp"

#include "core/base/text.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <thread>

namespace volute::app {

std::string ownProgram() { return std::filesystem::read_symlink("/proc/self/exe"); }

int becomeProgram(std::vector<std::string> words) {
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    ::execvp(pointers.front(), pointers.data());
    return errno;
}

int runChild(const std::vector<std::string>& words, const Observer& observer) {
    std::signal(SIGCHLD, SIG_DFL); // where it is ignored, a child leaves no status
    const pid_t parent = ::getpid();
    const pid_t child = ::fork();
    if (child < 0) {
        throw failure(text("{}: cannot be started: {}", words.front(), std::generic_category().message(errno)),
                      "Close other programs.");
    }
    if (child == 0) {
        std::signal(SIGTERM, SIG_DFL);
        ::prctl(PR_SET_PDEATHSIG, SIGTERM);
        if (::getppid() == parent) {
            becomeProgram(words);
        }
        ::_exit(notStarted);
    }
    int status = 0;
    while (::waitpid(child, &status, WNOHANG) == 0) {
        if (observer.stopRequested()) {
            ::kill(child, SIGTERM);
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    observer.throwIfStopped();
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

} // namespace volute::app
