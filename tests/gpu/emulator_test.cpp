// Faults of the kinds that the emulator exists to catch, each planted beside the same code without it.
#include "gpu/kernel_support.cuh"
#include "tests/gpu/emulator/emulator.hpp"
#include "tests/support/checks.hpp"

#include <numeric>

using namespace volute;
using namespace volute::gpu;
using emulator::Order;

namespace {

constexpr unsigned threads = 64;
using Values = std::array<float, threads>;

Values ramp(float first) {
    Values values{};
    std::iota(values.begin(), values.end(), first);
    return values;
}

enum class Barrier : std::uint8_t { Kept, MissingBeforeRead, MissingBeforeWrite, Divergent };

/// Twice, each thread takes its neighbour's value through shared memory. `Span` threads pass values round.
template <unsigned Span> __global__ void rotateTwice(DeviceSpan<float> values, Barrier barrier) {
    const auto synchronise = Span == warpLanes ? __syncwarp : __syncthreads;
    auto& shared = sharedMemory<Values>();
    float value = values[threadIdx.x];
    for (int turn = 0; turn < 2; ++turn) {
        shared[threadIdx.x] = value;
        if (barrier != Barrier::MissingBeforeRead && (barrier != Barrier::Divergent || threadIdx.x >= Span / 2)) {
            synchronise();
        }
        value = shared[threadIdx.x / Span * Span + (threadIdx.x + 1) % Span];
        if (barrier != Barrier::MissingBeforeWrite) {
            synchronise();
        }
    }
    values[threadIdx.x] = value;
}

__global__ void addOne(const float* from, float* to, int shift) {
    to[static_cast<int>(threadIdx.x) + shift] = from[threadIdx.x] + 1;
}

__global__ void writeShifted(DeviceSpan<float> values, unsigned shift) { values[threadIdx.x + shift] = 1; }

__global__ void writeSharedShifted(unsigned shift) { (&sharedMemory<float>())[threadIdx.x + shift] = 1; }

__global__ void shuffle(DeviceSpan<float> values) {
    const float own = values[threadIdx.x];
    values[threadIdx.x] = 1000 * __shfl_sync(wholeWarp, own, 3, 8) + __shfl_xor_sync(wholeWarp, own, 16);
}

/// Bare CUDA calls, with none of the Stream's protection.
struct Unprotected {
    cudaStream_t stream = nullptr;
    float* from = nullptr;
    float* to = nullptr;
    Values source = ramp(0);
    Values result{};

    Unprotected() {
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        cudaMalloc(reinterpret_cast<void**>(&from), sizeof source);
        cudaMalloc(reinterpret_cast<void**>(&to), sizeof source);
        cudaMemcpyAsync(from, source.data(), sizeof source, cudaMemcpyHostToDevice, stream);
        cudaStreamSynchronize(stream);
    }
    Unprotected(const Unprotected&) = delete;
    Unprotected& operator=(const Unprotected&) = delete;
    ~Unprotected() {
        cudaFree(from);
        cudaFree(to);
        cudaStreamDestroy(stream);
    }

    void launch(int shift = 0) const {
        const cudaLaunchConfig_t shape{dim3(1), dim3(threads), 0, stream};
        cudaLaunchKernelEx(&shape, addOne, from, to, shift);
    }
    void download(cudaStream_t on) { cudaMemcpyAsync(result.data(), to, sizeof result, cudaMemcpyDeviceToHost, on); }
    [[nodiscard]] QString wait() const { return cudaGetErrorString(cudaStreamSynchronize(stream)); }
    [[nodiscard]] bool resultIsNan() const {
        return std::ranges::all_of(result, [](float v) { return std::isnan(v); });
    }
};

template <class... Arguments>
Values afterKernel(void (*kernel)(DeviceSpan<float>, Arguments...), Arguments... arguments) {
    const auto stream = Stream::create();
    Values values = ramp(0);
    Buffer<float> buffer = stream->uploaded(values, "a test");
    stream->launch("a planted kernel", kernel, 1, threads, sizeof values, stream->view(buffer), arguments...);
    stream->download(buffer.storage(), std::as_writable_bytes(std::span(values)));
    return values;
}

template <unsigned Span> void checkBarriers() {
    Values expected{};
    for (unsigned i = 0; i < threads; ++i) {
        expected[i] = static_cast<float>(i - i % Span + (i + 2) % Span);
    }
    for (const Order order : {Order::Forward, Order::Reversed, Order::Shuffled}) {
        emulator::reset({.order = order});
        QVERIFY(afterKernel(rotateTwice<Span>, Barrier::Kept) == expected);
        QVERIFY(afterKernel(rotateTwice<Span>, Barrier::MissingBeforeRead) != expected);
        QVERIFY(afterKernel(rotateTwice<Span>, Barrier::MissingBeforeWrite) != expected);
        VERIFY_CONTAINS(test::failureOf([] { afterKernel(rotateTwice<Span>, Barrier::Divergent); }), "not all threads");
    }
}

} // namespace

class EmulatorTest : public QObject {
    Q_OBJECT

private slots:
    void init() { emulator::reset(); }

    void catchesAMissingBarrierInABlock() { checkBarriers<threads>(); }
    void catchesAMissingBarrierInAWarp() { checkBarriers<warpLanes>(); }

    void catchesAMissingWait() {
        Unprotected job;
        job.launch();
        job.download(job.stream);
        QVERIFY(job.result == Values{});
        QCOMPARE(job.wait(), "no error");
        QVERIFY(job.result == ramp(1));
    }

    void catchesAMissingWaitBetweenStreams() {
        Unprotected job;
        const Unprotected other;
        job.launch();
        job.download(other.stream);
        QCOMPARE(other.wait(), "no error");
        QVERIFY(job.resultIsNan());
        QCOMPARE(job.wait(), "no error");
    }

    void catchesAnEarlyFreeOfAnInput() {
        Unprotected job;
        job.launch();
        cudaFree(std::exchange(job.from, nullptr));
        job.download(job.stream);
        QCOMPARE(job.wait(), "no error");
        QVERIFY(job.resultIsNan());
    }

    void catchesAnEarlyFreeOfAnOutput() {
        Unprotected job;
        job.launch();
        cudaFree(std::exchange(job.to, nullptr));
        QCOMPARE(job.wait(), "freed memory is used");
    }

    void catchesAWriteOutOfBounds() {
        for (const int shift : {-1, 1}) {
            const Unprotected job;
            job.launch(shift);
            QCOMPARE(job.wait(), "a write is out of bounds");
            emulator::reset();
        }
        QCOMPARE(afterKernel(writeShifted, 0U).back(), 1.0F);
        VERIFY_CONTAINS(test::failureOf([] { afterKernel(writeShifted, 100'000U); }),
                        "a planted kernel or a download (an index is out of bounds)");
    }

    void catchesAWritePastSharedMemory() {
        const auto stream = Stream::create();
        stream->launch("a planted kernel", writeSharedShifted, 1, threads, sizeof(Values), 0);
        stream->wait();
        stream->launch("a planted kernel", writeSharedShifted, 1, threads, sizeof(Values), 1);
        VERIFY_CONTAINS(test::failureOf([&] { stream->wait(); }), "a write is out of bounds");
    }

    void aFaultLosesTheWholeContext() {
        const Unprotected other;
        VERIFY_CONTAINS(test::failureOf([] { afterKernel(writeShifted, 100'000U); }), "until Volute is restarted");
        QCOMPARE(other.wait(), "an index is out of bounds");
        VERIFY_CONTAINS(test::failureOf([] { Stream::create(); }), "until Volute is restarted");
    }

    void countsTheSectorsOfEachRequest() {
        for (const auto& [shift, sectors] : {std::pair(0U, 4U), {1U, 5U}}) {
            emulator::reset({.countsSectors = true});
            const auto stream = Stream::create();
            Buffer<float> values = stream->allocate<float>(threads + 1, "a test");
            stream->launch("a planted kernel", writeShifted, 1, threads, 0, stream->view(values), shift);
            stream->wait();
            const emulator::Traffic traffic = emulator::traffic().begin()->second;
            QCOMPARE(traffic.requests, 2U);
            QCOMPARE(traffic.sectors, 2 * sectors);
        }
    }

    void shufflesStayWithinTheirWarpAndTeam() {
        const Values values = afterKernel(shuffle);
        QCOMPARE(values[0], 3016.0F);
        QCOMPARE(values[29], 27013.0F);
        QCOMPARE(values[40], 43056.0F);
    }
};

QTEST_APPLESS_MAIN(EmulatorTest)
#include "emulator_test.moc"
