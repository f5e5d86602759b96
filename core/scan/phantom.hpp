#pragma once

#include "core/base/types.hpp"

#include <span>
#include <vector>

namespace volute {

/// A head-like sum of ellipses or ellipsoids with no mirror symmetry, seen by a ring of coils. Its k-space is
/// known in closed form, so a simulation shares no arithmetic with the reconstruction that it tests.
/// Positions are in fields of view from the centre, and frequencies in cycles per field of view.
class Phantom {
public:
    Phantom(std::size_t dimensions, std::size_t coils);

    [[nodiscard]] double intensity(const Point& position) const;
    /// Their root sum of squares is 1 at the centre. A single coil sees everything alike.
    [[nodiscard]] std::complex<double> sensitivity(std::size_t coil, const Point& position) const;
    /// ∫ intensity · sensitivity · exp(-2πi f·r) dr, for each coil.
    void spectrum(const Point& frequency, std::span<std::complex<double>> byCoil) const;

private:
    /// A plane wave of the sensitivities; in k-space it shifts the object's spectrum.
    struct Harmonic {
        Point frequency;
        std::vector<std::complex<double>> byCoil;
    };

    [[nodiscard]] std::complex<double> objectSpectrum(const Point& frequency) const;

    std::size_t dimensions_;
    std::vector<Harmonic> harmonics_;
};

} // namespace volute
