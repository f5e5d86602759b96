#pragma once

#include "core/consistency/centre.hpp"

// The k-space of a body of finite size is smooth, so each sample follows from those round it. A probe is predicted from
// samples of other runs alone, by the best linear predictor for a body that fills the field of view (kriging).
namespace volute::consistency {

/// Samples predict each other only within a group. This one takes no part.
inline constexpr std::uint32_t noGroup = std::numeric_limits<std::uint32_t>::max();
/// This one is predicted from group 0, and predicts nothing.
inline constexpr std::uint32_t onlyPredicted = noGroup - 1;

/// Where a reading of the scan puts the centre's samples.
struct Placement {
    Array<Point> cells;
    /// One for each sample, or none if all make one image.
    Array<std::uint32_t> groups;
    /// The body's width, over the one that the cells assume.
    double width = 1;
};

/// Powers, summed over the coils.
struct ProbeFit {
    bool isPredictable = false;
    float radius = 0;
    /// Of the sample and its neighbours.
    float power = 0;
    /// Of the difference from the prediction, as it falls on one sample.
    float error = 0;
    /// The most of that which the gaps between the samples explain.
    float allowance = 0;
    /// The part of the prediction that comes from runs far away in the scan.
    float foreign = 0;
    /// As Centre::shares has it for the probe's run.
    float share = 1;
};
using Fits = Array<ProbeFit>;
/// The mean over the probes that are predictable. It is small for readouts that come in the order of their angle.
double foreignShare(const Fits& fits);

class Predictor {
public:
    /// Of these probes, by their places in the centre's list. The centre and the pool must outlive this object.
    Predictor(const Centre& centre, const Placement& placement, std::span<const std::uint32_t> probes,
              ThreadPool& pool);
    Predictor(const Centre& centre, const Placement& placement, ThreadPool& pool)
        : Predictor(centre, placement, centre.probes, pool) {}

    /// Keeps each probe's neighbours, so that residuals are smooth in the places.
    void move(const Placement& placement);

    /// [probe][coil] of sample minus prediction, scaled so that white noise keeps its power.
    [[nodiscard]] Array<Complex> residuals(std::span<const Complex> values) const;
    /// Σ conj(sample) · prediction over the coils.
    [[nodiscard]] Complex agreement(std::size_t probe, std::span<const Complex> values) const;
    [[nodiscard]] Fits fits(std::span<const Complex> values) const;
    /// The samples that it reads, rising.
    [[nodiscard]] Array<std::uint32_t> samplesUsed() const;

    static constexpr std::size_t mostNeighbours = 27;
    struct Stencil {
        std::uint32_t sample = 0;
        std::uint32_t count = 0;
        std::array<std::uint32_t, mostNeighbours> neighbours{};
        std::array<float, mostNeighbours> weights{};
        float radius = 0;
        /// The part of the signal's power that the neighbours leave open.
        float variance = 1;
        /// 1 + Σ weight²
        float gain = 1;
        float foreign = 0;
    };

private:
    /// Calls work(probe) for each, in tasks.
    template <class Work> void forEachProbe(const Work& work) const;

    const Centre* centre_;
    ThreadPool* pool_;
    Array<Stencil> stencils_;
};

/// The part of the signal that differs between readouts beyond their noise: 0 if they agree, and about 1 if they are
/// unrelated.
struct Misfit {
    double error = 0;
    double signal = 0;
    /// The variance that noise gives `error`.
    double scatter = 0;

    [[nodiscard]] bool isKnown() const { return signal > 0; }
    [[nodiscard]] double squared() const { return isKnown() ? std::max(0.0, error / signal) : 1; }
    [[nodiscard]] double value() const { return std::sqrt(squared()); }
    /// The least that `squared` can be, for all the luck in the noise.
    [[nodiscard]] double surelySquared() const { return squared() - (isKnown() ? 3 * std::sqrt(scatter) / signal : 0); }
    void add(const Misfit& other) { *this = {error + other.error, signal + other.signal, scatter + other.scatter}; }
};

/// An error that grows slowly from readout to readout, as along spokes in the order of their angle, shows only where
/// distant readouts meet. A search can dwell on those places.
enum class Focus : std::uint8_t { Everywhere, Crossings };

/// Fewer cannot be judged.
inline constexpr std::ptrdiff_t fewestProbes = 5;

/// What each probe counts for. The strong centre is held back, and rings that are mostly noise get 0.
std::vector<double> probeWeights(const Centre& centre, const Fits& fits, Focus focus);
/// One probe's share.
Misfit misfitOf(const Centre& centre, const ProbeFit& fit, double weight);
Misfit misfitOf(const Centre& centre, const Fits& fits, Focus focus,
                const std::function<bool(std::size_t)>& counts = {});
std::vector<Misfit> misfitsOfRuns(const Centre& centre, const Fits& fits);

} // namespace volute::consistency
