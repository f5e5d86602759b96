#pragma once

#include <array>
#include <cstdint>

// What volute-gpu-check asks of the library that holds its peer. tests/bench/cufinufft_peer.cu is that library.
namespace volute::gpu_check {

struct PeerProblem {
    /// Samples from images, with exp(-i k·x); or else the adjoint. Neither is scaled.
    bool forward;
    int dimensions;
    /// x first, which is the fastest in memory.
    std::array<std::int64_t, 3> matrix;
    int coils;
    double tolerance;
    double oversampling;
    /// cuFINUFFT's gpu_method; 0 leaves it the choice.
    int method;
    std::int64_t samples;
    /// [axis][sample], in radians and in the host's memory.
    const float* points;
};

struct PeerLibrary {
    const char* name;
    /// Uploads and sorts the points too. Null if it cannot do this problem.
    void* (*plan)(const PeerProblem& problem);
    /// Uploads and sorts as many points again, as for the next frame.
    bool (*setPoints)(void* plan, const PeerProblem& problem);
    /// On [coil][value] in the device's memory. All three wait for their work.
    bool (*run)(void* plan, void* samples, void* images);
    void (*release)(void* plan);
};

} // namespace volute::gpu_check

extern "C" [[gnu::visibility("default")]] const volute::gpu_check::PeerLibrary* volutePeer();
