#include "core/methods/network_guards.hpp"

#include "core/solvers/conjugate_gradients.hpp"

#include <numeric>

namespace volute {

void spareAir(Backend& backend, const NetworkStart& start, const Array<Complex>& image, const Extent& matrix,
              Array<float>& fade) {
    const double noise = std::max(start.conditions.noise, start.conditions.misfit);
    const double dark = std::min(noise, 0.04 * start.level);
    Array<Complex> sizes = magnitudesOf(image);
    // Real parts for the network's image, and imaginary ones for wavelet's.
    std::ranges::transform(sizes, start.classical, sizes.begin(), [](Complex size, Complex value) {
        return Complex(size.real(), static_cast<float>(std::sqrt(squaredMagnitude(value))));
    });
    const auto air = mapped<Array<float>>(smoothed(backend, sizes, matrix, 1.5), [dark](Complex size) {
        const double depth = dark > 0 ? std::min(3 - size.real() / dark, 6 - size.imag() / dark) : 0;
        return static_cast<float>(std::clamp(depth / 2, 0.0, 1.0));
    });
    double cleared = 0;
    double voxels = 0;
    for (std::size_t voxel = 0; voxel < air.size(); ++voxel) {
        cleared += air[voxel] * (sizes[voxel].imag() - sizes[voxel].real());
        voxels += air[voxel];
    }
    const auto spared =
        static_cast<float>(voxels > 0 ? std::clamp((cleared / voxels / noise - 0.5) / 0.25, 0.0, 1.0) : 0);
    std::ranges::transform(fade, air, fade.begin(),
                           [spared](float share, float own) { return share * (1 - spared * own); });
}

void restoreFaintDetail(const Task& task, const NetworkStart& start, Array<Complex>& change, const Array<float>& fade) {
    // A difference of Gaussians of these deviations, in resolved cells, passes discs that are 2 to 6 cells across.
    constexpr double finest = 0.8;
    constexpr double coarsest = 2.5;
    // With this share of the fit below, discs under the noise keep as much contrast as under wavelet in simulation.
    constexpr double shareInTissue = 0.68;
    // Air would lose most of its gain by that. There the share grows with the detail's size over its root mean square.
    const auto shareInAir = [](double size) { return 1.3 * std::clamp((size - 1) / 1.7, 0.0, 1.0); };
    Backend& backend = task.backend();
    const auto smooth = [&](const Array<Complex>& values, double cells) {
        return smoothed(backend, values, task.model.domain().matrix, cells / std::max(start.conditions.reach, 0.1));
    };
    Array<Complex> image(change.size());
    std::ranges::transform(start.classical, change, image.begin(), std::plus{});
    const auto tissue = mapped<Array<float>>(smooth(magnitudesOf(image), 1.5), [&](Complex size) {
        const double noise = start.conditions.noise;
        return static_cast<float>(noise > 0 ? std::clamp(2 * size.real() / noise - 0.5, 0.0, 1.0) : 1);
    });
    {
        Buffer<Complex> lacking = backend.allocate<Complex>(image.size());
        task.model.normal(backend.upload(image), lacking);
        backend.combine(1, task.data.image, -1, lacking);
        image = backend.download(lacking);
    }
    Array<Complex> detail = smooth(image, finest);
    std::ranges::transform(detail, smooth(image, coarsest), detail.begin(), std::minus{});
    // For tissue and for air, the multiple of that detail which leads most nearly back to the classical image.
    std::array<double, 2> along{};
    std::array<double, 2> energy{};
    for (std::size_t voxel = 0; voxel < detail.size(); ++voxel) {
        detail[voxel] *= fade[voxel];
        for (std::size_t kind = 0; kind < 2; ++kind) {
            const double weight = kind == 0 ? tissue[voxel] : 1 - tissue[voxel];
            along.at(kind) -= weight * (change[voxel] * std::conj(detail[voxel])).real();
            energy.at(kind) += weight * squaredMagnitude(detail[voxel]);
        }
    }
    const auto fitIn = [&](std::size_t kind) {
        return energy.at(kind) > 0 ? std::clamp(along.at(kind) / energy.at(kind), 0.0, 1.0) : 0;
    };
    const double air = static_cast<double>(tissue.size()) - std::accumulate(tissue.begin(), tissue.end(), 0.0);
    for (std::size_t voxel = 0; voxel < detail.size(); ++voxel) {
        const double size = energy[1] > 0 ? std::sqrt(squaredMagnitude(detail[voxel]) * air / energy[1]) : 0;
        const double share = std::lerp(shareInAir(size) * fitIn(1), shareInTissue * fitIn(0), double{tissue[voxel]});
        change[voxel] += static_cast<float>(share) * detail[voxel];
    }
}

double energyOf(const Array<Complex>& values) {
    return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus{}, squaredMagnitude);
}

Array<Complex> unconfirmedPart(const Task& task, const Array<Complex>& change, const Conditions& conditions) {
    constexpr std::size_t steps = 12;
    Backend& backend = task.backend();
    const double power = energyOf(change) / static_cast<double>(change.size());
    const double shift =
        power > 0 ? std::clamp(std::pow(conditions.noise, 2) / conditions.coverage / power, 0.01, 1e4) : 1;
    Unknowns given;
    given.push_back(backend.upload(change));
    ConjugateGradients solver(
        backend, [&](const Unknowns& in, Unknowns& out) { task.model.normal(in[0], out[0]); }, shift, std::move(given));
    solver.run(steps, 1e-3);
    backend.scale(shift, solver.solution()[0]);
    return backend.download(solver.solution()[0]);
}

} // namespace volute
