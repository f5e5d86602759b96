#include "core/calibration/coil_mixing.hpp"

#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"
#include "core/compute/operations.hpp"
#include "core/compute/watch.hpp"

#include <algorithm>
#include <numeric>

namespace volute {

Matrix covarianceOf(std::span<const Complex> rows, std::size_t coils) {
    const std::size_t count = rows.size() / coils;
    Matrix sums{coils, coils};
    for (std::size_t row = 0; row < count; ++row) {
        const Complex* y = &rows[row * coils];
        for (std::size_t a = 0; a < coils; ++a) {
            const double real = y[a].real();
            const double imag = y[a].imag();
            Wide* sum = &sums(a, 0);
            for (std::size_t b = 0; b <= a; ++b) {
                sum[b] += real * Wide(y[b].real(), -y[b].imag()) + imag * Wide(y[b].imag(), y[b].real());
            }
        }
    }
    for (std::size_t a = 0; a < coils; ++a) {
        for (std::size_t b = 0; b <= a; ++b) {
            sums(a, b) /= static_cast<double>(std::max<std::size_t>(count, 1));
            sums(b, a) = std::conj(sums(a, b));
        }
    }
    return sums;
}

Matrix mixedCovariance(const Matrix& mixing, const Matrix& covariance) {
    return product(product(mixing, covariance), adjointOf(mixing));
}

Array<Complex> mixRows(const Matrix& mixing, std::span<const Complex> rows, ThreadPool& pool) {
    Array<Complex> mixed(rows.size() / mixing.columns * mixing.rows);
    mixRows(mixing, rows, 0, mixing.rows, mixed.data(), pool);
    return mixed;
}

void mixRows(const Matrix& mixing, std::span<const Complex> rows, std::size_t firstCoil, std::size_t lanes,
             Complex* out, ThreadPool& pool) {
    // Two new coils to a vector. An entry e gives y the factors (e.re, e.im) for y.re, and (-e.im, e.re) for y.im.
    using Pair = float __attribute__((vector_size(16)));
    const std::size_t pairs = divideUp(lanes, 2);
    std::vector<std::array<Pair, 2>> factors(pairs * mixing.columns);
    for (std::size_t lane = 0; lane < std::min(lanes, mixing.rows - firstCoil); ++lane) {
        for (std::size_t column = 0; column < mixing.columns; ++column) {
            const auto entry = Complex(mixing(firstCoil + lane, column));
            auto& [forReal, forImaginary] = factors[lane / 2 * mixing.columns + column];
            forReal[lane % 2 * 2] = forImaginary[lane % 2 * 2 + 1] = entry.real();
            forReal[lane % 2 * 2 + 1] = entry.imag();
            forImaginary[lane % 2 * 2] = -entry.imag();
        }
    }
    pool.runRanges(rows.size() / mixing.columns, [&](std::size_t begin, std::size_t end) {
        for (std::size_t row = begin; row < end; ++row) {
            for (std::size_t pair = 0; pair < pairs; ++pair) {
                Pair sum{};
                for (std::size_t column = 0; column < mixing.columns; ++column) {
                    const auto& [forReal, forImaginary] = factors[pair * mixing.columns + column];
                    const Complex y = rows[row * mixing.columns + column];
                    sum += forReal * y.real() + forImaginary * y.imag();
                }
                out[row * lanes + 2 * pair] = {sum[0], sum[1]};
                if (2 * pair + 1 < lanes) {
                    out[row * lanes + 2 * pair + 1] = {sum[2], sum[3]};
                }
            }
        }
    });
}

std::vector<std::size_t> independentCoils(const Matrix& covariance, const std::vector<std::size_t>& fileIndices,
                                          Findings& findings) {
    const auto power = [&](std::size_t coil) { return covariance(coil, coil).real(); };
    double strongest = 0;
    for (std::size_t coil = 0; coil < covariance.rows; ++coil) {
        strongest = std::max(strongest, power(coil));
    }
    std::vector<std::size_t> kept;
    std::vector<std::size_t> silent;
    std::vector<std::string> copies;
    Location firstCopy;
    for (std::size_t coil = 0; coil < covariance.rows; ++coil) {
        const auto original = std::ranges::find_if(kept, [&](std::size_t other) {
            return std::norm(covariance(coil, other)) > (1 - 1e-9) * power(coil) * power(other);
        });
        if (power(coil) < 1e-12 * strongest) {
            silent.push_back(fileIndices[coil]);
        } else if (original != kept.end()) {
            copies.push_back(text("coil {} repeats coil {}", fileIndices[coil], fileIndices[*original]));
            firstCopy.coil = firstCopy.coil.value_or(fileIndices[coil]);
        } else {
            kept.push_back(coil);
        }
    }
    if (!silent.empty()) {
        findings.warn(
            "dead-coil", text("There is no signal in coil {}; the image is made without.", join(silent, ", coil ")),
            "Check the receiver channel, and the export of the file.", silent.size(), {.coil = silent.front()});
    }
    if (!copies.empty()) {
        findings.warn("duplicate-coil",
                      text("Up to a factor, {}; the image is made without the copy.", join(copies, ", ")),
                      "Check the export of the file.", copies.size(), firstCopy);
    }
    return kept;
}

// With noise = L Lᴴ, the matrix is L⁻¹. The covariance goes into the batch too, since its condition is the one to
// judge.
std::optional<Matrix> whiteningMatrix(Backend& backend, const Matrix& noise, Findings& findings) {
    const std::size_t coils = noise.rows;
    double meanPower = 0;
    for (std::size_t coil = 0; coil < coils; ++coil) {
        meanPower += noise(coil, coil).real() / static_cast<double>(coils);
    }
    Matrix scaled = noise;
    std::ranges::for_each(scaled.entries, [&](Wide& entry) { entry /= meanPower; });
    const Matrix factor = choleskyFactor(scaled).value_or(Matrix{coils, coils});
    Array<Complex> batch(scaled.entries.begin(), scaled.entries.end());
    batch.insert(batch.end(), factor.entries.begin(), factor.entries.end());
    const Inverses inverses = invertMatrices(backend, backend.upload(batch), coils);
    watch(backend, inverses.values, {"the inverse of the noise covariance"});
    if (inverses.verdict(0) != Inverses::Verdict::Good || inverses.verdict(1) != Inverses::Verdict::Good) {
        findings.warn(
            "noise-unusable",
            text("The covariance of the noise scan is {}, so the coils are not whitened.",
                 inverses.verdict(0) == Inverses::Verdict::IllConditioned
                     ? text("ill-conditioned ({})", inverses.conditions[0])
                     : "singular"),
            {"Check the noise scan for dead or repeated channels, or use [[whiten off]].", {setting("whiten", "off")}});
        return std::nullopt;
    }
    const Array<Complex> values = backend.download(inverses.values);
    return Matrix{coils, coils, {values.begin() + std::ssize(factor.entries), values.end()}};
}

Compression compressCoils(const Matrix& covariance, std::optional<std::size_t> count) {
    const Eigensystem system = eigensystemOf(covariance);
    std::vector<double> upTo(system.values.size());
    std::partial_sum(system.values.begin(), system.values.end(), upTo.begin());
    const auto enough =
        static_cast<std::size_t>(std::ranges::count_if(upTo, [&](double sum) { return sum < 0.99 * upTo.back(); })) + 1;
    const std::size_t kept = std::min(covariance.rows, count.value_or(divideUp(enough, wideLanes) * wideLanes));
    Compression compression{adjointOf(system.vectors), upTo.back() > 0 ? upTo[kept - 1] / upTo.back() : 1};
    compression.mixing.rows = kept;
    compression.mixing.entries.resize(kept * covariance.rows);
    return compression;
}

} // namespace volute
