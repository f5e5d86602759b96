#include "core/contrast/fits.hpp"

namespace volute {
namespace {

/// Σ conj(a) · b
Wide innerProduct(std::span<const Wide> a, std::span<const Wide> b) {
    double real = 0;
    double imag = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
        real += a[i].real() * b[i].real() + a[i].imag() * b[i].imag();
        imag += a[i].real() * b[i].imag() - a[i].imag() * b[i].real();
    }
    return {real, imag};
}

double energyOf(std::span<const Wide> values) { return innerProduct(values, values).real(); }

/// Returns its length before.
double makeUnit(std::span<Wide> values) {
    const double length = std::sqrt(energyOf(values));
    std::ranges::for_each(values, [&](Wide& value) { value *= length > 0 ? 1 / length : 0; });
    return length;
}

} // namespace

ExponentialFit::ExponentialFit(std::span<const double> ms, bool hasConstant, const ToChannels& toChannels) {
    const auto [first, last] = std::ranges::minmax(ms);
    shortest_ = std::max((last - first) / 300, first / 8);
    longest_ = std::max(hasConstant ? 20 * (last - first) : std::max(1000.0, 10 * last), 2 * shortest_);
    Matrix curve{ms.size(), 1, Array<Wide>(ms.size(), hasConstant ? 1 : 0)};
    constant_ = toChannels(curve).entries;
    constantLength_ = makeUnit(constant_);
    curves_ = {steps, constant_.size()};
    for (std::size_t step = 0; step < steps; ++step) {
        std::ranges::transform(ms, curve.entries.begin(),
                               [time = timeAt(static_cast<double>(step))](double t) { return std::exp(-t / time); });
        const Array<Wide> seen = toChannels(curve).entries;
        const Wide overlap = innerProduct(constant_, seen);
        const std::span own(&curves_(step, 0), seen.size());
        std::ranges::transform(seen, constant_, own.begin(),
                               [&](Wide value, Wide level) { return value - overlap * level; });
        parts_.emplace_back(makeUnit(own), overlap);
    }
}

double ExponentialFit::timeAt(double step) const {
    return shortest_ * std::pow(longest_ / shortest_, step / (steps - 1));
}

VoxelFit ExponentialFit::operator()(std::span<const Wide> channels) const {
    const auto along = [&](std::size_t step) { return innerProduct({&curves_(step, 0), channels.size()}, channels); };
    std::size_t best = 0;
    double most = -1;
    const auto search = [&](std::size_t first, std::size_t last, std::size_t stride) {
        for (std::size_t step = first; step <= last; step += stride) {
            if (const double explained = std::norm(along(step)); explained > most) {
                most = explained;
                best = step;
            }
        }
    };
    constexpr std::size_t coarse = 16;
    search(0, steps - 1, coarse);
    search(std::max(best, coarse) - coarse, std::min(best + coarse, steps - 1), 1);
    const Wide level = innerProduct(constant_, channels);
    VoxelFit fit{timeAt(static_cast<double>(best)), (most + std::norm(level)) / energyOf(channels),
                 best > 0 && best + 1 < steps};
    if (!fit.isSound) {
        return fit;
    }
    // The top of a parabola through the three best.
    const double below = std::norm(along(best - 1));
    const double above = std::norm(along(best + 1));
    const double offset = (above - below) / (2 * (2 * most - below - above) + 1e-300);
    fit.value = timeAt(static_cast<double>(best) + offset);
    const auto depthAt = [&](std::size_t step) {
        const Wide size = along(step) / parts_[step].first;
        return -(size * constantLength_ / (level - size * parts_[step].second)).real();
    };
    fit.depth =
        constantLength_ > 0 ? std::lerp(depthAt(best), depthAt(offset < 0 ? best - 1 : best + 1), std::abs(offset)) : 0;
    return fit;
}

// The steady state is A = M0 · T1* / T1 (Deichmann and Haase 1992), and the start A - B = M0 · (1 - 2 exp(-delay /
// T1)). So T1* · (B / A - 1) = T1 · (2 exp(-delay / T1) - 1), which rises with T1 from 0.6 times the delay on.
double correctedT1(const VoxelFit& recovery, double delayMs) {
    const double apparent = recovery.value * (recovery.depth - 1);
    const auto isBeyond = [&](double t1) { return t1 * (2 * std::exp(-delayMs / t1) - 1) >= apparent; };
    double low = 0.6 * delayMs + 1e-6;
    double high = std::abs(apparent) + 2 * delayMs + 1;
    if (isBeyond(low)) {
        return 0;
    }
    for (int step = 0; step < 40; ++step) {
        const double middle = (low + high) / 2;
        (isBeyond(middle) ? high : low) = middle;
    }
    return high;
}

DictionaryMatch::DictionaryMatch(const Matrix& atoms, std::vector<double> values)
    : atoms_(divideUp(atoms.columns, block) * atoms.rows * 2), values_(std::move(values)) {
    Array<Wide> own(atoms.rows);
    for (std::size_t atom = 0; atom < atoms.columns; ++atom) {
        for (std::size_t channel = 0; channel < own.size(); ++channel) {
            own[channel] = atoms(channel, atom);
        }
        makeUnit(own);
        for (std::size_t channel = 0; channel < own.size(); ++channel) {
            Block* parts = &atoms_[(atom / block * own.size() + channel) * 2];
            parts[0][atom % block] = static_cast<float>(own[channel].real());
            parts[1][atom % block] = static_cast<float>(own[channel].imag());
        }
    }
}

// Neighbouring atoms differ in the sixth digit of their overlap, which single precision cannot tell. So for those
// that come near the best, this measures what is left of the voxel beside them.
VoxelFit DictionaryMatch::operator()(std::span<const Wide> channels) const {
    const auto unit = mapped<std::vector<Complex>>(
        channels, [length = std::sqrt(energyOf(channels))](Wide value) { return Complex(value / length); });
    std::size_t best = 0;
    double least = 1;
    for (std::size_t first = 0; first < values_.size(); first += block) {
        const Block* parts = &atoms_[first / block * unit.size() * 2];
        Block real{};
        Block imag{};
        for (std::size_t channel = 0; channel < unit.size(); ++channel) {
            const Complex value = unit[channel];
            for (std::size_t i = 0; i < block; ++i) {
                real[i] += parts[2 * channel][i] * value.real() + parts[2 * channel + 1][i] * value.imag();
                imag[i] += parts[2 * channel][i] * value.imag() - parts[2 * channel + 1][i] * value.real();
            }
        }
        for (std::size_t i = 0; i < block; ++i) {
            if (1 - (real[i] * real[i] + imag[i] * imag[i]) < least + 2e-6) {
                double left = 0;
                for (std::size_t channel = 0; channel < unit.size(); ++channel) {
                    left +=
                        squaredMagnitude(unit[channel] - plainProduct({real[i], imag[i]}, {parts[2 * channel][i],
                                                                                           parts[2 * channel + 1][i]}));
                }
                best = left < least && first + i < values_.size() ? first + i : best;
                least = std::min(least, left);
            }
        }
    }
    return {values_[best], 1 - least, true};
}

VoxelFit fitFrequency(std::span<const Wide> echoes, std::span<const double> ms, bool isBipolar, double start) {
    const std::size_t groups = isBipolar && echoes.size() > 2 ? 2 : 1;
    VoxelFit fit{start, 0, true};
    for (int pass = 0; pass < 3; ++pass) {
        const auto turned = [&](std::size_t echo) {
            return echoes[echo] * std::polar(1.0, 2e-3 * pi * fit.value * ms[echo]);
        };
        // Each echo's phase counts by its power.
        double slope = 0;
        double spread = 1e-300;
        double coherent = 0;
        for (std::size_t group = 0; group < groups; ++group) {
            Wide mean;
            double power = 1e-300;
            double middle = 0;
            for (std::size_t echo = group; echo < echoes.size(); echo += groups) {
                mean += std::abs(echoes[echo]) * turned(echo);
                power += std::norm(echoes[echo]);
                middle += std::norm(echoes[echo]) * ms[echo];
            }
            for (std::size_t echo = group; echo < echoes.size(); echo += groups) {
                const double t = ms[echo] - middle / power;
                slope += std::norm(echoes[echo]) * t * std::arg(turned(echo) * std::conj(mean));
                spread += std::norm(echoes[echo]) * t * t;
            }
            coherent += std::norm(mean) / power;
        }
        fit.value -= slope / spread / (2e-3 * pi);
        fit.quality = coherent / energyOf(echoes);
    }
    return fit;
}

} // namespace volute
