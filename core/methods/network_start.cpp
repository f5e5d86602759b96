#include "core/methods/network_start.hpp"
#include "core/network/image_network.hpp"

namespace volute {
namespace {

/// `missed` is Σ w |A x - y|².
Conditions conditionsOf(const Measurement& measurement, const Extent& matrix, double noise, double missed) {
    double cells = 0;
    double squares = 0;
    for (const double weight : measurement.weights) {
        cells += weight;
        squares += weight * weight;
    }
    const auto voxels = static_cast<double>(volumeOf(matrix));
    const double intoImage = std::sqrt(squares / voxels);
    return {.noise = noise * intoImage,
            .misfit = cells > 0 ? std::sqrt(missed / cells / static_cast<double>(measurement.coils)) * intoImage : 0,
            .coverage = std::min(1.0, cells / voxels),
            .reach = std::min(1.0, measurement.kMax() / pi)};
}

} // namespace

bool findsSupport(const network::Transforms& transforms, const Extent& matrix) {
    return slicingAxes(transforms, matrix).size() == 1;
}

NetworkStart startFrom(const Solution& classical, const Task& task, const network::Transforms& transforms,
                       double noise) {
    Backend& backend = task.backend();
    const Extent& matrix = task.model.domain().matrix;
    NetworkStart start{.classical = backend.download(classical.series), .residual = classical.log.residuals.back()};
    start.level = levelOf(start.classical);
    if (transforms.start == network::Start::Adjoint) {
        start.adjoint = backend.download(task.data.image);
    }
    start.conditions =
        conditionsOf(*task.network.measurement, matrix, noise, start.residual * start.residual * task.data.energy);
    start.frame = frameOf(backend, transforms, start.image(), matrix, start.conditions.noise, task.network.unit);
    if (const auto& given = task.network.support) {
        start.support.assign(given->begin(), given->end());
    } else if (findsSupport(transforms, matrix)) {
        start.support = supportOf(backend, start.classical, matrix, transforms.supportThreshold * start.level);
        // Lists of sites cost more than so few voxels.
        if (std::ranges::count(start.support, 0) < std::ssize(start.support) / 10) {
            start.support.clear();
        }
    }
    return start;
}

} // namespace volute
