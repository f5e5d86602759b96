// Operators on a caller's own device memory, in the caller's own stream.
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/compute/gpu_module.hpp"
#include "core/operators/array_encoding.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/gpu/emulator/emulator.hpp"
#include "tests/support/checks.hpp"

#include <cuda_runtime.h>

using namespace volute;
using namespace volute::selftest;

namespace {

constexpr Extent matrix{9, 6, 1};
constexpr std::size_t voxels = volumeOf(matrix);
constexpr std::size_t count = 70;

ArrayModel someModel() {
    const auto points =
        mapped<Array<Point>>(noise(count, 3), [](Complex k) { return Point{4 * k.real(), 4 * k.imag(), 0}; });
    return {matrix, points, 1e-4, Array<float>(count, 0.5F)};
}

/// [lane][x][y], which is the block's order backwards.
template <class T> Strided<T> imagesIn(BufferView<T> values) {
    return {values, matrix, {matrix[1], 1, 0}, values.size() / voxels, voxels};
}
template <class T> Strided<T> listsIn(BufferView<T> values) {
    return {values, {count, 1, 1}, {1, 0, 0}, values.size() / count, count};
}

/// The result of each of its functions.
std::vector<Array<Complex>> resultsOn(Backend& backend, std::size_t images, std::size_t coils) {
    const Observer observer;
    BlockScratch scratch(backend);
    ArrayEncoding encoding(scratch, someModel(), observer);
    if (coils > 0) {
        const Buffer<Complex> maps = backend.upload(noise(coils * voxels, 4));
        encoding.setMaps(imagesIn<const Complex>(maps));
    }
    const Buffer<Complex> x = backend.upload(noise(images * voxels, 1));
    Buffer<Complex> y = backend.allocate<Complex>(images * std::max<std::size_t>(coils, 1) * count);
    Buffer<Complex> out = backend.allocate<Complex>(x.size());
    encoding.forward(imagesIn<const Complex>(x), listsIn<Complex>(y));
    encoding.adjoint(listsIn<const Complex>(y), imagesIn<Complex>(out));
    std::vector results{backend.download(y), backend.download(out)};
    for (const auto form : {ArrayEncoding::Normal::Faster, ArrayEncoding::Normal::Toeplitz}) {
        encoding.normal(imagesIn<const Complex>(x), imagesIn<Complex>(out), form);
        results.push_back(backend.download(out));
    }
    if (coils == 0) {
        Buffer<Complex> gradient = backend.allocate<Complex>(2 * count);
        encoding.pullBack(imagesIn<const Complex>(x), listsIn<const Complex>(y), gradient);
        results.push_back(backend.download(gradient));
    }
    return results;
}

} // namespace

class ArraysTest : public QObject {
    Q_OBJECT

private slots:
    void init() { emulator::reset(); }
    void cleanup() { QCOMPARE(emulator::bytesAllocated(), 0U); }

    // The Python tests hold the CPU to the exact sum.
    void theDeviceAgreesWithTheCpu() {
        const auto gpu = voluteGpuModule()->open(1);
        for (const auto& [images, coils] :
             {std::pair<std::size_t, std::size_t>(1, 0), {2, 0}, {11, 0}, {2, 1}, {2, 9}}) {
            const auto expected = resultsOn(*makeCpuBackend(2), images, coils);
            const auto actual = resultsOn(*gpu, images, coils);
            for (std::size_t i = 0; i < expected.size(); ++i) {
                VERIFY_BELOW(relativeError(actual[i], expected[i]), 3e-4);
            }
        }
    }

    void workTakesItsPlaceInTheCallersStreamWithoutAWait() {
        const GpuModule& module = *voluteGpuModule();
        const auto gpu = module.open(1);
        const Array<Complex> images = noise(3 * voxels, 1);
        Array<Complex> samples(3 * count);
        cudaStream_t stream = nullptr;
        void* x = nullptr;
        void* y = nullptr;
        QCOMPARE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
        QCOMPARE(cudaMalloc(&x, images.size() * sizeof(Complex)), cudaSuccess);
        QCOMPARE(cudaMalloc(&y, samples.size() * sizeof(Complex)), cudaSuccess);
        const Observer observer;
        BlockScratch scratch(*gpu);
        ArrayEncoding encoding(scratch, someModel(), observer);
        const auto forward = [&] {
            const Buffer<Complex> in = gpu->borrow(std::span(static_cast<Complex*>(x), images.size()));
            Buffer<Complex> out = gpu->borrow(std::span(static_cast<Complex*>(y), samples.size()));
            encoding.forward(imagesIn<const Complex>(in), listsIn<Complex>(out));
        };
        module.inStream(*gpu, stream, forward); // which plans, and transforms the NaN of fresh memory

        const std::size_t waits = emulator::counters.waits;
        const std::size_t allocations = emulator::counters.allocations;
        cudaMemcpyAsync(x, images.data(), images.size() * sizeof(Complex), cudaMemcpyHostToDevice, stream);
        module.inStream(*gpu, stream, forward);
        cudaMemcpyAsync(samples.data(), y, samples.size() * sizeof(Complex), cudaMemcpyDeviceToHost, stream);
        QCOMPARE(emulator::counters.waits, waits);
        QCOMPARE(emulator::counters.allocations, allocations);
        QCOMPARE(cudaStreamSynchronize(stream), cudaSuccess);
        VERIFY_BELOW(relativeError(samples, resultsOn(*makeCpuBackend(1), 3, 0).front()), 2e-4);

        // After an error the caller frees its arrays at once.
        const auto failing = [&] {
            forward();
            throw std::range_error("late");
        };
        QVERIFY_THROWS_EXCEPTION(std::range_error, module.inStream(*gpu, stream, failing));
        cudaFree(x);
        cudaFree(y);
        gpu->finish();
        QCOMPARE(cudaStreamDestroy(stream), cudaSuccess);
    }

    void theCallersCurrentCardComesBack() {
        emulator::reset({.devices = 2});
        int inside = 0;
        int afterwards = 1;
        voluteGpuModule()->onCard(1, [&] { cudaGetDevice(&inside); });
        cudaGetDevice(&afterwards);
        QCOMPARE(inside, 1);
        QCOMPARE(afterwards, 0);
        QVERIFY_THROWS_EXCEPTION(Error, voluteGpuModule()->onCard(2, [] {}));
    }
};

QTEST_APPLESS_MAIN(ArraysTest)
#include "arrays_test.moc"
