#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>

namespace volute {

/// The momentum β of a proximal gradient method, the share γ of it at which the gradient is taken, and the length of
/// its steps in units of 1 / L. FISTA has γ = β and a length of 1. Towards the heavy ball of Polyak (1964), at γ = 0,
/// steps of up to 2 (1 + β) / (1 + 2 γ) are stable, and so the weakly measured detail comes sooner.
class Momentum {
public:
    struct Step {
        double beta;
        double gamma;
        double length;
    };
    static constexpr double heaviest = 0.9;

    // The heavy ball's constants are fitted to the fewest iterations at an equal PSNR, on simulated radial scans of
    // heads with 21 to 96 spokes.
    explicit Momentum(std::optional<double> heavyBall)
        : isHeavy_(heavyBall.has_value()), most_(heavyBall.value_or(1)) {}

    /// The first steps are always FISTA's. They settle what is well measured, which a heavy ball would leave ringing.
    Step next() {
        const double tNext = (1 + std::sqrt(1 + 4 * t_ * t_)) / 2;
        const bool isHeavy = ++steps_ > plainSteps && isHeavy_;
        beta_ = std::min(most_, std::max(isHeavy ? 0.78 : 0, (t_ - 1) / tNext));
        t_ = tNext;
        const double gamma = isHeavy ? 0.12 * beta_ : beta_;
        return {beta_, gamma, isHeavy ? 0.88 * 2 * (1 + beta_) / (1 + 2 * gamma) : 1};
    }

    /// A ball that has to be stopped twice is too heavy for the problem, which is then left to FISTA.
    void restart() {
        if (steps_ > plainSteps && ++heavyRestarts_ > 1) {
            isHeavy_ = false;
        }
        t_ = 1;
        steps_ = 0;
    }

    /// From the size of the last step to that of FISTA's at full speed, which a tolerance is about. Steps that grow
    /// while they turn come from a prox that is not exact, whose errors momentum piles up, so they lower it. Until
    /// then, steps that stay in line raise it. While one voxel still moves far, the others' turning counts for less.
    /// `inVoxel` is a part of the largest value, and the cosine is that between the last two steps.
    double judge(double change, double inVoxel, double cosine) {
        const bool isAtSpeed = steps_ > plainSteps + 3;
        if (isAtSpeed && change > lastChange_ && cosine < 0.97) {
            most_ = 0.95 * beta_;
            isHeavy_ = isHeavy_ && most_ > 0.5;
            hasRung_ = true;
        } else if (isAtSpeed && isHeavy_ && !hasRung_ && cosine > (inVoxel > 0.01 ? 0.8 : 0.98)) {
            most_ = std::min(heaviest, most_ + 0.03);
        }
        lastChange_ = isAtSpeed ? change : HUGE_VAL;
        // A lighter ball is no faster than FISTA.
        return (isAtSpeed ? 1 : 10) * change / (isHeavy_ && beta_ > 0.7 ? 1.3 : 1);
    }

private:
    static constexpr std::size_t plainSteps = 2;

    bool isHeavy_;
    bool hasRung_ = false;
    double most_;
    double t_ = 1;
    double beta_ = 0;
    std::size_t steps_ = 0;
    std::size_t heavyRestarts_ = 0;
    double lastChange_ = HUGE_VAL;
};

} // namespace volute
