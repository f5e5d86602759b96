#include "core/compute/cpu/axis_fft.hpp"

#include "core/compute/cpu/line_kernels.hpp"

#include <fftw3.h>

#include <algorithm>
#include <mutex>

namespace volute::cpu {
namespace {

std::mutex plannerMutex; // FFTW's planner is not thread-safe; running a plan is

fftwf_complex* asFftw(Complex* values) { return reinterpret_cast<fftwf_complex*>(values); }

} // namespace

void AxisFft::PlanDeleter::operator()(fftwf_plan_s* plan) const {
    const std::scoped_lock lock(plannerMutex);
    fftwf_destroy_plan(plan);
}

// An odd number of cache lines between FFT lines keeps them in different cache sets, all equally aligned.
AxisFft::AxisFft(const GridAxis& axis, std::size_t linesAtOnce)
    : axis_(axis), linesAtOnce_(linesAtOnce), pitch_((divideUp(axis.gridSize, wideLanes) | 1U) * wideLanes),
      forward_(makePlan(FFTW_FORWARD)), backward_(makePlan(FFTW_BACKWARD)) {}

// FFTW_ESTIMATE picks an algorithm without timing anything, so every run gets the same bits.
AxisFft::Plan AxisFft::makePlan(int sign) const {
    Array<Complex> lines(2 * pitch_);
    const std::scoped_lock lock(plannerMutex);
    return Plan(fftwf_plan_dft_1d(static_cast<int>(axis_.gridSize), asFftw(lines.data()), asFftw(&lines[pitch_]), sign,
                                  FFTW_ESTIMATE | FFTW_PRESERVE_INPUT));
}

void AxisFft::transform(const Plan& plan, Complex* in, Complex* out, std::size_t lines) const {
    for (std::size_t line = 0; line < lines; ++line) {
        fftwf_execute_dft(plan.get(), asFftw(in + line * pitch_), asFftw(out + line * pitch_));
    }
}

// Voxel n stands at FFT index (n - centre) mod gridSize.
void AxisFft::toGrid(const Complex* image, std::size_t imageStride, Complex* grid, std::size_t gridStride,
                     std::size_t lines, Complex* scratch) const {
    const std::size_t centre = axis_.imageSize / 2;
    const std::size_t upper = axis_.imageSize - centre;
    Complex* spectra = scratch + linesAtOnce_ * pitch_;
    for (std::size_t line = 0; line < std::min(lines, linesAtOnce_); ++line) {
        std::fill_n(reinterpret_cast<float*>(scratch + line * pitch_ + upper), 2 * (axis_.gridSize - axis_.imageSize),
                    0.0F);
    }
    for (std::size_t first = 0; first < lines; first += linesAtOnce_) {
        const std::size_t count = std::min(linesAtOnce_, lines - first);
        gatherLines({centre, count, imageStride, pitch_, axis_.scale.data()}, image + first,
                    scratch + axis_.gridSize - centre);
        gatherLines({upper, count, imageStride, pitch_, &axis_.scale[centre]}, image + centre * imageStride + first,
                    scratch);
        transform(forward_, scratch, spectra, count);
        scatterLines({axis_.gridSize, count, gridStride, pitch_, nullptr}, spectra, grid + first);
    }
}

void AxisFft::toImage(const Complex* grid, std::size_t gridStride, Complex* image, std::size_t imageStride,
                      std::size_t lines, Complex* scratch) const {
    const std::size_t centre = axis_.imageSize / 2;
    const std::size_t upper = axis_.imageSize - centre;
    Complex* spectra = scratch + linesAtOnce_ * pitch_;
    for (std::size_t first = 0; first < lines; first += linesAtOnce_) {
        const std::size_t count = std::min(linesAtOnce_, lines - first);
        gatherLines({axis_.gridSize, count, gridStride, pitch_, nullptr}, grid + first, spectra);
        transform(backward_, spectra, scratch, count);
        scatterLines({centre, count, imageStride, pitch_, axis_.scale.data()}, scratch + axis_.gridSize - centre,
                     image + first);
        scatterLines({upper, count, imageStride, pitch_, &axis_.scale[centre]}, scratch,
                     image + centre * imageStride + first);
    }
}

} // namespace volute::cpu
