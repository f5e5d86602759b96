#pragma once

#include "core/compute/backend.hpp"
#include "gpu/stream.hpp"

namespace volute::gpu {

/// Sums over whole buffers, in a tree that follows from their length alone. Each call waits for its result.
class Reducer {
public:
    explicit Reducer(Stream& stream);

    std::complex<double> innerProduct(Input a, Input b);
    ValueScan scan(RealInput values);
    ValueScan scan(Input values);

private:
    template <class Sum, class Terms> Sum reduce(const char* stage, const Terms& terms, std::size_t count);

    Stream& stream_;
    Buffer<std::byte> blockSums_;
    Buffer<std::byte> total_;
};

} // namespace volute::gpu
