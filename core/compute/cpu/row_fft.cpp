#include "core/compute/cpu/row_fft.hpp"

#include <fftw3.h>

#include <algorithm>
#include <mutex>

namespace volute::cpu {
namespace {

std::mutex plannerMutex; // FFTW's planner is not thread-safe; running a plan is

/// FFTW has no constant arrays, and these plans leave their input as it is.
fftwf_complex* asFftw(const Complex* values) { return reinterpret_cast<fftwf_complex*>(const_cast<Complex*>(values)); }

std::size_t pitchOf(std::size_t size) { return (divideUp(size, wideLanes) | 1U) * wideLanes; }

void copyScaled(const Complex* from, const float* scale, std::size_t count, Complex* to) {
    std::transform(from, from + count, scale, to, std::multiplies());
}

} // namespace

void LineFft::PlanDeleter::operator()(fftwf_plan_s* plan) const {
    const std::scoped_lock lock(plannerMutex);
    fftwf_destroy_plan(plan);
}

LineFft::LineFft(std::size_t size) : forward_(makePlan(size, FFTW_FORWARD)), backward_(makePlan(size, FFTW_BACKWARD)) {}

// FFTW_ESTIMATE picks an algorithm without timing anything, so every run gets the same bits.
LineFft::Plan LineFft::makePlan(std::size_t size, int sign) {
    const Array<Complex> rows(2 * pitchOf(size));
    const std::scoped_lock lock(plannerMutex);
    return Plan(fftwf_plan_dft_1d(static_cast<int>(size), asFftw(rows.data()), asFftw(&rows[pitchOf(size)]), sign,
                                  FFTW_ESTIMATE | FFTW_PRESERVE_INPUT));
}

void LineFft::forward(const Complex* in, Complex* out) const {
    fftwf_execute_dft(forward_.get(), asFftw(in), asFftw(out));
}

void LineFft::backward(const Complex* in, Complex* out) const {
    fftwf_execute_dft(backward_.get(), asFftw(in), asFftw(out));
}

RowFft::RowFft(const GridAxis& axis) : axis_(axis), pitch_(pitchOf(axis.gridSize)), fft_(axis.gridSize) {}

// Voxel n stands at FFT index (n - centre) mod gridSize.
void RowFft::toGrid(const Complex* image, Complex* grid, Complex* scratch) const {
    const std::size_t centre = axis_.imageSize / 2;
    const std::size_t upper = axis_.imageSize - centre;
    copyScaled(image + centre, &axis_.scale[centre], upper, scratch);
    std::fill_n(reinterpret_cast<float*>(scratch + upper), 2 * (axis_.gridSize - axis_.imageSize), 0.0F);
    copyScaled(image, axis_.scale.data(), centre, scratch + axis_.gridSize - centre);
    fft_.forward(scratch, scratch + pitch_);
    std::copy_n(scratch + pitch_, axis_.gridSize, grid);
}

void RowFft::toImage(const Complex* grid, Complex* image, Complex* scratch) const {
    const std::size_t centre = axis_.imageSize / 2;
    std::copy_n(grid, axis_.gridSize, scratch + pitch_);
    fft_.backward(scratch + pitch_, scratch);
    copyScaled(scratch + axis_.gridSize - centre, axis_.scale.data(), centre, image);
    copyScaled(scratch, &axis_.scale[centre], axis_.imageSize - centre, image + centre);
}

} // namespace volute::cpu
