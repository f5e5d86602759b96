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
/// With a small matrix and some of the points, for a quick try.
Workload shrunk(Workload workload);

/// A workload's inputs, and the exact sums at some of their outputs. Coil c has the same noise times 1 + c.
class Probe {
public:
    /// Where value i of coil c lies: at i · value + c · coil.
    struct Strides {
        std::size_t value;
        std::size_t coil;
    };
    enum class Side : std::uint8_t { Image, Samples };

    /// The workload must outlive this object.
    explicit Probe(const Workload& probed);

    [[nodiscard]] std::size_t count(Side side) const { return of(side).input.size(); }
    [[nodiscard]] Array<Complex> input(Side side, std::size_t coils, const Strides& strides) const;
    /// The relative L2 error of the transform of the other side's input, once it is multiplied by `scale`.
    [[nodiscard]] double errorOf(Side side, const Array<Complex>& output, const Strides& strides,
                                 double scale = 1) const;

    const Workload& workload;

private:
    struct Values {
        Array<Complex> input;
        std::vector<std::size_t> places;
        Array<Complex> exact;
    };
    [[nodiscard]] const Values& of(Side side) const { return side == Side::Image ? image_ : samples_; }

    Values image_;
    Values samples_;
};

/// Times are in milliseconds for all coils, include the wait for the result, and are the best of the runs.
struct TransformTiming {
    /// The first in a backend also pays for cuFFT's plan and for new memory.
    double firstPlan = 0;
    double plan = 0;
    double forward = 0;
    double adjoint = 0;
    /// Of the timed outputs, the worse.
    double error = 0;
    Extent grid{};
    std::size_t width = 0;
    /// Of one forward and one adjoint transform, if a module is given.
    KernelTimes kernels;

    [[nodiscard]] double pair() const { return forward + adjoint; }
};

TransformTiming timeTransform(Backend& backend, const Probe& probe, std::size_t runs,
                              const GpuModule* module = nullptr);

/// Bytes read plus bytes written, in a copy of this size within the device.
double copyBytesPerMillisecond(const GpuModule& module, std::size_t bytes);

/// What those kernels cannot beat: cuFFT alone, and one pass over what each other reads and writes at the speed of a
/// plain copy.
KernelTimes floorsOf(const GpuModule& module, const Workload& workload, const Extent& grid, double bytesPerMillisecond,
                     std::size_t runs);

} // namespace volute::selftest
