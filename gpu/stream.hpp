#pragma once

#include "core/compute/gpu_module.hpp"
#include "gpu/device_span.hpp"
#include "gpu/spare_blocks.hpp"
#include "gpu/staging.hpp"

#include <optional>
#include <span>
#include <vector>

namespace volute::gpu {

/// One queue of device work, and the only owner of device memory. It rules out the three races of GPU code:
/// - Memory goes only to later work of the same queue, or back to the driver once the queue is empty. It keeps the
///   stream alive until then.
/// - A buffer of another stream is refused, so no two queues share memory.
/// - The host reads device memory only through calls that wait, and writes it from a copy of its own.
///
/// A `stage` is a string literal that says what is being done, for errors.
class Stream : public std::enable_shared_from_this<Stream> {
public:
    static std::shared_ptr<Stream> create(bool reusesMemory = true);
    ~Stream();
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;

    std::unique_ptr<Storage> allocateBytes(std::size_t bytes, const char* purpose);
    template <class T> Buffer<T> allocate(std::size_t count, const char* purpose) {
        return {allocateBytes(count * sizeof(T), purpose), count};
    }

    /// With room for `expected` values at least. Sizes that differ from frame to frame then ask for the same memory.
    template <class T> Buffer<T> allocate(std::size_t count, double expected, const char* purpose) {
        Buffer<T> buffer =
            allocate<T>(std::max(count, reusesMemory_ ? static_cast<std::size_t>(expected) : 0), purpose);
        buffer.resize(count);
        return buffer;
    }
    /// Gives the memory that no buffer holds back to the driver.
    void releaseSpare() noexcept;

    /// Device memory of the caller's, whose own work on it must have finished, or be queued in the stream of `within`.
    std::unique_ptr<Storage> borrow(void* address);
    [[nodiscard]] std::size_t heldBytes() const { return heldBytes_; }
    [[nodiscard]] std::size_t peakBytes() const { return peakBytes_; }
    [[nodiscard]] std::size_t spareBytes() const { return spare_.bytes(); }
    struct Room {
        std::size_t free = 0;
        std::size_t total = 0;
    };
    /// On the device, for all its users.
    static Room room();

    /// A device address. Refuses another stream's buffer.
    [[nodiscard]] void* addressOf(const Storage& storage) const;
    template <class T> [[nodiscard]] DeviceSpan<T> view(BufferView<T> values) const {
        return {static_cast<T*>(addressOf(values.storage())) + values.first(), values.size()};
    }
    template <class T> DeviceSpan<T> view(Buffer<T>& buffer) const { return view(BufferView(buffer)); }
    template <class T> [[nodiscard]] DeviceSpan<const T> view(const Buffer<T>& buffer) const {
        return view(BufferView(buffer));
    }

    void upload(std::span<const std::byte> bytes, const Storage& storage, std::size_t offset = 0);
    void download(const Storage& storage, std::span<std::byte> bytes, std::size_t offset = 0);
    template <class List> auto uploaded(const List& values, const char* purpose) {
        auto buffer = allocate<typename List::value_type>(values.size(), purpose);
        upload(std::as_bytes(std::span(values)), buffer.storage());
        return buffer;
    }
    void copy(const Buffer<std::byte>& from, Buffer<std::byte>& to);

    /// Queues a kernel on `blocks` blocks of `threads` threads; nothing if there are no blocks.
    template <class... Parameters>
    void launch(const char* stage, void (*kernel)(Parameters...), std::size_t blocks, unsigned threads,
                std::size_t sharedBytes, const std::type_identity_t<Parameters>&... arguments) {
        if (blocks > 0) {
            const cudaLaunchConfig_t shape = launchShape(stage, blocks, threads, sharedBytes);
            enqueue(stage, [&] { return cudaLaunchKernelEx(&shape, kernel, arguments...); });
        }
    }

    /// Returns when all queued work has run, and throws if any of it failed.
    void wait();

    /// See GpuModule::inStream.
    void within(cudaStream_t callers, const std::function<void()>& work);

    /// The device's time in each stage of what `work` queues, the best of the runs.
    KernelTimes bestTimesOf(std::size_t runs, const std::function<void()>& work);

    // For libraries that queue work here.
    [[nodiscard]] cudaStream_t handle() const { return handle_; }
    /// `call` queues the work, and returns its status.
    template <class Call> void enqueue(const char* stage, const Call& call) {
        beginTiming(stage);
        queued(call(), stage);
        endTiming();
    }
    /// A destructor cannot throw, so it waits and reports through these, and the next call throws.
    void waitBeforeRelease() noexcept;
    void deferFailure(const char* stage, cudaError_t status) noexcept;

private:
    class Memory;
    struct Timed {
        const char* stage;
        Event begin = makeEvent(cudaEventDefault);
        Event end = makeEvent(cudaEventDefault);
    };
    struct Failure {
        const char* stage;
        cudaError_t status;
    };

    explicit Stream(bool reusesMemory);
    Block newBlock(std::size_t bytes, const char* purpose);
    void queued(cudaError_t status, const char* stage);
    void beginTiming(const char* stage);
    void endTiming();
    KernelTimes timesOf(const std::function<void()>& work);
    [[nodiscard]] cudaLaunchConfig_t launchShape(const char* stage, std::size_t blocks, unsigned threads,
                                                 std::size_t sharedBytes) const;
    void throwIfFailed(cudaError_t status, const char* stage) const;
    bool reusesMemory_;
    /// How much more of their blocks the buffers may leave unused. The memory plan does not count that.
    std::size_t idleAllowed_;
    Staging staging_;
    SpareBlocks spare_;
    std::size_t blocksMade_ = 0;
    cudaStream_t handle_ = nullptr;
    std::size_t heldBytes_ = 0;
    std::size_t peakBytes_ = 0;
    /// Since the last wait. A kernel's fault shows only later, so any of these may be the cause of an error.
    std::vector<const char*> pendingStages_;
    std::optional<Failure> deferred_;
    /// It passes the turn between this stream and a caller's. Made when first needed.
    Event turn_;
    bool withinCallers_ = false;
    /// Each launch, while work is timed.
    std::optional<std::vector<Timed>> timed_;
};

} // namespace volute::gpu
