#pragma once

#include "gpu/stream.hpp"

namespace volute::gpu {

/// Sums over whole buffers, in a tree that follows from their length alone. Each is left in a place on the device.
class Reducer {
public:
    explicit Reducer(Stream& stream);

    void innerProduct(Input a, Input b, BufferView<Reading> place);
    void scan(RealInput values, BufferView<Reading> place);
    void scan(Input values, BufferView<Reading> place);

private:
    template <class Sum, class Terms>
    void reduce(const char* stage, const Terms& terms, std::size_t count, BufferView<Reading> place);

    Stream& stream_;
    Buffer<Reading> blockSums_;
};

} // namespace volute::gpu
