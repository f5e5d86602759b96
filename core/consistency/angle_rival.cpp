// The rival that turns each readout by another angle from the one before.
#include "core/base/text.hpp"
#include "core/consistency/contest.hpp"
#include "core/trajectory/generators.hpp"
#include "core/trajectory/rereading.hpp"

#include <bit>
#include <numeric>

namespace volute::consistency {
namespace {

constexpr double degree = pi / 180;
constexpr double golden = pi / std::numbers::phi;
constexpr double tinyGolden = pi / (std::numbers::phi + 6);

/// Run n lies at step · counts[n].
struct Order {
    std::vector<double> counts;
    double step = 0;
    /// The generator that counts in this way; empty if the trajectory is to be turned.
    std::string generator;
    bool isGeneratorsOwn = false;
    bool isNamed = false;
    double misfit = 0;
};

/// A sample at one place along every readout is a periodic function of their angle, so as a function of their number it
/// has lines at the multiples of the step. Returns the steps, from 0 to π, whose multiples have the most power.
std::vector<double> likelySteps(const Contest& contest, const std::vector<double>& counts) {
    constexpr std::size_t mostSpan = 1 << 14;
    constexpr std::size_t mostPlaces = 4;
    const Centre& centre = contest.centre;
    const auto span = static_cast<std::size_t>(std::ranges::max(counts) - std::ranges::min(counts)) + 1;
    std::vector<std::size_t> places;
    for (double radius = 0.7; const CentreSample& sample : centre.samples) {
        const double own = length(sample.cell);
        if (places.size() < mostPlaces && own > radius && own < radius + 1) {
            places.push_back(sample.index);
            radius = own + 0.3;
        }
    }
    if (span > mostSpan || places.empty()) {
        return {};
    }
    Array<std::size_t> positions;
    for (const Run& run : centre.runs) {
        std::ranges::transform(places, std::back_inserter(positions), [&](std::size_t place) {
            return contest.scan.trajectory.isUsed(run.first + place) ? run.first + place : run.first + places[0];
        });
    }
    Array<Complex> rows = contest.scan.samples.scaledRows(positions, contest.scan.pool);
    std::ranges::replace_if(rows, [](Complex value) { return !isFinite(value); }, Complex());
    const std::size_t width = rows.size() / counts.size();
    std::vector<Complex> mean(width);
    for (std::size_t i = 0; i < rows.size(); ++i) {
        mean[i % width] += rows[i] / static_cast<float>(counts.size());
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
        rows[i] -= mean[i % width];
    }
    // The power is the cosine transform of the autocorrelation.
    std::map<std::size_t, double> byLag;
    const auto partsOf = [&](std::size_t run) { return reinterpret_cast<const float*>(&rows[run * width]); };
    for (std::size_t a = 0; a < counts.size(); ++a) {
        for (std::size_t b = 0; b < a; ++b) {
            byLag[static_cast<std::size_t>(std::abs(counts[a] - counts[b]))] +=
                std::transform_reduce(partsOf(a), partsOf(a) + 2 * width, partsOf(b), 0.0F);
        }
    }
    const std::size_t grid = std::bit_ceil(12 * span);
    std::vector<float> cosines(grid);
    for (std::size_t i = 0; i < grid; ++i) {
        cosines[i] = static_cast<float>(std::cos(2 * pi * static_cast<double>(i) / static_cast<double>(grid)));
    }
    std::vector<double> power(grid / 2 + 1);
    for (const auto& [lag, sum] : byLag) {
        for (std::size_t i = 0; i < power.size(); ++i) {
            power[i] += sum * cosines[i * lag & (grid - 1)];
        }
    }
    const auto scoreAt = [&](std::size_t i) {
        const auto at = [&](std::size_t multiple) { return power[std::min(multiple % grid, grid - multiple % grid)]; };
        return at(i) + 0.8 * at(2 * i) + 0.5 * at(3 * i);
    };
    std::vector<std::size_t> peaks;
    for (std::size_t i = 1; i < grid / 2; ++i) {
        peaks.insert(peaks.end(), scoreAt(i) > scoreAt(i - 1) && scoreAt(i) >= scoreAt(i + 1) ? 1 : 0, i);
    }
    std::ranges::stable_sort(peaks, std::greater{}, scoreAt);
    peaks.resize(std::min<std::size_t>(peaks.size(), 3));
    return mapped<std::vector<double>>(peaks, [&](std::size_t i) {
        const double vertex =
            (scoreAt(i + 1) - scoreAt(i - 1)) / (2 * (2 * scoreAt(i) - scoreAt(i - 1) - scoreAt(i + 1)));
        return 2 * pi * (static_cast<double>(i) + vertex) / static_cast<double>(grid);
    });
}

class AngleSearch {
public:
    explicit AngleSearch(const Contest& contest)
        : contest_(contest), scan_(contest.scan),
          regenerates_(makesSpokesInPlane(fromName<Generator>(scan_.scan.generator).value_or(Generator::Spiral)) &&
                       scan_.scan.generator != nameOf(Generator::CentreOut) && !scan_.options.contains("readouts") &&
                       !scan_.options.contains("exclude-readouts") && !scan_.options.contains("turn-readouts")),
          onward_{countsBy(regenerates_ ? scan_.onward : scan_.inPartition.place), 0, regenerates_ ? "golden" : ""} {
        const Sheet& sheet = contest.sheet;
        statedStep_ = std::remainder(statedAngle(scan_, sheet[1]) - statedAngle(scan_, sheet[0]), 2 * pi);
        const auto cellAt = [&](std::size_t index) {
            return scan_.trajectory.points[sheet[0].first + index] * scan_.cellsPerRadian();
        };
        crossesCentre_ = dot(cellAt(0), cellAt(sheet[0].count - 1)) < -4;
    }

    Entry run() {
        Order best = refined(contest_.overall > visibleMisfit ? ranked(nearStated()).front() : with(statedStep_));
        std::vector<Order> orders;
        if (contest_.misfit.value() > 0.1) {
            orders = ranked(namedOrders());
            const Order named = orders.front();
            if (named.misfit > 0.05 * contest_.misfit.squared() && contest_.misfit.value() > grossMisfit) {
                orders.insert(orders.begin() + 1, refined(ranked(searchedOrders(named)).front()));
                best = orders[1].misfit < best.misfit ? orders[1] : best;
            }
            // A step that was fitted must do clearly better than one with a name.
            best = best.misfit < 0.8 * named.misfit - 0.004 ? best : named;
        }
        best = unfolded(best);
        Rival winner = rivalOf(best, false);
        if (winner.ratio * contest_.misfit.squared() < visibleMisfit * visibleMisfit || contest_.misfit.value() < 0.2) {
            return winner;
        }
        // Under delays and errors of phase, the true order may fit worse than a false one whose spokes seldom meet.
        const auto scoreOf = [&](const Rival& rival, const Order& order) {
            const Fits fits = fitsOf(order);
            double untested = order.isNamed ? 0 : 0.3;
            std::ranges::for_each(
                fits, [&](const ProbeFit& fit) { untested += (1 - fit.foreign) / static_cast<double>(fits.size()); });
            return rival.ratio * contest_.misfit.squared() + 0.04 * untested;
        };
        double least = scoreOf(winner, best);
        for (std::size_t index = 0; index < orders.size(); ++index) {
            const Order& order = orders[index];
            if (turnFromStated(order.step) > 1e-4 && std::isfinite(order.misfit) &&
                (index < 2 || std::abs(std::remainder(order.step, pi)) < 0.3)) {
                Rival polished = rivalOf(order, true);
                if (const double score = scoreOf(polished, order); score < least) {
                    least = score;
                    winner = std::move(polished);
                }
            }
        }
        return winner;
    }

private:
    [[nodiscard]] std::vector<double> countsBy(const std::vector<std::size_t>& places) const {
        return mapped<std::vector<double>>(contest_.centre.runs,
                                           [&](const Run& run) { return static_cast<double>(places[run.readout]); });
    }

    /// The mirror image counts as the same.
    [[nodiscard]] double turnFromStated(double step) const {
        return std::abs(std::abs(std::remainder(step, 2 * pi)) - std::abs(statedStep_));
    }

    /// Readouts that are squeezed into a wedge, or onto a few lines, never meet, and so would fit any samples.
    [[nodiscard]] bool leavesGap(const Order& order) const {
        if (order.isNamed && crossesCentre_) {
            return false;
        }
        const double period = crossesCentre_ ? pi : 2 * pi;
        const auto widestGap = [period](std::vector<double> angles) {
            std::ranges::for_each(angles, [period](double& angle) { angle = std::remainder(angle, period); });
            std::ranges::sort(angles);
            angles.push_back(angles.front() + period);
            std::adjacent_difference(angles.begin(), angles.end(), angles.begin());
            return *std::max_element(angles.begin() + 1, angles.end());
        };
        const double stated = widestGap(
            mapped<std::vector<double>>(contest_.centre.runs, [&](const Run& run) { return statedAngle(scan_, run); }));
        const double own =
            widestGap(mapped<std::vector<double>>(order.counts, [&](double count) { return count * order.step; }));
        return own > std::max({1.5 * stated, 4 * period / static_cast<double>(order.counts.size()), 0.25});
    }

    [[nodiscard]] Order with(double step) const { return {onward_.counts, step, onward_.generator}; }

    [[nodiscard]] Array<CentreSample> samplesOf(const Order& order, double step) const {
        return turnedTo(contest_, [&](std::size_t run) { return step * order.counts[run]; })
            .value_or(contest_.centre.samples);
    }

    [[nodiscard]] Fits fitsOf(const Order& order) const {
        return contest_.fitsOf({mapped<Array<Point>>(samplesOf(order, order.step), std::mem_fn(&CentreSample::cell))},
                               contest_.centre.values);
    }

    [[nodiscard]] std::vector<Order> ranked(std::vector<Order> orders) const {
        std::ranges::for_each(orders, [&](Order& order) {
            order.misfit =
                leavesGap(order) ? std::numeric_limits<double>::infinity() : contest_.trainingMisfit(fitsOf(order));
        });
        std::ranges::stable_sort(orders, {}, &Order::misfit);
        return orders;
    }

    /// A step that is slightly off turns the body during the scan, by these angles in radians.
    [[nodiscard]] std::vector<Order> nearStated() const {
        const auto [least, most] = std::ranges::minmax(onward_.counts);
        return mapped<std::vector<Order>>(
            std::array{0.0, -0.25, 0.25, -0.5, 0.5, -0.8, 0.8},
            [&, span = most - least + 1](double turn) { return with(statedStep_ + turn / span); });
    }

    /// Readouts that start at the centre fit a half or a third of their true step too, which draws the body twice or
    /// three times round the circle.
    [[nodiscard]] Order unfolded(const Order& order) const {
        for (const double multiple : {2, 3}) {
            if (!crossesCentre_ && turnFromStated(order.step) > 0.05) {
                Order whole = refined({order.counts, multiple * order.step, order.generator});
                if (whole.misfit < std::max(order.misfit, 0.0) * 3 + 0.1 * contest_.misfit.squared() ||
                    turnFromStated(whole.step) < 0.02) {
                    return whole;
                }
            }
        }
        return order;
    }

    [[nodiscard]] std::vector<Order> namedOrders() const {
        const std::size_t first = contest_.readoutOf(0);
        Order even{countsBy(scan_.inPartition.place), pi / static_cast<double>(scan_.inPartition.groupSize[first]),
                   regenerates_ ? "radial" : ""};
        if (regenerates_ && scan_.scan.varies(&Readout::line)) {
            const auto lines = mapped<std::vector<std::size_t>>(scan_.scan.readouts, std::mem_fn(&Readout::line));
            even.counts = countsBy(lines);
            even.step = pi / static_cast<double>(std::ranges::max(lines) + 1);
        }
        std::vector<Order> orders{{even.counts, even.step, even.generator, true},
                                  {even.counts, 2 * even.step, even.generator},
                                  {onward_.counts, golden, onward_.generator, true},
                                  {onward_.counts, tinyGolden, regenerates_ ? "tiny-golden" : "", true},
                                  with(2 * golden)};
        if (contest_.misfit.value() > grossMisfit) {
            orders.insert(orders.end(), {{even.counts, even.step + pi, even.generator}, with(golden + pi)});
            if (regenerates_ && even.counts != onward_.counts) {
                orders.insert(orders.end(), {{even.counts, golden, "radial"}, {even.counts, tinyGolden, "radial"}});
            }
        }
        std::ranges::for_each(orders, [](Order& order) { order.isNamed = true; });
        return orders;
    }

    [[nodiscard]] std::vector<Order> searchedOrders(const Order& named) const {
        std::vector<Order> orders{{named.counts, named.step, named.generator}};
        for (const double step : likelySteps(contest_, onward_.counts)) {
            orders.insert(orders.end(), {with(step), with(pi - step)});
        }
        return orders;
    }

    [[nodiscard]] Order refined(Order order) const {
        const auto [least, most] = std::ranges::minmax(order.counts);
        const double unit = 2 / ((most - least + 1) * contest_.centre.radius);
        const auto model = [&](std::span<const double> numbers, Placement& placement, Array<Complex>& /*values*/) {
            std::ranges::transform(samplesOf(order, order.step + unit * numbers[0]), placement.cells.begin(),
                                   &CentreSample::cell);
        };
        // A fit goes only so far from where it starts.
        double turn = 1;
        for (std::size_t round = 0; round < 8 && std::abs(turn) > 0.15; ++round) {
            turn = contest_.fitted({0}, model)[0];
            order.step += unit * turn;
        }
        // The mirror image fits as well, so the sense of turning is kept where only the direction of readouts differs.
        order.step = std::remainder(order.step, 2 * pi);
        const bool mirrors = std::abs(std::remainder(-order.step - statedStep_, pi)) < degree;
        const bool keeps = std::abs(std::remainder(order.step - statedStep_, pi)) < degree;
        order.step = mirrors && !keeps ? -order.step : order.step;
        order.step = mirrors || keeps ? order.step : std::abs(order.step);
        return ranked({order}).front();
    }

    [[nodiscard]] Rival rivalOf(const Order& order, bool polished) const {
        const std::string degrees = exact(std::round(std::remainder(order.step / degree, 360) * 1e6) / 1e6);
        Fix fix = setting("turn-readouts", degrees);
        std::string advice = text("Use [[turn-readouts {}]].", degrees);
        if (!order.generator.empty()) {
            fix = setting("traj", order.generator);
            advice = text("Use [[traj {}]]{}.", order.generator,
                          order.isGeneratorsOwn ? "" : text(" with [[spoke-angle {}]]", degrees));
            if (!order.isGeneratorsOwn || scan_.options.contains("spoke-angle")) {
                fix.options.emplace_back("spoke-angle", order.isGeneratorsOwn ? "" : degrees);
            }
        }
        const Fits fits = fitsOf(order);
        Rival rival{.ratio = std::isfinite(order.misfit) ? contest_.ratioOf(fits, !order.isGeneratorsOwn) : 1,
                    .claim = text("each readout is turned by {}° from the one before, and not by {}°",
                                  std::remainder(order.step / degree, 360), statedStep_ / degree),
                    .remedy = {advice + " The opposite turn fits as well, and mirrors the image.", {fix}},
                    .effect = std::max(0.8 * contest_.overall,
                                       0.3 * turnFromStated(order.step) * static_cast<double>(contest_.sheet.size())),

                    .reading = std::pair(samplesOf(order, order.step), contest_.centre.values)};
        if (turnFromStated(order.step) >= 0.5 * degree) {
            const std::string opposite = degrees.starts_with('-') ? degrees.substr(1) : "-" + degrees;
            rival.remedy.fixes.push_back({order.generator.empty()
                                              ? Settings{{"turn-readouts", opposite}}
                                              : Settings{{"traj", order.generator}, {"spoke-angle", opposite}},
                                          text("Mirrored, at {}°", opposite)});
        }
        if (order.isNamed && turnFromStated(order.step) < 1e-4) {
            rival.claim = order.counts == onward_.counts ? "the angles go on from frame to frame"
                                                         : "the angles start afresh in each image";
            rival.effect.reset();
        } else if (const double slip = turnFromStated(order.step) / degree; slip < 0.5) {
            rival.claim = text(
                "the readouts, or the body, turn by {}° during the scan, which makes {}° from one readout to the next",
                std::round(slip * static_cast<double>(contest_.sheet.size())), degrees);
        }
        if (polished) {
            polish(contest_, rival);
        }
        // Of the many steps that are tried, one may fit fairly well by chance, and more so with few readouts.
        const bool isClean = rival.ratio * contest_.misfit.squared() < grossMisfit * grossMisfit &&
                             (contest_.centre.runs.size() > 16 || rival.ratio < 0.03);
        rival.ratio = order.isNamed || isClean ? rival.ratio : std::max(rival.ratio, 0.8);
        return rival;
    }

    const Contest& contest_;
    const CheckedScan& scan_;
    /// Whether the generator's own options can say the fix.
    bool regenerates_;
    Order onward_;
    double statedStep_ = 0;
    bool crossesCentre_ = false;
};

} // namespace

double statedAngle(const CheckedScan& scan, const Run& run) {
    return angleOf(std::span(scan.trajectory.points).subspan(run.first, run.count));
}

std::optional<Array<CentreSample>> turnedTo(const Contest& contest, const std::function<double(std::size_t)>& angleOf) {
    const CheckedScan& scan = contest.scan;
    const Sheet& runs = contest.centre.runs;
    const auto radiusOf = [&](const Run& run) {
        const Point& k = scan.trajectory.points[run.first + run.count * 3 / 4];
        return std::hypot(k[0], k[1]);
    };
    const auto isCopy = [&](const Run& run) {
        return run.count == runs[0].count && std::abs(radiusOf(run) - radiusOf(runs[0])) < 0.1 * radiusOf(runs[0]);
    };
    if (scan.dimensions() == 3 || scan.trajectory.structure == Structure::Lattice || !scan.runsAreReadouts() ||
        runs.size() < 3 || !std::ranges::all_of(runs, isCopy)) {
        return std::nullopt;
    }
    const Point scale = scan.cellsPerRadian();
    std::vector<std::complex<double>> turns;
    turns.reserve(runs.size());
    for (std::size_t run = 0; run < runs.size(); ++run) {
        turns.push_back(
            std::polar(1.0, statedAngle(scan, runs[0]) + angleOf(run) - angleOf(0) - statedAngle(scan, runs[run])));
    }
    return mapped<Array<CentreSample>>(contest.centre.samples, [&](const CentreSample& sample) {
        const auto turned = [&, c = turns[sample.run].real(), s = turns[sample.run].imag()](const Point& cell) {
            const double aspect = scale[0] / scale[1];
            return Point{c * cell[0] - s * aspect * cell[1], s / aspect * cell[0] + c * cell[1], 0};
        };
        return CentreSample{turned(sample.cell), turned(sample.step), sample.run, sample.index};
    });
}

Entry otherAngle(const Contest& contest) {
    return turnedTo(contest, [](std::size_t /*run*/) { return 0.0; }) ? AngleSearch(contest).run() : Entry();
}

} // namespace volute::consistency
