#pragma once

// Stands in for NVIDIA's header of this name, with just what gpu/ uses.
#include <cuda_runtime.h>

// NOLINTBEGIN(readability-identifier-naming, performance-enum-size): cuFFT's names
enum cufftResult { CUFFT_SUCCESS = 0, CUFFT_INVALID_PLAN = 1, CUFFT_ALLOC_FAILED = 2, CUFFT_INTERNAL_ERROR = 5 };
enum cufftType { CUFFT_C2C };
inline constexpr int CUFFT_FORWARD = -1;
inline constexpr int CUFFT_INVERSE = 1;
using cufftHandle = int;

struct cufftComplex {
    float x;
    float y;
};

cufftResult cufftGetVersion(int* version);
cufftResult cufftCreate(cufftHandle* plan);
cufftResult cufftDestroy(cufftHandle plan);
cufftResult cufftSetAutoAllocation(cufftHandle plan, int automatic);
cufftResult cufftMakePlanMany64(cufftHandle plan, int rank, const long long* sizes, const long long* inEmbed,
                                long long inStride, long long inDistance, const long long* outEmbed,
                                long long outStride, long long outDistance, cufftType type, long long batch,
                                std::size_t* workBytes);
cufftResult cufftSetWorkArea(cufftHandle plan, void* workArea);
cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream);
cufftResult cufftExecC2C(cufftHandle plan, cufftComplex* in, cufftComplex* out, int direction);
// NOLINTEND(readability-identifier-naming, performance-enum-size)
