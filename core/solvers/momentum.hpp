#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace volute {

/// The momentum β of a proximal gradient method, the share γ of it at which the gradient is taken, and the length of
/// its steps in units of 1 / L. FISTA has γ = β and a length of 1. Towards the heavy ball of Polyak (1964), at γ = 0,
/// steps of up to 2 (1 + β) / (1 + 2 γ) are stable, and so the weakly measured detail comes sooner.
class Momentum {
public:
    struct Kind {
        double most;
        bool isHeavy;
    };
    // Fitted to the fewest iterations at an equal PSNR, on simulated radial scans of heads with 21 to 96 spokes.
    static constexpr Kind plain{1, false};
    static constexpr Kind heavy{0.9, true};
    static constexpr Kind light{0.6, false};

    struct Step {
        double beta;
        double gamma;
        double length;
    };

    explicit Momentum(const Kind& kind) : kind_(kind) {}

    /// The first steps are always FISTA's. They settle what is well measured, which a heavy ball would leave ringing.
    Step next() {
        const double tNext = (1 + std::sqrt(1 + 4 * t_ * t_)) / 2;
        const bool isHeavy = ++steps_ > plainSteps && kind_.isHeavy;
        beta_ = std::min(kind_.most, std::max(isHeavy ? 0.78 : 0, (t_ - 1) / tNext));
        t_ = tNext;
        const double gamma = isHeavy ? 0.12 * beta_ : beta_;
        return {beta_, gamma, isHeavy ? 0.88 * 2 * (1 + beta_) / (1 + 2 * gamma) : 1};
    }

    void restart() {
        t_ = 1;
        steps_ = 0;
    }

    /// From the size of the last step to that of FISTA's at full speed, which a tolerance is about. Steps that grow
    /// come from a prox that is not exact, whose errors momentum piles up, so they lower it.
    double judge(double change) {
        const bool isAtSpeed = steps_ > plainSteps + 3;
        if (isAtSpeed && change > lastChange_) {
            kind_.most = 0.95 * beta_;
        }
        lastChange_ = isAtSpeed ? change : HUGE_VAL;
        return (isAtSpeed ? 1 : 10) * change / (kind_.isHeavy ? 1.3 : 1);
    }

private:
    static constexpr std::size_t plainSteps = 2;

    Kind kind_;
    double t_ = 1;
    double beta_ = 0;
    std::size_t steps_ = 0;
    double lastChange_ = HUGE_VAL;
};

} // namespace volute
