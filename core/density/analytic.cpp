#include "core/density/geometric.hpp"

#include "core/base/statistics.hpp"
#include "core/base/thread_pool.hpp"

#include <numeric>

namespace volute {
namespace {

/// The part of a run on one side of the centre.
struct Arm {
    double kMax = 0;
    Point inner{};    ///< where it crosses a quarter of the trajectory's k-max
    Point outer{};    ///< and three quarters
    double angle = 0; ///< of the full angle, in radians or steradians
};

/// A run's samples by signed radius: negative before it passes the centre.
struct RadialProfile {
    std::vector<double> radius;
    std::size_t nearest = 0;
    bool crossesCentre = false;

    explicit RadialProfile(std::span<const Point> run) : radius(run.size()) {
        std::ranges::transform(run, radius.begin(), length);
        nearest = static_cast<std::size_t>(std::ranges::min_element(radius) - radius.begin());
        crossesCentre = nearest > 0 && nearest + 1 < run.size() &&
                        std::min(radius.front(), radius.back()) > 0.05 * std::max(radius.front(), radius.back());
        if (crossesCentre) {
            // The nearest sample is on the side of its farther neighbour.
            const std::size_t before = nearest + (radius[nearest - 1] > radius[nearest + 1] ? 1 : 0);
            for (double& r : std::span(radius).first(before)) {
                r = -r;
            }
        }
    }

    [[nodiscard]] bool doublesBack() const {
        double travelled = 0;
        for (std::size_t i = 1; i < radius.size(); ++i) {
            travelled += std::abs(radius[i] - radius[i - 1]);
        }
        const auto [least, most] = std::ranges::minmax(radius);
        return travelled > 1.2 * (most - least);
    }
};

Arm followArm(std::span<const Point> run, std::size_t from, std::size_t to, double kMax) {
    Arm arm{length(run[from]), run[to], run[to]};
    for (std::size_t i = from; i != to;) {
        const Point& a = run[i];
        i = to > from ? i + 1 : i - 1;
        const Point& b = run[i];
        for (const auto& [radius, crossing] : {std::pair(kMax / 4, &arm.inner), std::pair(3 * kMax / 4, &arm.outer)}) {
            if (arm.kMax < radius && length(b) >= radius) {
                const double t = (radius - length(a)) / (length(b) - length(a));
                *crossing = {std::lerp(a[0], b[0], t), std::lerp(a[1], b[1], t), std::lerp(a[2], b[2], t)};
            }
        }
        arm.kMax = std::max(arm.kMax, length(b));
    }
    return arm;
}

double azimuth(const Point& k) { return std::atan2(k[1], k[0]); }

/// Each arm gets half the gap to either neighbour; arms that coincide split theirs evenly.
std::string divideCircle(std::vector<Arm>& arms) {
    constexpr double sameAngle = 1e-6;
    std::vector<std::pair<double, Arm*>> sorted;
    sorted.reserve(arms.size());
    std::string misfit;
    const auto twist = [](const Arm& arm) { return azimuth(arm.outer) - azimuth(arm.inner); };
    for (Arm& arm : arms) {
        sorted.emplace_back(azimuth(arm.outer), &arm);
        if (std::abs(std::remainder(twist(arm) - twist(arms[0]), 2 * pi)) > 0.3) {
            misfit = "these are not turned copies of each other";
        }
    }
    std::ranges::sort(sorted);
    std::vector<std::size_t> starts;
    for (std::size_t i = 0; i < sorted.size(); ++i) {
        if (i == 0 || sorted[i].first - sorted[i - 1].first > sameAngle) {
            starts.push_back(i);
        }
    }
    const std::size_t angles = starts.size();
    starts.push_back(sorted.size());
    const double widest = 4 * 2 * pi / static_cast<double>(angles);
    for (std::size_t i = 0; i < angles; ++i) {
        const double before = i > 0 ? sorted[starts[i - 1]].first : sorted[starts[angles - 1]].first - 2 * pi;
        const double after = i + 1 < angles ? sorted[starts[i + 1]].first : sorted[0].first + 2 * pi;
        if ((after - before) / 2 > widest) {
            misfit = "these leave a wide sector empty";
        }
        for (std::size_t j = starts[i]; j < starts[i + 1]; ++j) {
            sorted[j].second->angle =
                std::min(widest, (after - before) / 2) / static_cast<double>(starts[i + 1] - starts[i]);
        }
    }
    return misfit;
}

/// Equal shares, which are right if the spokes fill bins of equal area about equally.
std::string divideSphere(std::vector<Arm>& arms) {
    const std::size_t bands = std::clamp<std::size_t>(static_cast<std::size_t>(std::sqrt(arms.size() / 60)), 2, 6);
    const auto binOf = [&](double fraction) {
        return std::min(bands - 1, static_cast<std::size_t>(fraction * static_cast<double>(bands)));
    };
    std::vector<double> counts(bands * bands);
    std::string misfit;
    for (Arm& arm : arms) {
        arm.angle = 4 * pi / static_cast<double>(arms.size());
        if (dot(arm.inner, arm.outer) <= 0.98 * length(arm.inner) * length(arm.outer)) {
            misfit = "these are not straight";
            continue;
        }
        counts[binOf((arm.outer[2] / length(arm.outer) + 1) / 2) * bands +
               binOf(azimuth(arm.outer) / (2 * pi) + 0.5)] += 1;
    }
    const auto [fewest, most] = std::ranges::minmax(counts);
    return misfit.empty() && most > 1.6 * fewest ? "their directions do not cover the sphere evenly" : misfit;
}

/// How far from the centre the line of a straight run lies, at its nearest sample. 0 if it is curved there.
double passesBeside(std::span<const Point> run, std::size_t nearest) {
    const Point along = run.back() - run.front();
    const auto missOf = [&](const Point& k) { return cross(k, along)[2] / length(along); };
    const double miss = missOf(run[nearest]);
    return std::abs(miss - missOf(run.front())) < 0.5 * std::abs(miss) ? std::abs(miss) : 0;
}

/// A sample owns the shell between the midpoints to its neighbours in radius, within its arm's angle.
void weighRun(const RadialProfile& profile, const Arm& before, const Arm& after, std::size_t dimensions,
              double longestStep, std::span<float> weights) {
    const std::vector<double>& radius = profile.radius;
    std::vector<std::size_t> order(radius.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return radius[i]; });
    const auto volumeTo = [&](double r) {
        return dimensions == 2 ? r * std::abs(r) / 2 * (r < 0 ? before : after).angle : r * r * r / 3 * after.angle;
    };
    for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
        const double r = radius[order[first]];
        while (end < order.size() && radius[order[end]] == r) {
            ++end;
        }
        const double above = end < order.size() ? std::min(longestStep, radius[order[end]] - r) : 0;
        const double below = first > 0 ? std::min(longestStep, r - radius[order[first - 1]]) : above;
        const double low = first == 0 && !profile.crossesCentre ? std::max(0.0, r - longestStep) : r - below / 2;
        double volume = volumeTo(r + (end < order.size() ? above : below) / 2) - volumeTo(low);
        if (dimensions == 2 && r == radius[profile.nearest]) {
            // Euler-Maclaurin: summing |k| · f(k) over whole shells counts f(0) too much by step²/24 on each arm,
            // which would lift the whole image.
            volume -=
                std::pow(std::min(above, below), 2) / 24 * (after.angle + (profile.crossesCentre ? before.angle : 0));
        }
        for (std::size_t i = first; i < end; ++i) {
            weights[order[i]] = static_cast<float>(std::max(0.0, volume) / static_cast<double>(end - first));
        }
    }
}

/// A radial step longer than this is a hole in the readout, not spacing. The measure ignores a stray point.
struct Extents {
    double kMax;
    double longestStep;
};

/// Calls visit(index) for each run, in tasks of a few thousand samples.
template <class Visit> void forEachRun(const Sampling& sampling, ThreadPool& pool, const Visit& visit) {
    const auto some = [&](std::size_t begin, std::size_t end) {
        for (std::size_t index = begin; index < end; ++index) {
            visit(index);
        }
    };
    pool.runRanges(sampling.runs(), some, 1 + 4096 * sampling.runs() / (sampling.points.size() + 1));
}

Extents measure(const Sampling& sampling, ThreadPool& pool) {
    std::vector<double> steps(sampling.runs());
    forEachRun(sampling, pool, [&](std::size_t index) {
        const auto run = sampling.run(index);
        std::vector<double> inRun(std::max<std::size_t>(run.size(), 1) - 1);
        for (std::size_t i = 1; i < run.size(); ++i) {
            inRun[i - 1] = std::abs(length(run[i]) - length(run[i - 1]));
        }
        steps[index] = quantile(inRun, 0.995);
    });
    std::vector<double> radii;
    for (std::size_t index = 0; index < steps.size(); ++index) {
        if (const auto run = sampling.run(index); steps[index] > 0) {
            radii.push_back(std::max(length(run.front()), length(run.back())));
        }
    }
    std::erase_if(steps, [](double step) { return !(step > 0); });
    return {median(radii), 4 * median(steps)};
}

struct RunShape {
    /// A readout that stays at the centre, as a navigator does, has none. It sweeps no shell, and keeps weight 0.
    std::vector<Arm> arms;
    const char* misfit = nullptr;
};

RunShape shapeOf(std::span<const Point> run, double kMax, double cell, std::size_t dimensions) {
    RunShape shape;
    if (std::ranges::all_of(run, [&](const Point& k) { return length(k) < 0.1 * cell; })) {
        return shape;
    }
    const RadialProfile profile(run);
    if (profile.crossesCentre || profile.radius.front() > profile.radius.back()) {
        shape.arms.push_back(followArm(run, profile.nearest, 0, kMax));
    }
    if (profile.crossesCentre || profile.radius.front() <= profile.radius.back()) {
        shape.arms.push_back(followArm(run, profile.nearest, run.size() - 1, kMax));
    }
    if (std::abs(profile.radius[profile.nearest]) > 2 * cell) {
        shape.misfit = "some of these miss the centre of k-space";
    } else if (dimensions == 2 && profile.crossesCentre && passesBeside(run, profile.nearest) > 0.08 * cell) {
        shape.misfit = "some of these pass beside the centre of k-space, as under unequal delays";
    } else if (profile.doublesBack()) {
        shape.misfit = "some of these double back";
    }
    return shape;
}

} // namespace

AnalyticWeights analyticWeights(const Sampling& sampling, ThreadPool& pool) {
    const std::size_t dimensions = dimensionsOf(sampling.matrix);
    const Extents extents = measure(sampling, pool);
    const double kMax = extents.kMax;
    const double cell = 2 * pi / static_cast<double>(std::ranges::max(sampling.matrix));
    AnalyticWeights result{Array<float>(sampling.points.size()), {}};

    std::vector<RunShape> shapes(sampling.runs());
    forEachRun(sampling, pool,
               [&](std::size_t index) { shapes[index] = shapeOf(sampling.run(index), kMax, cell, dimensions); });
    std::vector<Arm> arms;
    std::vector<std::size_t> armStart{0};
    for (const RunShape& shape : shapes) {
        arms.insert(arms.end(), shape.arms.begin(), shape.arms.end());
        armStart.push_back(arms.size());
        if (shape.misfit != nullptr) {
            result.misfit = shape.misfit;
        }
    }
    const std::string angular = dimensions == 2 ? divideCircle(arms) : divideSphere(arms);
    const bool uneven = kMax == 0 || arms.empty() || std::ranges::any_of(arms, [&](const Arm& arm) {
                            return std::abs(arm.kMax - kMax) > 0.15 * kMax;
                        });
    if (result.misfit.empty()) {
        result.misfit = uneven ? "these end at different distances from the centre" : angular;
    }

    const auto cellsPerVolume =
        static_cast<float>(static_cast<double>(volumeOf(sampling.matrix)) / std::pow(2 * pi, dimensions));
    forEachRun(sampling, pool, [&](std::size_t index) {
        if (armStart[index] < armStart[index + 1]) {
            const RadialProfile profile(sampling.run(index));
            const auto weights = std::span(result.weights).subspan(sampling.runStart[index], profile.radius.size());
            weighRun(profile, arms[armStart[index]], arms[armStart[index + 1] - 1], dimensions, extents.longestStep,
                     weights);
            std::ranges::for_each(weights, [&](float& weight) { weight *= cellsPerVolume; });
        }
    });
    return result;
}

} // namespace volute
