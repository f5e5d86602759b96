#pragma once

#include "core/contrast/time_course.hpp"
#include "core/recipe/recipe.hpp"

namespace volute {

/// The order in which a job's images are solved: those of one solve are next to each other, and the slices are slowest.
class SolveOrder {
public:
    SolveOrder(const Axes& axes, const Recipe& recipe, const TimeCourse& course);

    /// The job's index for one of a slice's images.
    [[nodiscard]] std::size_t indexOf(std::size_t slice, std::size_t image) const {
        return axes_.volumeFrom(order_, slice * perSlice + image);
    }
    [[nodiscard]] bool runsOverEchoes() const { return !order_.empty() && order_.front().kind == AxisKind::Echo; }

    std::size_t perSlice;
    std::size_t perSolve = 1;
    /// The vectors of a solve's basis, or the most that one from the data may have; 0 without one.
    std::size_t rank = 0;
    bool hasRealBasis;
    Priors priors;

private:
    Axes axes_;
    Axes order_;
};

/// Refuses a method that has nothing to couple, and a penalty along an axis that its solves have not.
void judgeOrder(const SolveOrder& order, const Recipe& recipe, Findings& findings);

} // namespace volute
