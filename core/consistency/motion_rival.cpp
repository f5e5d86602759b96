// The rival that shifts the body from readout to readout.
#include "core/base/text.hpp"
#include "core/consistency/contest.hpp"
#include "core/trajectory/rereading.hpp"

namespace volute::consistency {
namespace {

class MotionFit {
public:
    explicit MotionFit(const Contest& contest)
        : contest_(contest), weights_(probeWeights(contest.centre, contest.fits, Focus::Everywhere)) {
        const Point scale = contest.scan.cellsPerRadian();
        radiansPerCell_ = {1 / scale[0], 1 / scale[1], contest.centre.dimensions == 3 ? 1 / scale[2] : 0};
    }

    /// With no shift, at these runs.
    [[nodiscard]] Displacement knotsAt(const std::vector<std::size_t>& runs) const {
        return {mapped<std::vector<Displacement::Knot>>(
            runs, [&](std::size_t run) { return Displacement::Knot{contest_.fileIndexOf(run), {}}; })};
    }

    [[nodiscard]] Fits fitsOf(const Displacement& motion) const { return contest_.predictor.fits(valuesOf(motion)); }

    /// Moves each knot so that its probes take the phase of their predictions, which come from all over the scan. The
    /// phase of a large shift wraps in outer k-space, so the inner probes go first.
    [[nodiscard]] Displacement fitted(Displacement motion, std::initializer_list<double> radii) const {
        for (const double radius : radii) {
            const Array<Complex> values = valuesOf(motion);
            std::vector<Pull> pulls(motion.knots.size());
            for (std::size_t probe = 0; probe < weights_.size(); ++probe) {
                const CentreSample& sample = contest_.centre.samples[contest_.centre.probes[probe]];
                if (weights_[probe] > 0 && Contest::trains(sample.run) && contest_.fits[probe].radius <= radius) {
                    const Complex agreement = contest_.predictor.agreement(probe, values);
                    const auto [knot, share] = motion.between(contest_.fileIndexOf(sample.run));
                    const double weight = weights_[probe] * std::abs(agreement);
                    pulls[knot].add(sample.cell * radiansPerCell_, std::arg(agreement), weight * (1 - share));
                    pulls[knot + 1].add(sample.cell * radiansPerCell_, std::arg(agreement), weight * share);
                }
            }
            for (std::size_t knot = 0; knot < pulls.size(); ++knot) {
                motion.knots[knot].pixels = motion.knots[knot].pixels + pulls[knot].shift();
            }
        }
        return motion;
    }

private:
    /// The normal equations of k · shift = phase, with the mean stiffness for that of each direction.
    struct Pull {
        Point force{};
        double stiffness = 0;

        void add(const Point& k, double phase, double weight) {
            force = force + (weight * phase) * k;
            stiffness += weight * dot(k, k);
        }
        [[nodiscard]] Point shift() const { return stiffness > 0 ? (1.5 / stiffness) * force : Point{}; }
    };

    [[nodiscard]] Array<Complex> valuesOf(const Displacement& motion) const {
        const auto shifts = mapped<std::vector<Point>>(contest_.centre.runs, [&](const Run& run) {
            return motion.at(contest_.scan.scan.readouts[run.readout].fileIndex) * radiansPerCell_;
        });
        return contest_.valuesTimes([&](const CentreSample& sample) {
            return std::polar(1.0F, static_cast<float>(dot(sample.cell, shifts[sample.run])));
        });
    }

    const Contest& contest_;
    std::vector<double> weights_;
    Point radiansPerCell_{};
};

/// The one jump that is most like a drift.
Displacement jumpLike(const Contest& contest, const MotionFit& fit, const Displacement& drift) {
    const auto jumpAt = [&](std::size_t run) {
        Displacement jump = fit.knotsAt({run - 1, run});
        jump.knots[1].pixels = drift.knots.back().pixels - drift.knots.front().pixels;
        return jump;
    };
    const std::size_t run = leastOf(1, contest.centre.runs.size() - 1,
                                    [&](std::size_t at) { return contest.trainingMisfit(fit.fitsOf(jumpAt(at))); });
    return fit.fitted(jumpAt(run), {3, 6, 12, 12, 12});
}

Rival motionRival(const Contest& contest, const MotionFit& fit, Displacement motion, bool jumps) {
    const Point start = motion.knots.front().pixels;
    double farthest = 0;
    for (Displacement::Knot& knot : motion.knots) {
        knot.pixels = knot.pixels - start;
        std::ranges::for_each(knot.pixels, [](double& pixels) { pixels = std::round(pixels * 100) / 100 + 0.0; });
        farthest = std::max(farthest, std::round(10 * length(knot.pixels)) / 10);
    }
    // A bin of breathing has a width of its own.
    const auto& options = contest.scan.options;
    const bool isGated = options.contains("bins") ||
                         (options.contains("gating") && options.at("gating").find("breathing") != std::string::npos);
    const bool isStack = contest.scan.trajectory.dimensions() > contest.centre.dimensions;
    const Remedy undo(text("Use [[motion {}]].{}{}", describe(motion),
                           isStack ? " In a stack, a shift along z is not seen, and stays." : "",
                           jumps ? "" : text(" If it is breathing, use [[gating breathing=1]].")),
                      {setting("motion", describe(motion))});
    return {contest.ratioOf(fit.fitsOf(motion), true),
            jumps ? text("the body moved by {} pixels at readout {}", farthest, motion.knots.back().readout)
                  : text("the body moved during the scan, by up to {} pixels", farthest),
            isGated && !jumps ? Remedy("More bins leave less motion in each.") : undo, isGated && !jumps,
            jumps ? std::optional(std::max(contest.overall, std::min(0.6 * contest.misfit.value(), 0.1 * farthest)))
                  : std::nullopt};
}

} // namespace

Entry movedBody(const Contest& contest) {
    const std::size_t runs = contest.centre.runs.size();
    if (!contest.scan.runsAreReadouts() || runs < 8 || contest.scan.options.contains("motion")) {
        return std::nullopt;
    }
    const MotionFit fit(contest);
    const auto driftOf = [&](std::size_t knots) {
        std::vector<std::size_t> places(knots);
        for (std::size_t knot = 0; knot < knots; ++knot) {
            places[knot] = knot * (runs - 1) / (knots - 1);
        }
        return fit.knotsAt(places);
    };
    const Displacement slow = fit.fitted(driftOf(std::min<std::size_t>(5, runs / 4)), {1.5, 1.5, 2.5, 4, 6, 12, 12});
    const Rival drift = motionRival(contest, fit, slow, false);
    Entry best = drift.ratio < 0.85 ? motionRival(contest, fit, jumpLike(contest, fit, slow), true) : Entry();
    keepBetter(best, drift);
    if (const std::size_t knots = std::min<std::size_t>(32, runs / 6);
        knots > 5 && best && best->ratio > 0.05 && contest.misfit.value() > visibleMisfit) {
        const Displacement fast = fit.fitted(driftOf(knots), {2, 2, 3, 4, 6, 12});
        if (contest.trainingMisfit(fit.fitsOf(fast)) < 0.7 * contest.trainingMisfit(contest.fits)) {
            keepBetter(best,
                       motionRival(contest, fit, fit.fitted(fast, {3, 3, 4, 4, 6, 6, 12, 12, 12, 12, 12, 12}), false));
        }
    }
    // A shift across the few places where such readouts meet leaves no trace, so the estimate is only a part of it.
    if (best && foreignShare(contest.fits) < 0.25) {
        best->remedy = "Readouts in the order of their angle show too little of it for a correction. Scan again.";
    }
    return best;
}

} // namespace volute::consistency
