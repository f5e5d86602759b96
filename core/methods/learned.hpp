#pragma once

#include "core/base/observer.hpp"
#include "core/methods/iterative.hpp"
#include "core/methods/layer_statistics.hpp"

namespace volute {

namespace network {
struct Model;
}

/// The longest reconstructions in its training.
inline constexpr std::size_t shippedModelIterations = 20;

/// What a learned solve worked on.
struct LearnedTrace {
    /// 1 for each voxel that the network worked on.
    Array<std::uint8_t> support;
    std::vector<LayerStatistics> layers;
};

struct LearnedSettings {
    const network::Model& model;
    /// Nothing to find the support from the image; empty for all voxels.
    std::optional<std::span<const std::uint8_t>> support;
    DataLevels levels;
    /// From the unknowns to the scan's own values.
    double unit = 1;
    Observer& observer;
};

/// `--method learned`, on one frame: see docs/learned.md. Its lambda is the noise that it expects, over the scale.
Solution solveLearned(Backend& backend, const LeastSquares& data, const Extent& matrix,
                      const IterativeSettings& settings, const LearnedSettings& learned, LearnedTrace& trace);

/// What it holds beside its Encoding. A support is taken at its largest.
Footprint learnedBytes(const Backend& backend, const network::Model& model, const Extent& matrix, bool sparse);

} // namespace volute
