#pragma once

#include "core/base/memory.hpp"
#include "core/base/types.hpp"

#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace volute {

/// The phantom's state. Each number but the last runs from 0 to 1.
struct Moment {
    /// A contrast agent passes quickly through one part, and gathers slowly in another.
    double uptake = 0;
    /// With it, the two dark parts are bright and shrink, as ventricles do.
    std::optional<double> contraction;
    /// The whole moves along y.
    double breath = 0;
    /// The magnetisation of a tissue with this T1 in ms, if it is not 1.
    std::function<double(double)> magnetisation;
};

/// A head-like sum of ellipses or ellipsoids with no mirror symmetry, seen by a ring of coils. Its k-space is
/// known in closed form, so a simulation shares no arithmetic with the reconstruction that it tests.
/// Positions are in fields of view from the centre, and frequencies in cycles per field of view.
class Phantom {
public:
    Phantom(std::size_t dimensions, std::size_t coils);

    [[nodiscard]] double intensity(const Point& position, const Moment& moment = {}) const;
    /// In ms, or 0 outside.
    [[nodiscard]] double t1At(const Point& position) const;
    /// Their root sum of squares is 1 at the centre. A single coil sees everything alike.
    [[nodiscard]] std::complex<double> sensitivity(std::size_t coil, const Point& position) const;
    /// Each voxel's mean intensity times the coils' root sum of squares, x fastest.
    [[nodiscard]] Array<float> picture(const Extent& matrix, const Moment& moment = {}) const;
    /// ∫ intensity · sensitivity · exp(-2πi f·r) dr, for each coil.
    void spectrum(const Point& frequency, std::span<std::complex<double>> byCoil, const Moment& moment = {}) const;

private:
    /// A plane wave of the sensitivities; in k-space it shifts the object's spectrum.
    struct Harmonic {
        Point frequency;
        std::vector<std::complex<double>> byCoil;
    };

    std::size_t dimensions_;
    std::vector<Harmonic> harmonics_;
};

} // namespace volute
