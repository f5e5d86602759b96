#pragma once

#include "core/methods/method.hpp"
#include "core/network/image_frame.hpp"

namespace volute {

/// Where the learned method stands before its network runs. Training starts from the same.
struct NetworkStart {
    Array<Complex> classical;
    /// What the network is given first, if that is not the classical image.
    Array<Complex> adjoint;
    ImageFrame frame;
    /// Empty for all voxels.
    Support support;
    /// In the image's units.
    Conditions conditions;
    /// The classical image's.
    double residual = 0;
    double level = 0;

    [[nodiscard]] const Array<Complex>& image() const { return adjoint.empty() ? classical : adjoint; }
};

/// Whether a support is sought if none is given. With planes in three directions, its lists would take as much memory
/// as the rest of the network.
bool findsSupport(const network::Transforms& transforms, const Extent& matrix);

/// From the solution of `wavelet`. `noise` is the deviation of a sample's.
NetworkStart startFrom(const Solution& classical, const Task& task, const network::Transforms& transforms,
                       double noise);

} // namespace volute
