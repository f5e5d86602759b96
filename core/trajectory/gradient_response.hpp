#pragma once

#include "core/base/thread_pool.hpp"
#include "core/compute/cpu/list_fft.hpp"
#include "core/data/trajectory.hpp"

// The gradients as a linear system that does not change in time (Vannesjo et al. 2013): the field that is played is the
// planned one, convolved with a measured impulse response.
namespace volute {

struct GradientResponse {
    /// [input axis][output], where the outputs are x, y, z and B0. The last is in tesla for each tesla per metre.
    using Gains = std::array<std::array<Complex, 4>, 3>;

    /// Rising, from about 0. The response is real in time, so these stand for the negative ones too.
    std::vector<double> hertz;
    Array<Gains> gains;
    bool hasB0 = false;

    /// Linear between the frequencies, and 0 beyond the last.
    [[nodiscard]] Gains at(double frequency) const;
};

/// The scanner's x, y and z in the patient's LPS, for a position such as HFS: x to the right as one looks into the
/// bore, y up, and z out of it. Nothing for an unknown position.
std::optional<Directions> scannerAxes(const std::string& patientPosition);

/// Filters stretches of one length.
class GradientFilter {
public:
    /// For `cells` steps of so many seconds. The convolution is circular, so the gradients must end in zeros.
    GradientFilter(const GradientResponse& response, double stepSeconds, std::size_t cells);

    /// From the step that k takes in each cell, the deviation at the end of each. Both are along `axes`.
    [[nodiscard]] Array<Deviation> deviations(std::span<const Point> steps, const Directions& axes) const;

private:
    cpu::ListFft fft_;
    /// Less 1 on the diagonal, so that rounding is that of the deviation alone. [input][x + i y, z + i B0][frequency]
    std::array<std::array<Array<Complex>, 2>, 3> spectra_;
};

/// For a trajectory whose gradients are known only while it is sampled. `perRadian` brings its points to cycles per
/// metre, and axesOf(position) gives their axes. The sink is called from several threads.
void deviationsOfRuns(const Trajectory& trajectory, const Point& perRadian, const GradientResponse& response,
                      const std::function<Directions(std::size_t)>& axesOf, const DeviationSink& sink, ThreadPool& pool,
                      const Observer& observer);

} // namespace volute
