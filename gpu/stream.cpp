#include "gpu/stream.hpp"

#include "core/base/scope_exit.hpp"
#include "core/base/text.hpp"

#include <algorithm>
#include <limits>

namespace volute::gpu {

class Stream::Memory final : public Storage {
public:
    explicit Memory(std::shared_ptr<Stream> owner) : stream(std::move(owner)) {}
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;

    ~Memory() override {
        if (bytes > 0) {
            stream->heldBytes_ -= bytes;
            stream->idleAllowed_ += block.capacity - bytes;
            stream->spare_.keep(block);
            if (!stream->reusesMemory_) {
                stream->releaseSpare();
            }
        } else if (block.address != nullptr && !stream->withinCallers_) {
            stream->waitBeforeRelease();
        }
    }

    std::shared_ptr<Stream> stream;
    Block block;
    std::size_t bytes = 0; ///< 0 if it is borrowed
};

// Non-blocking, so that other users of the default stream cannot hold it up.
Stream::Stream(bool reusesMemory) : reusesMemory_(reusesMemory), idleAllowed_(reusesMemory ? room().total / 64 : 0) {
    check(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking), "creating a stream");
}

std::shared_ptr<Stream> Stream::create(bool reusesMemory) { return std::shared_ptr<Stream>(new Stream(reusesMemory)); }

// Every buffer has gone, and with it every result that a failure here could concern.
Stream::~Stream() {
    releaseSpare();
    static_cast<void>(cudaStreamDestroy(handle_));
}

void Stream::releaseSpare() noexcept {
    waitBeforeRelease();
    for (const Block& block : spare_.takeAll()) {
        if (const cudaError_t status = cudaFree(block.address); status != cudaSuccess) {
            deferFailure("freeing memory", status);
        }
    }
}

Block Stream::newBlock(std::size_t bytes, const char* purpose) {
    Block block{nullptr, std::min(SpareBlocks::capacityFor(bytes), bytes + idleAllowed_), blocksMade_++};
    // Others need the card too, so spare blocks may not push it below a quarter free.
    if (const Room now = spare_.bytes() > 0 ? room() : Room{};
        now.total > 0 && now.free < now.total / 4 + bytes && spare_.bytes() > now.total / 64) {
        releaseSpare();
    }
    cudaError_t status = cudaMalloc(&block.address, block.capacity);
    if (status == cudaErrorMemoryAllocation) {
        releaseSpare();
        block.capacity = bytes;
        status = cudaMalloc(&block.address, block.capacity);
        static_cast<void>(cudaGetLastError()); // the first status, which must not be left for cuFFT to find
    }
    if (status == cudaErrorMemoryAllocation) {
        throw outOfMemory(text("{} is needed for {}, and {} is free", describeBytes(static_cast<double>(bytes)),
                               purpose, describeBytes(static_cast<double>(room().free))));
    }
    if (status != cudaSuccess) {
        throwIfFailed(status, "allocating memory");
    }
    return block;
}

std::unique_ptr<Storage> Stream::allocateBytes(std::size_t bytes, const char* purpose) {
    auto memory = std::make_unique<Memory>(shared_from_this());
    if (bytes > 0) {
        const std::optional<Block> spare = spare_.take(bytes, idleAllowed_);
        memory->block = spare ? *spare : newBlock(bytes, purpose);
        memory->bytes = bytes;
        heldBytes_ += bytes;
        idleAllowed_ -= memory->block.capacity - bytes;
        peakBytes_ = std::max(peakBytes_, heldBytes_);
#ifdef VOLUTE_CUDA_EMULATED
        emulator::forgetContents(handle_, memory->block.address, bytes);
#endif
    }
    throwIfFailed(cudaSuccess, nullptr);
    return memory;
}

std::unique_ptr<Storage> Stream::borrow(void* address) {
    auto memory = std::make_unique<Memory>(shared_from_this());
    memory->block.address = address;
    return memory;
}

Stream::Room Stream::room() {
    Room now;
    check(cudaMemGetInfo(&now.free, &now.total), "asking for the free memory");
    return now;
}

void* Stream::addressOf(const Storage& storage) const {
    const auto* memory = dynamic_cast<const Memory*>(&storage);
    if (memory == nullptr || memory->stream.get() != this) {
        throw ForeignBuffer();
    }
    return memory->block.address;
}

void Stream::upload(std::span<const std::byte> bytes, const Storage& storage, std::size_t offset) {
    queued(staging_.upload(bytes, static_cast<std::byte*>(addressOf(storage)) + offset, handle_), "an upload");
}

void Stream::download(const Storage& storage, std::span<std::byte> bytes, std::size_t offset) {
    const std::byte* from = static_cast<const std::byte*>(addressOf(storage)) + offset;
    const cudaError_t status = bytes.empty()
                                   ? cudaSuccess
                                   : cudaMemcpyAsync(bytes.data(), from, bytes.size(), cudaMemcpyDeviceToHost, handle_);
    // Before anything can throw, since the host's side of the copy would not survive that.
    waitBeforeRelease();
    queued(status, "a download");
    pendingStages_.clear();
}

void Stream::copy(const Buffer<std::byte>& from, Buffer<std::byte>& to) {
    enqueue("a copy", [&] {
        return cudaMemcpyAsync(view(to).address(), view(from).address(), std::min(from.size(), to.size()),
                               cudaMemcpyDeviceToDevice, handle_);
    });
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

void Stream::beginTiming(const char* stage) {
    if (timed_) {
        check(cudaEventRecord(timed_->emplace_back(Timed{stage}).begin.get(), handle_), "timing");
    }
}

void Stream::endTiming() {
    if (timed_) {
        check(cudaEventRecord(timed_->back().end.get(), handle_), "timing");
    }
}

KernelTimes Stream::timesOf(const std::function<void()>& work) {
    const ScopeExit ending([this] { timed_.reset(); });
    const std::vector<Timed>& launches = timed_.emplace();
    work();
    wait();
    KernelTimes times;
    for (const auto& [stage, begin, end] : launches) {
        float milliseconds = 0;
        check(cudaEventElapsedTime(&milliseconds, begin.get(), end.get()), "timing");
        const auto known = std::ranges::find(times, stage, &KernelTimes::value_type::first);
        (known != times.end() ? *known : times.emplace_back(stage, 0)).second += milliseconds;
    }
    return times;
}

KernelTimes Stream::bestTimesOf(std::size_t runs, const std::function<void()>& work) {
    KernelTimes best = timesOf(work);
    for (std::size_t run = 1; run < runs; ++run) {
        std::ranges::transform(best, timesOf(work), best.begin(), std::ranges::min);
    }
    return best;
}

void Stream::within(cudaStream_t callers, const std::function<void()>& work) {
    const auto pass = [this](cudaStream_t from, cudaStream_t to) {
        constexpr const char* stage = "ordering its work with the caller's";
        check(cudaEventRecord(turn_.get(), from), stage);
        check(cudaStreamWaitEvent(to, turn_.get(), 0), stage);
    };
    if (!turn_) {
        turn_ = makeEvent(cudaEventDisableTiming);
    }
    pass(callers, handle_);
    withinCallers_ = true;
    const ScopeExit ending([this] { withinCallers_ = false; });
    try {
        work();
        pass(handle_, callers);
    } catch (...) {
        waitBeforeRelease(); // the caller will free what queued work still uses
        throw;
    }
}

void Stream::wait() {
    waitBeforeRelease();
    throwIfFailed(cudaSuccess, nullptr);
    pendingStages_.clear();
}

void Stream::waitBeforeRelease() noexcept {
    if (const cudaError_t status = cudaStreamSynchronize(handle_); status != cudaSuccess) {
        deferFailure(nullptr, status);
    } else {
        staging_.rewind();
    }
}

void Stream::deferFailure(const char* stage, cudaError_t status) noexcept {
    deferred_ = deferred_.value_or(Failure{stage, status});
}

// A null stage stands for the pending ones.
void Stream::throwIfFailed(cudaError_t status, const char* stage) const {
    if (!deferred_ && status == cudaSuccess) {
        return;
    }
    const Failure first = deferred_.value_or(Failure{stage, status});
    std::vector<const char*> stages = pendingStages_;
    if (first.stage != nullptr || stages.empty()) {
        stages.push_back(first.stage != nullptr ? first.stage : "waiting for its work");
    }
    throw deviceFailure(join(stages, " or "), first.status);
}

} // namespace volute::gpu
