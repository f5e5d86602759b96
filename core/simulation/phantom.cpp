#include "core/simulation/phantom.hpp"

#include <algorithm>

namespace volute {
namespace {

struct Ellipsoid {
    double value;
    Point centre;
    Point radii;
    double cosine = 1; ///< of its turn about z
    double sine = 0;
    double t1Ms = 900;
    double bolus = 0; ///< what the first pass adds, at its peak a third of the way through
    double gathered = 0;

    [[nodiscard]] bool holds(const Point& position, std::size_t dimensions) const {
        const Point p = inOwnAxes(position - centre);
        return length({p[0] / radii[0], p[1] / radii[1], dimensions == 3 ? p[2] / radii[2] : 0}) <= 1;
    }

    [[nodiscard]] Point inOwnAxes(const Point& p) const {
        return {cosine * p[0] + sine * p[1], cosine * p[1] - sine * p[0], p[2]};
    }
};

/// The second lies in the first, and all others in the second. Each adds its value to that of the one round it.
using Parts = std::array<Ellipsoid, 9>;
constexpr Parts restingParts{{
    {1.0, {0, 0, 0}, {0.34, 0.42, 0.38}, 1, 0, 400},
    {-0.5, {0, 0.005, 0}, {0.315, 0.39, 0.35}},
    {-0.35, {-0.10, -0.03, 0.02}, {0.055, 0.17, 0.12}, 0.96, -0.28, 2000, 0.8},
    {-0.35, {0.09, -0.05, 0.02}, {0.04, 0.12, 0.10}, 0.96, 0.28, 1600},
    {0.25, {0.02, -0.26, -0.03}, {0.11, 0.06, 0.09}, 1, 0, 1200, 0, 0.25},
    {0.45, {0.20, 0.12, 0.01}, {0.035, 0.035, 0.035}, 1, 0, 600},
    {0.3, {-0.08, 0.27, 0}, {0.024, 0.024, 0.06}, 1, 0, 1400},
    {0.3, {-0.01, 0.27, 0}, {0.016, 0.016, 0.06}, 1, 0, 1400},
    {0.3, {0.04, 0.27, 0}, {0.009, 0.009, 0.06}, 1, 0, 1400},
}};

Parts partsAt(const Moment& moment) {
    Parts parts = restingParts;
    std::array<double, 2> density{};
    std::array<double, 2> signal{};
    for (std::size_t index = 0; index < parts.size(); ++index) {
        Ellipsoid& part = parts[index];
        if (const double uptake = moment.uptake; uptake != 0) {
            part.value =
                part.value + part.bolus * std::pow(3 * uptake * std::exp(1 - 3 * uptake), 3) + part.gathered * uptake;
        }
        if (moment.contraction && (index == 2 || index == 3)) {
            part.radii = (1 - 0.4 * *moment.contraction) * part.radii;
            part.value -= 2 * restingParts[index].value;
        }
        part.centre[1] += 0.04 * moment.breath;
        if (moment.magnetisation) {
            const std::size_t outer = std::min<std::size_t>(index, 2) - (index > 0 ? 1 : 0);
            const double own = density[outer] + part.value;
            const double shown = own * moment.magnetisation(part.t1Ms);
            part.value = shown - signal[outer];
            if (index < 2) {
                density[index] = own;
                signal[index] = shown;
            }
        }
    }
    return parts;
}

/// The transform of a unit disc or ball at radial frequency x / 2π.
double unitBallSpectrum(std::size_t dimensions, double x) {
    if (dimensions == 2) {
        return x < 1e-3 ? pi * (1 - x * x / 8) : 2 * pi * ::j1(x) / x;
    }
    return x < 1e-2 ? 4 * pi / 3 * (1 - x * x / 10) : 4 * pi * (std::sin(x) - x * std::cos(x)) / (x * x * x);
}

std::complex<double> objectSpectrum(const Parts& parts, std::size_t dimensions, const Point& frequency) {
    std::complex<double> sum;
    for (const Ellipsoid& part : parts) {
        const Point f = part.inOwnAxes(frequency);
        const double size = part.radii[0] * part.radii[1] * (dimensions == 3 ? part.radii[2] : 1);
        const double x = 2 * pi * length((f * part.radii));
        sum += part.value * size * unitBallSpectrum(dimensions, x) *
               std::polar(1.0, -2 * pi * dot(frequency, part.centre));
    }
    return sum;
}

} // namespace

// Along x and along y, a coil's profile is 1 + depth · cos(π (r - place)): a hill over the coil, two fields wide.
Phantom::Phantom(std::size_t dimensions, std::size_t coils) : dimensions_(dimensions) {
    if (coils == 1) {
        harmonics_.push_back({{}, {1.0}});
        return;
    }
    constexpr double depth = 0.9;
    for (const double fx : {-0.5, 0.0, 0.5}) {
        for (const double fy : {-0.5, 0.0, 0.5}) {
            Harmonic& harmonic = harmonics_.emplace_back(Harmonic{{fx, fy, 0}, {}});
            for (std::size_t coil = 0; coil < coils; ++coil) {
                const double angle = 2 * pi * static_cast<double>(coil) / static_cast<double>(coils);
                const Point place{0.6 * std::cos(angle), 0.6 * std::sin(angle), 0};
                const double size = (fx == 0 ? 1 : depth / 2) * (fy == 0 ? 1 : depth / 2);
                harmonic.byCoil.push_back(std::polar(size, angle - 2 * pi * dot(harmonic.frequency, place)));
            }
        }
    }
    double power = 0;
    for (std::size_t coil = 0; coil < coils; ++coil) {
        power += std::norm(sensitivity(coil, {}));
    }
    for (Harmonic& harmonic : harmonics_) {
        std::ranges::for_each(harmonic.byCoil, [&](auto& value) { value /= std::sqrt(power); });
    }
}

double Phantom::intensity(const Point& position, const Moment& moment) const {
    double sum = 0;
    for (const Ellipsoid& part : partsAt(moment)) {
        sum += part.holds(position, dimensions_) ? part.value : 0;
    }
    return sum;
}

double Phantom::t1At(const Point& position) const {
    double t1 = 0;
    std::ranges::for_each(restingParts,
                          [&](const Ellipsoid& part) { t1 = part.holds(position, dimensions_) ? part.t1Ms : t1; });
    return t1;
}

std::complex<double> Phantom::sensitivity(std::size_t coil, const Point& position) const {
    std::complex<double> sum;
    for (const Harmonic& harmonic : harmonics_) {
        sum += harmonic.byCoil[coil] * std::polar(1.0, 2 * pi * dot(harmonic.frequency, position));
    }
    return sum;
}

Array<float> Phantom::picture(const Extent& matrix, const Moment& moment) const {
    const Extent probes{3, 3, dimensions_ == 3 ? 3U : 1U};
    Array<float> values(volumeOf(matrix));
    for (std::size_t voxel = 0; voxel < values.size(); ++voxel) {
        const auto positionAt = [&](const Point& offset) {
            Point position = fromCentre(voxel, matrix) + (1.0 / 3) * offset;
            std::ranges::transform(position, matrix, position.begin(),
                                   [](double voxels, std::size_t side) { return voxels / static_cast<double>(side); });
            return position;
        };
        double sum = 0;
        for (std::size_t probe = 0; probe < volumeOf(probes); ++probe) {
            sum += intensity(positionAt(fromCentre(probe, probes)), moment);
        }
        double power = 0;
        for (std::size_t coil = 0; coil < harmonics_.front().byCoil.size(); ++coil) {
            power += std::norm(sensitivity(coil, positionAt({})));
        }
        values[voxel] = static_cast<float>(sum / static_cast<double>(volumeOf(probes)) * std::sqrt(power));
    }
    return values;
}

void Phantom::spectrum(const Point& frequency, std::span<std::complex<double>> byCoil, const Moment& moment) const {
    std::ranges::fill(byCoil, 0);
    const Parts parts = partsAt(moment);
    for (const Harmonic& harmonic : harmonics_) {
        const std::complex<double> shifted = objectSpectrum(parts, dimensions_, frequency - harmonic.frequency);
        for (std::size_t coil = 0; coil < byCoil.size(); ++coil) {
            byCoil[coil] += harmonic.byCoil[coil] * shifted;
        }
    }
}

} // namespace volute
