#pragma once

#include "core/methods/method.hpp"
#include "core/operators/encoding.hpp"
#include "core/solvers/solvers.hpp"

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
    /// The residual that this noise alone would leave.
    double noiseResidual = 0;
};

/// Of measurements that are to be treated alike.
DataLevels measureLevels(std::span<const Measurement> measurements, const Extent& matrix);

double defaultLambda(Method method, const DataLevels& levels);
std::size_t defaultIterations(Method method);
/// About how often a solve with the defaults applies its Encoding.
std::size_t operatorUses(Method method);

struct IterativeSettings {
    Method method = Method::Sense;
    double lambda = 0;
    double scale = 1;
    std::size_t iterations = 1;
    IterationHook hook;
};

/// Solvers and their hooks have the unknowns. Both buffers may be the same.
void turnIntoImages(Backend& backend, const CoilMaps& maps, const Buffer<Complex>& unknowns, Buffer<Complex>& images);

/// The encoding must outlive the result.
LeastSquares leastSquaresOf(Encoding& encoding);

/// Every method but the learned one. It solves for the frames together; only temporal-tv ties them to each other.
Solution solveClassical(Backend& backend, const LeastSquares& data, const SeriesShape& series,
                        const IterativeSettings& settings);
/// What that holds beside its Encoding.
Footprint classicalBytes(const Backend& backend, Method method, const SeriesShape& series);

} // namespace volute
