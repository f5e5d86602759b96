#include "gpu/reducer.hpp"

#include "gpu/kernel_support.cuh"

#include <algorithm>

namespace volute::gpu {
namespace {

constexpr unsigned blockThreads = 256;
constexpr std::size_t leastTermsPerThread = 8;
constexpr std::size_t mostBlocks = 1024;
constexpr std::size_t largestSum = sizeof(ValueScan);

struct ComplexSum {
    double real = 0;
    double imaginary = 0;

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

Reducer::Reducer(Stream& stream)
    : stream_(stream), blockSums_(stream.allocate<std::byte>(mostBlocks * largestSum, "sums")),
      total_(stream.allocate<std::byte>(largestSum, "sums")) {}

template <class Sum, class Terms> Sum Reducer::reduce(const char* stage, const Terms& terms, std::size_t count) {
    static_assert(sizeof(Sum) <= largestSum);
    const std::size_t blocks =
        std::clamp<std::size_t>(divideUp(count, blockThreads * leastTermsPerThread), 1, mostBlocks);
    const DeviceSpan<Sum> blockSums = stream_.view(blockSums_).as<Sum>();
    constexpr std::size_t sharedBytes = blockThreads * sizeof(Sum);
    stream_.launch(stage, sumBlocks<Sum, Terms>, blocks, blockThreads, sharedBytes, terms, count, blockSums);
    stream_.launch(stage, sumBlocks<Sum, DeviceSpan<const Sum>>, 1, blockThreads, sharedBytes, blockSums, blocks,
                   stream_.view(total_).as<Sum>());
    Sum total;
    stream_.download(total_.storage(), std::as_writable_bytes(std::span(&total, 1)));
    return total;
}

std::complex<double> Reducer::innerProduct(Input a, Input b) {
    const auto sum = reduce<ComplexSum>(
        "an inner product", Products{stream_.view(a).as<Pack<2>>(), stream_.view(b).as<Pack<2>>()}, a.size());
    return {sum.real, sum.imaginary};
}

ValueScan Reducer::scan(RealInput values) {
    return reduce<ValueScan>(scanStage, Classified<1>{stream_.view(values).as<Pack<1>>()}, values.size());
}

ValueScan Reducer::scan(Input values) {
    return reduce<ValueScan>(scanStage, Classified<2>{stream_.view(values).as<Pack<2>>()}, values.size());
}

} // namespace volute::gpu
