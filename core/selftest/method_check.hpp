#pragma once

#include "core/calibration/map_estimation.hpp"
#include "core/compute/backend.hpp"
#include "core/methods/method.hpp"

// Whole reconstructions of a simulated golden-angle scan, from its samples to its image, without any file format.
namespace volute::selftest {

struct MethodProblem {
    const Method* method;
    MapsMethod maps;
    std::size_t side;
    /// 0 for the method's own.
    std::size_t iterations = 0;
};

/// One for each iterative method that needs no model, with both kinds of maps among them.
std::vector<MethodProblem> methodProblems(std::size_t side);

struct MethodVerdict {
    double milliseconds = 0;
    double cpuMilliseconds = 0;
    /// Relative L2 errors: of the magnitude against the phantom, and of the image against the CPU's.
    double error = 0;
    double differenceFromCpu = 0;
    /// Empty if both are small and a second run gives the same bits.
    std::string fault;
};

MethodVerdict checkMethod(const MethodProblem& problem, Backend& backend);

} // namespace volute::selftest
