#include "core/pipeline/stages/solve_order.hpp"

namespace volute {

SolveOrder::SolveOrder(const Axes& axes, const Recipe& recipe, const TimeCourse& course)
    : perSlice(axes.volumes() / axes.sizeOf(AxisKind::Slice)),
      hasRealBasis(course.basis && course.basis->vectors.isReal()), priors{recipe.penalties}, axes_(axes.expanded()) {
    using enum AxisKind;
    constexpr std::size_t mostLearnedRank = 8;
    const Axis frames = axes.named(Frame);
    const std::size_t echoes = axes.sizeOf(Echo);
    const Coupling couples = recipe.method->couples;
    order_ = axes_.arranged({Heart, Breathing, Frame, Echo});
    if (recipe.hasBasis() && course.points > 0) {
        order_ = course.alongFirst(axes_);
        perSolve = axes_.sizeOf(course.axis);
    } else if (couples != Coupling::None) {
        const std::size_t coupledEchoes = couples == Coupling::BothAxes || frames.size == 1 ? echoes : 1;
        perSolve = frames.size * coupledEchoes;
        std::ranges::transform(frames.times, std::back_inserter(priors.times),
                               [&](const TimeAxis& time) { return time.within(1, coupledEchoes); });
        priors.times.insert(priors.times.end(), coupledEchoes > 1 ? 1 : 0,
                            TimeAxis::regular(TimeKind::Echo, coupledEchoes, frames.size, perSolve));
    }
    if (recipe.hasBasis()) {
        rank = course.basis ? course.basis->vectors.columns : std::min(perSolve, recipe.rank.value_or(mostLearnedRank));
    }
}

void judgeOrder(const SolveOrder& order, const Recipe& recipe, Findings& findings) {
    const Method& method = *recipe.method;
    if (method.couples != Coupling::None && order.perSolve == 1 && !order.hasRealBasis && order.rank <= 1) {
        throw refusal(text("{} needs several frames or echoes, and the scan has one", method.name),
                      {"Cut it into frames with [[readouts-per-frame]] or [[gating]], or use [[method tv]].",
                       {setting("method", "tv")}});
    }
    const std::vector<TimeAxis> none;
    const std::vector<TimeAxis>& times = recipe.hasBasis() ? none : order.priors.times;
    const std::string names =
        join(times, " and ", [](const TimeAxis& time) { return text("{} ({})", nameOf(time.kind), time.size); });
    for (const auto& [name, weight] : method.takes("penalties") ? recipe.penalties : PenaltyWeights()) {
        if (const auto kind = fromName<TimeKind>(name);
            kind && weight > 0 && std::ranges::count(times, *kind, &TimeAxis::kind) == 0) {
            throw refusal(text("[[penalties]] names {}, and what {} solves together has {}", name, method.name,
                               times.empty() ? "no axis of time" : "only " + names),
                          "Leave it out. Axes of time need [[method temporal-tv]] or [[method low-rank]].");
        }
    }
    if (&method == &temporalTvMethod && times.empty()) {
        findings.warn("no-time-axis", "The frames differ only by their set, so no penalty ties them together.",
                      {"If the sets are a series in time, use [[merge frames]] and [[readouts-per-frame]]. Or use "
                       "[[method low-rank]].",
                       {setting("method", "low-rank")}});
    } else if (&method == &temporalTvMethod) {
        findings.note("time-axes", text("The images are tied together along {}.", names));
    }
}

} // namespace volute
