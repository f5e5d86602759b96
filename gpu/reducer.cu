#include "gpu/reducer.hpp"

#include "gpu/kernel_support.cuh"

#include <algorithm>

namespace volute::gpu {
namespace {

constexpr unsigned blockThreads = 256;
constexpr std::size_t leastTermsPerThread = 8;
constexpr std::size_t mostBlocks = 1024;

/// As large as a Reading, so that no byte that is downloaded is left unwritten.
struct ComplexSum {
    double real = 0;
    double imaginary = 0;
    std::array<double, 2> unused{};

    __device__ void add(const ComplexSum& other) {
        real += other.real;
        imaginary += other.imaginary;
    }
};

struct Products {
    DeviceSpan<const Pack<2>> a;
    DeviceSpan<const Pack<2>> b;

    __device__ ComplexSum operator[](std::size_t i) const {
        const Pack<2> left = a[i];
        const Pack<2> right = b[i];
        return {double{left[0]} * right[0] + double{left[1]} * right[1],
                double{left[0]} * right[1] - double{left[1]} * right[0]};
    }
};

template <unsigned Parts> struct Classified {
    DeviceSpan<const Pack<Parts>> values;

    __device__ ValueScan operator[](std::size_t i) const {
        const Pack<Parts> value = values[i];
        return ValueScan::of(i, value[0], value[Parts - 1]);
    }
};

/// Each thread adds every (blocks · threads)-th term in turn, and each block adds its threads in a binary tree.
template <class Sum, class Terms>
__global__ void __launch_bounds__(blockThreads) sumBlocks(Terms terms, std::size_t count, DeviceSpan<Sum> blockSums) {
    Sum sum;
    for (std::size_t i = globalThread(); i < count; i += std::size_t{gridDim.x} * blockThreads) {
        sum.add(terms[i]);
    }
    auto& sums = sharedMemory<std::array<Sum, blockThreads>>();
    sums[threadIdx.x] = sum;
    for (unsigned half = blockThreads / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) {
            sums[threadIdx.x].add(sums[threadIdx.x + half]);
        }
    }
    if (threadIdx.x == 0) {
        blockSums[blockIdx.x] = sums[0];
    }
}

constexpr const char* scanStage = "the scan for non-finite values";

} // namespace

Reducer::Reducer(Stream& stream) : stream_(stream), blockSums_(stream.allocate<Reading>(mostBlocks, "sums")) {}

template <class Sum, class Terms>
void Reducer::reduce(const char* stage, const Terms& terms, std::size_t count, BufferView<Reading> place) {
    static_assert(sizeof(Sum) == sizeof(Reading));
    Backend::requireSize(place.size(), 1);
    const std::size_t blocks =
        std::clamp<std::size_t>(divideUp(count, blockThreads * leastTermsPerThread), 1, mostBlocks);
    const DeviceSpan<Sum> blockSums = stream_.view(blockSums_).as<Sum>();
    const DeviceSpan<Sum> total = stream_.view(place).as<Sum>();
    constexpr std::size_t sharedBytes = blockThreads * sizeof(Sum);
    stream_.launch(stage, sumBlocks<Sum, Terms>, blocks, blockThreads, sharedBytes, terms, count,
                   blocks > 1 ? blockSums : total);
    if (blocks > 1) {
        stream_.launch(stage, sumBlocks<Sum, DeviceSpan<const Sum>>, 1, blockThreads, sharedBytes, blockSums, blocks,
                       total);
    }
}

void Reducer::innerProduct(Input a, Input b, BufferView<Reading> place) {
    reduce<ComplexSum>("an inner product", Products{stream_.view(a).as<Pack<2>>(), stream_.view(b).as<Pack<2>>()},
                       a.size(), place);
}

void Reducer::scan(RealInput values, BufferView<Reading> place) {
    reduce<ValueScan>(scanStage, Classified<1>{stream_.view(values).as<Pack<1>>()}, values.size(), place);
}

void Reducer::scan(Input values, BufferView<Reading> place) {
    reduce<ValueScan>(scanStage, Classified<2>{stream_.view(values).as<Pack<2>>()}, values.size(), place);
}

} // namespace volute::gpu
