#pragma once

#include "core/compute/cpu/cpu_backend.hpp"
#include "core/nufft/host_nufft.hpp"

namespace volute::test {

/// A HostNufft with a CPU backend of its own.
class CpuNufft : std::unique_ptr<Backend>, public HostNufft {
public:
    CpuNufft(std::span<const Point> points, const NufftShape& shape, std::size_t threads = 2)
        : unique_ptr(makeCpuBackend(threads)), HostNufft(**this, points, shape) {}
};

} // namespace volute::test
