#pragma once

#include "core/base/memory.hpp"
#include "core/base/types.hpp"

#include <span>
#include <vector>

namespace volute {

/// A head-like sum of ellipses or ellipsoids with no mirror symmetry, seen by a ring of coils. Its k-space is
/// known in closed form, so a simulation shares no arithmetic with the reconstruction that it tests.
/// Positions are in fields of view from the centre, and frequencies in cycles per field of view. As `uptake`
/// goes from 0 to 1, a contrast agent passes quickly through one part and gathers slowly in another.
class Phantom {
public:
    Phantom(std::size_t dimensions, std::size_t coils);

    [[nodiscard]] double intensity(const Point& position, double uptake = 0) const;
    /// Their root sum of squares is 1 at the centre. A single coil sees everything alike.
    [[nodiscard]] std::complex<double> sensitivity(std::size_t coil, const Point& position) const;
    /// Each voxel's mean intensity times the coils' root sum of squares, x fastest.
    [[nodiscard]] Array<float> picture(const Extent& matrix, double uptake = 0) const;
    /// ∫ intensity · sensitivity · exp(-2πi f·r) dr, for each coil.
    void spectrum(const Point& frequency, std::span<std::complex<double>> byCoil, double uptake = 0) const;

private:
    /// A plane wave of the sensitivities; in k-space it shifts the object's spectrum.
    struct Harmonic {
        Point frequency;
        std::vector<std::complex<double>> byCoil;
    };

    [[nodiscard]] std::complex<double> objectSpectrum(const Point& frequency, double uptake) const;

    std::size_t dimensions_;
    std::vector<Harmonic> harmonics_;
};

} // namespace volute
