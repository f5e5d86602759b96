#include "core/trajectory/gradient_response.hpp"

#include <bit>
#include <map>

namespace volute {
namespace {

// What is assumed round a readout, in seconds: a prephaser, the readout's own gradient for a while before and after it,
// and then silence, in which the response dies away.
constexpr double prephaserSeconds = 500e-6;
constexpr double leadSeconds = 100e-6;
constexpr double fadeSeconds = 400e-6;
constexpr double silenceSeconds = 4e-3;

std::size_t cellsIn(double seconds, double step) {
    return static_cast<std::size_t>(std::clamp(std::ceil(seconds / step), 1.0, 65536.0));
}

/// The steps of k from 0 to the first point, between the points, and on after the last. Returns the first point's cell.
std::size_t plannedSteps(std::span<const Point> points, double step, Array<Point>& steps) {
    const Point slope = points[1] - points[0];
    const double squared = dot(slope, slope);
    // A readout that is on its way out from the centre started there.
    const double sinceCentre = squared > 0 ? dot(points[0], slope) / squared : 0;
    const std::size_t mostLead = cellsIn(leadSeconds, step);
    const std::size_t lead = sinceCentre < -0.5
                                 ? mostLead
                                 : static_cast<std::size_t>(std::min(sinceCentre + 0.5, static_cast<double>(mostLead)));
    const std::size_t prephaser = cellsIn(prephaserSeconds, step);
    const Point wound = points[0] - static_cast<double>(lead) * slope;
    const auto eased = [](std::size_t cell, std::size_t cells) {
        return (1 - std::cos(pi * static_cast<double>(cell) / static_cast<double>(cells))) / 2;
    };
    for (std::size_t cell = 0; cell < prephaser; ++cell) {
        steps.push_back((eased(cell + 1, prephaser) - eased(cell, prephaser)) * wound);
    }
    steps.insert(steps.end(), lead, slope);
    const std::size_t first = steps.size() - 1;
    for (std::size_t i = 1; i < points.size(); ++i) {
        steps.push_back(points[i] - points[i - 1]);
    }
    const Point last = steps.back();
    for (std::size_t cell = 0, cells = cellsIn(fadeSeconds, step); cell < cells; ++cell) {
        steps.push_back((1 - eased(cell, cells)) * last);
    }
    return first;
}

/// Positions that are filtered together: a run, with the segments that go on from it, up to any wild point.
struct Stretch {
    std::size_t begin;
    std::size_t end;
    double step;

    [[nodiscard]] std::size_t cells() const {
        const std::size_t margins =
            cellsIn(prephaserSeconds, step) + cellsIn(leadSeconds, step) + cellsIn(fadeSeconds, step);
        return std::bit_ceil(2 * (end - begin) + margins + cellsIn(silenceSeconds, step));
    }
};

std::vector<Stretch> stretchesOf(const Trajectory& trajectory) {
    std::vector<Stretch> stretches;
    for (std::size_t run = 0; run < trajectory.runs(); ++run) {
        bool joins = trajectory.clocks[run].goesOn;
        for (std::size_t position = trajectory.runStart[run]; position < trajectory.runStart[run + 1]; ++position) {
            if (!(length(trajectory.points[position]) < 4 * pi)) {
                continue;
            }
            if (!joins || stretches.empty() || stretches.back().end != position) {
                stretches.push_back({position, position, trajectory.clocks[run].dwellSeconds});
            }
            ++stretches.back().end;
            joins = true;
        }
    }
    std::erase_if(stretches, [](const Stretch& stretch) { return stretch.end - stretch.begin < 2; });
    return stretches;
}

} // namespace

GradientResponse::Gains GradientResponse::at(double frequency) const {
    if (frequency > hertz.back()) {
        return {};
    }
    const auto above = std::max<std::size_t>(1, std::ranges::lower_bound(hertz, frequency) - hertz.begin());
    const auto part = static_cast<float>((frequency - hertz[above - 1]) / (hertz[above] - hertz[above - 1]));
    Gains between{};
    for (std::size_t entry = 0; entry < 12; ++entry) {
        between[entry / 4][entry % 4] =
            (1 - part) * gains[above - 1][entry / 4][entry % 4] + part * gains[above][entry / 4][entry % 4];
    }
    return between;
}

std::optional<Directions> scannerAxes(const std::string& patientPosition) {
    const std::map<std::string, Point> upwards{
        {"S", {0, -1, 0}}, {"P", {0, 1, 0}}, {"DR", {1, 0, 0}}, {"DL", {-1, 0, 0}}};
    const bool isHeadFirst = patientPosition.starts_with("HF");
    if (!(isHeadFirst || patientPosition.starts_with("FF")) || !upwards.contains(patientPosition.substr(2))) {
        return std::nullopt;
    }
    const Point y = upwards.at(patientPosition.substr(2));
    const Point z{0, 0, isHeadFirst ? -1.0 : 1.0};
    return Directions{cross(y, z), y, z};
}

GradientFilter::GradientFilter(const GradientResponse& response, double stepSeconds, std::size_t cells)
    : fft_(cells, cells) {
    for (auto& pair : spectra_) {
        pair.fill(Array<Complex>(cells));
    }
    const auto count = static_cast<double>(cells);
    // Each output is real, so two share a transform. The highest frequency has no sign, and is left as it is planned.
    for (std::size_t bin = 0; bin < cells / 2; ++bin) {
        GradientResponse::Gains gains = response.at(static_cast<double>(bin) / (count * stepSeconds));
        for (std::size_t input = 0; input < 3; ++input) {
            gains[input][input] -= 1;
            for (std::size_t pair = 0; pair < 2; ++pair) {
                const auto scaled = [&](std::size_t output) {
                    const Complex gain = gains[input][output] / static_cast<float>(count);
                    return bin == 0 ? gain.real() : gain;
                };
                const Complex first = scaled(2 * pair);
                const Complex second = scaled(2 * pair + 1);
                spectra_[input][pair][bin] = first + Complex(0, 1) * second;
                spectra_[input][pair][(cells - bin) % cells] = std::conj(first) + Complex(0, 1) * std::conj(second);
            }
        }
    }
}

Array<Deviation> GradientFilter::deviations(std::span<const Point> steps, const Directions& axes) const {
    UnclearedArray<Complex> lists = fft_.room();
    std::fill_n(lists.begin(), fft_.bins() * wideLanes, Complex());
    for (std::size_t cell = 0; cell < steps.size(); ++cell) {
        std::ranges::transform(fromComponents(axes, steps[cell]), &lists[cell * wideLanes],
                               [](double step) { return static_cast<float>(step); });
    }
    fft_.toSpectrum(lists.data());
    for (std::size_t bin = 0; bin < fft_.bins(); ++bin) {
        std::array<Complex, 2> sums{};
        for (std::size_t entry = 0; entry < 6; ++entry) {
            sums[entry % 2] += plainProduct(lists[bin * wideLanes + entry / 2], spectra_[entry / 2][entry % 2][bin]);
        }
        std::ranges::copy(sums, &lists[bin * wideLanes]);
    }
    fft_.toLists(lists.data());
    Array<Deviation> found(steps.size());
    Deviation sum{};
    for (std::size_t cell = 0; cell < found.size(); ++cell) {
        const Complex* outputs = &lists[cell * wideLanes];
        sum = {sum.k + Point{outputs[0].real(), outputs[0].imag(), outputs[1].real()}, sum.cycles + outputs[1].imag()};
        found[cell] = {componentsAlong(axes, sum.k), sum.cycles};
    }
    return found;
}

void deviationsOfRuns(const Trajectory& trajectory, const Point& perRadian, const GradientResponse& response,
                      const std::function<Directions(std::size_t)>& axesOf, const DeviationSink& sink, ThreadPool& pool,
                      const Observer& observer) {
    std::map<std::pair<double, std::size_t>, std::vector<Stretch>> byFilter;
    for (const Stretch& stretch : stretchesOf(trajectory)) {
        byFilter[{stretch.step, stretch.cells()}].push_back(stretch);
    }
    for (const auto& [size, alike] : byFilter) {
        const GradientFilter filter(response, size.first, size.second);
        pool.run(alike.size(), [&, &stretches = alike](std::size_t index, std::size_t /*worker*/) {
            observer.throwIfStopped();
            const auto& [begin, end, step] = stretches[index];
            const auto points = mapped<Array<Point>>(std::span(trajectory.points).subspan(begin, end - begin),
                                                     [&](const Point& k) { return k * perRadian; });
            Array<Point> steps;
            const std::size_t first = plannedSteps(points, step, steps);
            const Array<Deviation> found = filter.deviations(steps, axesOf(begin));
            sink(begin, std::span(found).subspan(first, points.size()));
        });
    }
}

} // namespace volute
