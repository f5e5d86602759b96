#pragma once

#include "core/compute/gpu_module.hpp"

#include <cufft.h>

namespace volute::gpu {

/// cuFFT, found when it is needed. Its file's name changes with each major version of CUDA, and these eight functions
/// have not changed since CUDA 8. A library stays loaded.
struct CufftLibrary {
    /// The latest that suits the card and its driver, or the file that $VOLUTE_CUFFT names. Refuses if there is none.
    explicit CufftLibrary(const GpuCard& card);

    std::string file;
    /// Such as "11.4.1".
    std::string version;

    decltype(&cufftCreate) create = nullptr;
    decltype(&cufftDestroy) destroy = nullptr;
    decltype(&cufftSetAutoAllocation) setAutoAllocation = nullptr;
    decltype(&cufftMakePlanMany64) makePlan = nullptr;
    decltype(&cufftSetWorkArea) setWorkArea = nullptr;
    decltype(&cufftSetStream) setStream = nullptr;
    decltype(&cufftExecC2C) execute = nullptr;
};

/// Such as "CUFFT_EXEC_FAILED".
std::string cufftStatusName(cufftResult status);

} // namespace volute::gpu
