#pragma once

#include "core/compute/gpu_module.hpp"

namespace volute::selftest {

struct Workload {
    std::string name;
    Extent matrix;
    std::size_t coils;
    Array<Point> points;
};

/// Those of tests/bench/workloads.py.
std::vector<Workload> standardWorkloads();

/// Times are the best of the runs, in milliseconds, for all coils, and include the wait for the result.
struct GpuTiming {
    double plan = 0;
    double forward = 0;
    double adjoint = 0;
    /// What either direction cannot beat: cuFFT alone, plus one pass over the image, the samples and their
    /// coordinates and two over the grid, at the speed of a plain copy.
    double floor = 0;
    /// Of the timed outputs against the exact sum, at some of the last coil's samples and voxels.
    double error = 0;
};

/// Bytes read plus bytes written, in a copy of this size within the device.
double copyBytesPerMillisecond(const GpuModule& module, std::size_t bytes);

GpuTiming timeWorkload(const GpuModule& module, const Workload& workload, double bytesPerMillisecond, std::size_t runs);

} // namespace volute::selftest
