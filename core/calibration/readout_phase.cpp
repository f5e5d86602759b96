#include "core/calibration/readout_phase.hpp"

#include "core/calibration/coil_mixing.hpp"

namespace volute {

std::vector<Complex> readoutGains(std::span<const Complex> rows, std::size_t coils) {
    const Matrix principal = eigensystemOf(covarianceOf(rows, coils)).vectors;
    std::vector<Complex> gains(rows.size() / coils);
    for (std::size_t i = 0; i < rows.size(); ++i) {
        gains[i / coils] += std::conj(Complex(principal(i % coils, 0))) * rows[i];
    }
    const Complex back = std::polar(1.0F, gains.empty() ? 0 : -std::arg(gains.front()));
    std::ranges::for_each(gains, [back](Complex& gain) { gain *= back; });
    return gains;
}

} // namespace volute
