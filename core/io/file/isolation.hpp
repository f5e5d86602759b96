#pragma once

#include "core/base/memory.hpp"

#include <cstdint>
#include <functional>
#include <span>

// HDF5 and matio trust what a file says: a changed byte can make them crash, loop or ask for any amount of memory.
// So they read in a child process with limits, and only plain values come back.
namespace volute {

class Sender {
public:
    explicit Sender(int pipe) : pipe_(pipe) {}

    template <class T>
        requires std::is_trivially_copyable_v<T>
    void put(const T& value) {
        putBytes(std::as_bytes(std::span(&value, 1)));
    }
    template <class List>
        requires(!std::is_trivially_copyable_v<List>)
    void put(const List& list) {
        put(list.size());
        if constexpr (std::is_trivially_copyable_v<typename List::value_type>) {
            putBytes(std::as_bytes(std::span(list)));
        } else {
            for (const auto& item : list) {
                put(item);
            }
        }
    }
    void putBytes(std::span<const std::byte> bytes);
    /// Gives the memory back as it goes, so that the two processes hold one copy between them.
    void handOver(std::span<std::byte> bytes);

    enum class Frame : std::uint8_t { Values, Refusal, End };
    void send(Frame kind, std::span<const std::byte> bytes) const;
    void flush();

private:
    int pipe_;
    std::vector<std::byte> waiting_;
};

/// Takes values in the order in which they were put. It throws what the child threw, or the refusal for its death.
class Receiver {
public:
    Receiver(int pipe, std::function<void()> refuseDeath) : pipe_(pipe), refuseDeath_(std::move(refuseDeath)) {}

    template <class T> T get() {
        T value{};
        if constexpr (std::is_trivially_copyable_v<T>) {
            getBytes(std::as_writable_bytes(std::span(&value, 1)));
        } else if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
            value.resize(get<std::size_t>());
            getBytes(std::as_writable_bytes(std::span(value)));
        } else {
            for (auto left = get<std::size_t>(); left > 0; --left) {
                value.push_back(get<typename T::value_type>());
            }
        }
        return value;
    }
    void getBytes(std::span<std::byte> bytes);
    /// The other end of `handOver`: the array grows only as the bytes come.
    void takeOver(Array<std::byte>& bytes, std::size_t count);
    void requireEnd();

private:
    void readRaw(std::span<std::byte> bytes);
    Sender::Frame nextFrame();

    int pipe_;
    std::function<void()> refuseDeath_;
    std::size_t leftInFrame_ = 0;
    std::vector<std::byte> arrived_;
    std::size_t taken_ = 0;
};

/// Runs `work` on the file in a child, while `take` runs here. `bytes` is what the work needs beyond the file's own
/// structures. A child that crashes, or passes its limit of memory or time, makes a refusal of the file.
void isolated(const std::string& path, double bytes, const std::function<void(Sender&)>& work,
              const std::function<void(Receiver&)>& take);

template <class Work> auto isolatedValue(const std::string& path, const Work& work) {
    decltype(work()) value{};
    isolated(path, 0, [&](Sender& out) { out.put(work()); }, [&](Receiver& in) { value = in.get<decltype(value)>(); });
    return value;
}

/// Held while HDF5 is used in this process, and for the moment of a fork, since a child must find it at rest.
class LibraryLock {
public:
    LibraryLock();
    ~LibraryLock();
    LibraryLock(const LibraryLock&) = delete;
    LibraryLock& operator=(const LibraryLock&) = delete;
};

} // namespace volute
