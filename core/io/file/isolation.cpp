#include "core/io/file/isolation.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/forking.hpp"
#include "core/io/file/input_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <mutex>

namespace volute {
namespace {

constexpr std::size_t pieceBytes = std::size_t{1} << 20;
constexpr double mebibyte = 1 << 20;

std::recursive_mutex libraryMutex;
/// A child has one thread, and a mutex that it cannot own.
bool isChild = false;

struct FrameHead {
    std::size_t kind;
    std::size_t bytes;
};

void lowerLimit(int resource, double value) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_cur = std::min(limit.rlim_cur, static_cast<rlim_t>(std::min(value, 0x1p62)));
    ::setrlimit(resource, &limit);
}

[[noreturn]] void runChild(int pipe, double addressSpace, double seconds, const std::function<void(Sender&)>& work) {
    isChild = true;
    ::prctl(PR_SET_DUMPABLE, 0);
    for (const int fatal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGXCPU}) {
        std::ignore = std::signal(fatal, SIG_DFL);
    }
    // The last words of a library would only confuse.
    ::dup2(::open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    lowerLimit(RLIMIT_AS, addressSpace);
    lowerLimit(RLIMIT_CPU, seconds);
    Sender out(pipe);
    try {
        try {
            work(out);
            out.flush();
            out.send(Sender::Frame::End, {});
        } catch (const Error& error) {
            out.flush();
            const std::string both = error.what() + ('\0' + error.remedy().text);
            out.send(Sender::Frame::Refusal, std::as_bytes(std::span(both)));
        }
    } catch (...) {
        ::_exit(1);
    }
    ::_exit(0);
}

/// Ends the child, whether or not it has finished.
class Child {
public:
    Child(pid_t process, int pipe) : process_(process), pipe_(pipe) {}
    ~Child() {
        ::close(pipe_);
        if (process_ > 0 && ::waitpid(process_, nullptr, WNOHANG) == 0) {
            ::kill(process_, SIGKILL);
            while (::waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
            }
        }
    }
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

private:
    pid_t process_;
    int pipe_;
};

} // namespace

LibraryLock::LibraryLock() {
    if (!isChild) {
        libraryMutex.lock();
    }
}

LibraryLock::~LibraryLock() {
    if (!isChild) {
        libraryMutex.unlock();
    }
}

void Sender::send(Frame kind, std::span<const std::byte> bytes) const {
    const FrameHead head{static_cast<std::size_t>(kind), bytes.size()};
    for (std::span<const std::byte> left : {std::span<const std::byte>(std::as_bytes(std::span(&head, 1))), bytes}) {
        while (!left.empty()) {
            const ssize_t written = ::write(pipe_, left.data(), left.size());
            if (written < 0 && errno != EINTR) {
                ::_exit(1);
            }
            left = left.subspan(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
        }
    }
}

void Sender::flush() {
    send(Frame::Values, waiting_);
    waiting_.clear();
}

void Sender::putBytes(std::span<const std::byte> bytes) {
    constexpr std::size_t mostWaiting = std::size_t{1} << 16;
    if (waiting_.size() + bytes.size() <= mostWaiting) {
        waiting_.insert(waiting_.end(), bytes.begin(), bytes.end());
    } else {
        flush();
        send(Frame::Values, bytes);
    }
}

void Sender::handOver(std::span<std::byte> bytes) {
    const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
    while (!bytes.empty()) {
        const std::size_t past = reinterpret_cast<std::uintptr_t>(bytes.data()) % page;
        const std::span<std::byte> piece = bytes.first(std::min(bytes.size(), past > 0 ? page - past : pieceBytes));
        putBytes(piece);
        if (piece.size() == pieceBytes) {
            ::madvise(piece.data(), piece.size(), MADV_DONTNEED);
        }
        bytes = bytes.subspan(piece.size());
    }
}

void Receiver::readRaw(std::span<std::byte> bytes) {
    constexpr std::size_t aheadBytes = std::size_t{1} << 16;
    const auto readSome = [this](std::span<std::byte> room) {
        ssize_t got = 0;
        while ((got = ::read(pipe_, room.data(), room.size())) < 0 && errno == EINTR) {
        }
        if (got <= 0) {
            refuseDeath_();
        }
        return static_cast<std::size_t>(got);
    };
    while (!bytes.empty()) {
        if (taken_ == arrived_.size() && bytes.size() >= aheadBytes) {
            bytes = bytes.subspan(readSome(bytes));
            continue;
        }
        if (taken_ == arrived_.size()) {
            arrived_.resize(aheadBytes);
            arrived_.resize(readSome(arrived_));
            taken_ = 0;
        }
        const std::size_t count = std::min(bytes.size(), arrived_.size() - taken_);
        std::copy_n(&arrived_[taken_], count, bytes.begin());
        taken_ += count;
        bytes = bytes.subspan(count);
    }
}

Sender::Frame Receiver::nextFrame() {
    FrameHead head{};
    readRaw(std::as_writable_bytes(std::span(&head, 1)));
    const auto kind = static_cast<Sender::Frame>(head.kind);
    if (kind == Sender::Frame::Refusal) {
        std::string both(std::min(head.bytes, pieceBytes), 0);
        readRaw(std::as_writable_bytes(std::span(both)));
        const std::size_t end = both.find('\0');
        throw refusal(both.substr(0, end), both.substr(end + 1));
    }
    leftInFrame_ = head.bytes;
    return kind;
}

void Receiver::getBytes(std::span<std::byte> bytes) {
    while (!bytes.empty()) {
        if (leftInFrame_ == 0 && nextFrame() == Sender::Frame::End) {
            refuseDeath_();
        }
        const std::size_t count = std::min(bytes.size(), leftInFrame_);
        readRaw(bytes.first(count));
        leftInFrame_ -= count;
        bytes = bytes.subspan(count);
    }
}

void Receiver::takeOver(Array<std::byte>& bytes, std::size_t count) {
    bytes.reserve(count);
    while (bytes.size() < count) {
        const std::size_t done = bytes.size();
        bytes.resize(std::min(count, done + pieceBytes));
        getBytes(std::span(bytes).subspan(done));
    }
}

void Receiver::requireEnd() {
    while (leftInFrame_ == 0) {
        if (nextFrame() == Sender::Frame::End) {
            return;
        }
    }
    refuseDeath_();
}

void isolated(const std::string& path, double bytes, const std::function<void(Sender&)>& work,
              const std::function<void(Receiver&)>& take) {
#ifdef VOLUTE_FUZZING
    // A fork under a sanitizer takes a tenth of a second, and hides the work from the fuzzer.
    if (std::getenv("VOLUTE_UNISOLATED") != nullptr) {
        const int memory = ::memfd_create("isolated", 0);
        const Child closer(0, memory);
        Sender out(memory);
        work(out);
        out.flush();
        ::lseek(memory, 0, SEEK_SET);
        Receiver direct(memory, [] { throw std::logic_error("more was taken than was put"); });
        take(direct);
        return;
    }
#endif
    const auto fileBytes = static_cast<double>(InputFile(path).size());
    // A file's structures may be compressed like its arrays. A budget leaves at least what a plain file needs.
    const double structures = 64 * mebibyte + static_cast<double>(limits::expansion) * fileBytes;
    const double room = bytes + std::min(structures, std::max(roomInBudget() - bytes, 32 * mebibyte));
    const double addressSpace = static_cast<double>(mappedBytes()) + room;
    const double seconds = 4 + (fileBytes + bytes) / mebibyte;

    std::array<int, 2> pipe{-1, -1};
    pid_t process = -1;
    int cause = 0;
    {
        const LibraryLock lock;
        process = ::pipe2(pipe.data(), O_CLOEXEC) == 0 ? forkAlone() : -1;
        cause = errno;
        if (process == 0) {
            ::close(pipe[0]);
            runChild(pipe[1], addressSpace, seconds, work);
        }
        ::close(pipe[1]);
    }
    const Child child(process, pipe[0]);
    if (process < 0) {
        throw failure(
            text("{}: no process can be started to read it: {}", path, std::generic_category().message(cause)),
            "Close other programs, or raise the limit on processes.");
    }
    if (bytes > mebibyte) {
        ::fcntl(pipe[0], F_SETPIPE_SZ, pieceBytes); // only for speed
    }
    Receiver in(pipe[0], [&] {
        throw refusal(text("{}: the file is damaged: reading it crashed, never ended, or took more than {} of memory",
                           path, describeBytes(room)),
                      "Copy or export the file again.");
    });
    take(in);
    in.requireEnd();
}

} // namespace volute
