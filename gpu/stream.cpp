#include "gpu/stream.hpp"

#include "core/base/text.hpp"

#include <algorithm>
#include <limits>

namespace volute::gpu {

Error deviceFailure(const std::string& stage, const std::string& status) {
    return failure(text("the GPU failed in {} ({})", stage, status),
                   {"Use [[device cpu]], and check the GPU with `volute selftest`.", {setting("device", "cpu")}});
}

void check(cudaError_t status, const char* stage) {
    if (status != cudaSuccess) {
        throw deviceFailure(stage, cudaGetErrorString(status));
    }
}

class Stream::Memory final : public Storage {
public:
    explicit Memory(std::shared_ptr<Stream> owner) : stream(std::move(owner)) {}
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;

    ~Memory() override {
        if (address != nullptr) {
            stream->waitBeforeRelease();
            stream->heldBytes_ -= bytes;
            if (const cudaError_t status = bytes > 0 ? cudaFree(address) : cudaSuccess; status != cudaSuccess) {
                stream->deferFailure("freeing memory", cudaGetErrorString(status));
            }
        }
    }

    std::shared_ptr<Stream> stream;
    void* address = nullptr;
    std::size_t bytes = 0; ///< 0 if it is borrowed
};

// Non-blocking, so that other users of the default stream cannot hold it up.
Stream::Stream() { check(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking), "creating a stream"); }

std::shared_ptr<Stream> Stream::create() { return std::shared_ptr<Stream>(new Stream); }

// Every buffer has gone, and with it every result that a failure here could concern.
Stream::~Stream() { static_cast<void>(cudaStreamDestroy(handle_)); }

std::unique_ptr<Storage> Stream::allocateBytes(std::size_t bytes, const char* purpose) {
    auto memory = std::make_unique<Memory>(shared_from_this());
    void* address = nullptr;
    const cudaError_t status = bytes > 0 ? cudaMalloc(&address, bytes) : cudaSuccess;
    if (status == cudaErrorMemoryAllocation) {
        static_cast<void>(cudaGetLastError()); // the same status, which must not be left for cuFFT to find
        throw refusal(text("the GPU is out of memory: {} is needed for {}, and {} is free",
                           describeBytes(static_cast<double>(bytes)), purpose,
                           describeBytes(static_cast<double>(freeBytes()))),
                      {"Use [[device cpu]] or a smaller [[matrix]], or stop other programs on the GPU.",
                       {setting("device", "cpu")}});
    }
    memory->address = status == cudaSuccess ? address : nullptr;
    memory->bytes = status == cudaSuccess ? bytes : 0;
    heldBytes_ += memory->bytes;
    peakBytes_ = std::max(peakBytes_, heldBytes_);
    throwIfFailed(status, "allocating memory");
    return memory;
}

std::unique_ptr<Storage> Stream::borrow(void* address) {
    auto memory = std::make_unique<Memory>(shared_from_this());
    memory->address = address;
    return memory;
}

std::size_t Stream::freeBytes() {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "asking for the free memory");
    return free;
}

void* Stream::addressOf(const Storage& storage) const {
    const auto* memory = dynamic_cast<const Memory*>(&storage);
    if (memory == nullptr || memory->stream.get() != this) {
        throw ForeignBuffer();
    }
    return memory->address;
}

void Stream::transfer(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, const char* stage) {
    if (bytes > 0) {
        const cudaError_t status = cudaMemcpyAsync(to, from, bytes, kind, handle_);
        // Before anything can throw, since the host's side of the copy would not survive that.
        waitBeforeRelease();
        queued(status, stage);
    }
    wait();
}

void Stream::upload(std::span<const std::byte> bytes, const Storage& storage, std::size_t offset) {
    transfer(static_cast<std::byte*>(addressOf(storage)) + offset, bytes.data(), bytes.size(), cudaMemcpyHostToDevice,
             "an upload");
}

void Stream::download(const Storage& storage, std::span<std::byte> bytes, std::size_t offset) {
    transfer(bytes.data(), static_cast<const std::byte*>(addressOf(storage)) + offset, bytes.size(),
             cudaMemcpyDeviceToHost, "a download");
}

void Stream::copy(const Buffer<std::byte>& from, Buffer<std::byte>& to) {
    queued(cudaMemcpyAsync(view(to).address(), view(from).address(), std::min(from.size(), to.size()),
                           cudaMemcpyDeviceToDevice, handle_),
           "a copy");
}

cudaLaunchConfig_t Stream::launchShape(const char* stage, std::size_t blocks, unsigned threads,
                                       std::size_t sharedBytes) const {
    if (blocks > std::size_t{std::numeric_limits<int>::max()}) {
        throw refusal(text("the problem is too large for the GPU in {}", stage),
                      {"Use [[device cpu]].", {setting("device", "cpu")}});
    }
    cudaLaunchConfig_t shape{};
    shape.gridDim = dim3(static_cast<unsigned>(blocks));
    shape.blockDim = dim3(threads);
    shape.dynamicSmemBytes = sharedBytes;
    shape.stream = handle_;
    return shape;
}

void Stream::queued(cudaError_t status, const char* stage) {
    if (std::ranges::count(pendingStages_, std::string_view(stage)) == 0) {
        pendingStages_.push_back(stage);
    }
    throwIfFailed(status, nullptr);
}

void Stream::wait() {
    throwIfFailed(cudaStreamSynchronize(handle_), nullptr);
    pendingStages_.clear();
}

void Stream::waitBeforeRelease() noexcept {
    if (const cudaError_t status = cudaStreamSynchronize(handle_); status != cudaSuccess) {
        deferFailure(nullptr, cudaGetErrorString(status));
    }
}

void Stream::deferFailure(const char* stage, const char* status) noexcept {
    deferred_ = deferred_.value_or(Failure{stage, status});
}

// A null stage stands for the pending ones.
void Stream::throwIfFailed(cudaError_t status, const char* stage) const {
    if (!deferred_ && status == cudaSuccess) {
        return;
    }
    const Failure first = deferred_.value_or(Failure{stage, cudaGetErrorString(status)});
    std::vector<const char*> stages = pendingStages_;
    if (first.stage != nullptr || stages.empty()) {
        stages.push_back(first.stage != nullptr ? first.stage : "waiting for its work");
    }
    throw deviceFailure(join(stages, " or "), first.status);
}

} // namespace volute::gpu
