#pragma once

#include "core/recon/encoding.hpp"
#include "core/recon/method.hpp"
#include "core/recon/solvers.hpp"

// The iterative methods. Each minimises ½ ‖W^½ (A x - y)‖² plus a penalty:
//
//     sense:  ½ λ ‖x‖²        wavelet, tv and temporal-tv:  λ · scale · R(x)
//
// `scale` is the image's root mean square as the data give it, so that λ does not depend on the data's units.
namespace volute {

struct DataLevels {
    double scale = 0;
    /// The deviation of a complex sample's noise, over `scale`.
    double noise = 0;
    /// The part of k-space, within the trajectory's reach, that the samples of one frame cover.
    double coverage = 1;
};

/// Of measurements that are to be treated alike.
DataLevels measureLevels(std::span<const Measurement> measurements, const Extent& matrix);

double defaultLambda(Method method, const DataLevels& levels);
std::size_t defaultIterations(Method method);

struct IterativeSettings {
    Method method = Method::Sense;
    double lambda = 0;
    double scale = 1;
    std::size_t iterations = 1;
    IterationHook hook;
};

/// The hook is given the unknowns; the solution is already images. Both buffers may be the same.
void turnIntoImages(Backend& backend, const CoilMaps& maps, const Buffer<Complex>& unknowns, Buffer<Complex>& images);

/// Solves for the frames together; only temporal-tv ties them to each other.
Solution solveSeries(Backend& backend, Encoding& encoding, const Extent& matrix, const CoilMaps& maps,
                     const IterativeSettings& settings);

/// The most that solveSeries and its Encoding hold at once. `segments` are those of the field map, or 0.
Footprint solvingBytes(const Backend& backend, Method method, const NufftShape& shape, std::size_t frames,
                       std::size_t samplesInFrame, std::size_t segments);

} // namespace volute
