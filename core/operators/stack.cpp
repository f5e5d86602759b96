#include "core/operators/stack.hpp"

#include "core/base/thread_pool.hpp"
#include "core/compute/cpu/list_fft.hpp"

#include <algorithm>

namespace volute {
namespace {

/// The samples of each partition, in the order of the scan. Empty if a kz lies between partitions or beyond them.
std::vector<Array<std::size_t>> partitionsOf(const Measurement& measurement, std::size_t count) {
    const double lowest = std::ranges::min(measurement.points, {}, [](const Point& k) { return k[2]; })[2];
    std::vector<Array<std::size_t>> partitions(count);
    std::ranges::for_each(partitions, [&](auto& partition) { partition.reserve(measurement.points.size() / count); });
    for (std::size_t sample = 0; sample < measurement.points.size(); ++sample) {
        const double cell = (measurement.points[sample][2] - lowest) * static_cast<double>(count) / (2 * pi);
        const auto partition = static_cast<std::size_t>(std::nearbyint(cell));
        if (partition >= count || std::abs(cell - static_cast<double>(partition)) > 1e-4) {
            return {};
        }
        partitions[partition].push_back(sample);
    }
    return partitions;
}

/// slice[z] = N^(-1/2) Σ_p partition[p] · exp(i (lowest + 2π p / N) (z - floor(N/2))). Since 2 p z = p² + z² - (z -
/// p)², that is a convolution between two chirps (Bluestein 1970), which FFTs do for any N.
class PartitionFft {
public:
    PartitionFft(std::size_t count, double lowest) : fft_(count, cpu::ColumnFft::cheapestSize(2 * count)) {
        const auto chirp = [count](double place) { return pi * place * place / static_cast<double>(count); };
        const double centre = -fromCentre(0, count);
        for (std::size_t index = 0; index < count; ++index) {
            const double z = fromCentre(index, count);
            before_.emplace_back(std::polar(1.0, chirp(static_cast<double>(index))));
            after_.emplace_back(
                std::polar(1 / std::sqrt(count) / static_cast<double>(fft_.bins()), lowest * z + chirp(z)));
        }
        const cpu::ListFft whole(fft_.bins(), fft_.bins());
        UnclearedArray<Complex> lags = whole.room();
        for (std::size_t i = 0; i < fft_.bins() * wideLanes; ++i) {
            lags[i] = Complex(std::polar(1.0, -chirp(fromCentre(i / wideLanes, fft_.bins()) - centre)));
        }
        whole.toSpectrum(lags.data());
        for (std::size_t bin = 0; bin < fft_.bins(); ++bin) {
            gains_.push_back(lags[bin * wideLanes]);
        }
    }

    /// In place, for the values from `begin` to `end` of each partition.
    void apply(std::span<Array<Complex>> partitions, std::size_t begin, std::size_t end) const {
        UnclearedArray<Complex> lists = fft_.room();
        for (std::size_t first = begin; first < end; first += wideLanes) {
            const std::size_t lanes = std::min(wideLanes, end - first);
            std::fill_n(lists.begin(), lanes < wideLanes ? partitions.size() * wideLanes : 0, Complex());
            for (std::size_t p = 0; p < partitions.size(); ++p) {
                multiply(&partitions[p][first], lanes, before_[p], &lists[p * wideLanes]);
            }
            fft_.toSpectrum(lists.data());
            for (std::size_t bin = 0; bin < gains_.size(); ++bin) {
                multiply(&lists[bin * wideLanes], wideLanes, gains_[bin], &lists[bin * wideLanes]);
            }
            fft_.toLists(lists.data());
            for (std::size_t z = 0; z < partitions.size(); ++z) {
                multiply(&lists[z * wideLanes], lanes, after_[z], &partitions[z][first]);
            }
        }
    }

private:
    static void multiply(const Complex* values, std::size_t count, Complex factor, Complex* out) {
        std::transform(values, values + count, out, [factor](Complex value) { return plainProduct(value, factor); });
    }

    cpu::ListFft fft_;
    std::vector<Complex> before_;
    std::vector<Complex> gains_;
    std::vector<Complex> after_;
};

} // namespace

bool isFullStack(const Measurement& measurement, const Extent& matrix, bool comparesWeights) {
    const auto agree = [](const auto& values, std::size_t a, std::size_t b) {
        return values.empty() || values[a] == values[b];
    };
    const auto samePlace = [&](std::size_t a, std::size_t b) {
        const Point apart = measurement.points[a] - measurement.points[b];
        return std::abs(apart[0]) + std::abs(apart[1]) < 1e-6 && agree(measurement.seconds, a, b) &&
               agree(measurement.timePoints, a, b) && (!comparesWeights || agree(measurement.weights, a, b));
    };
    const std::vector<Array<std::size_t>> partitions = partitionsOf(measurement, matrix[2]);
    return partitions.size() > 1 && std::ranges::all_of(partitions, [&](const Array<std::size_t>& partition) {
               return std::ranges::equal(partition, partitions.front(), samePlace);
           });
}

std::vector<Measurement> splitIntoSlices(const Measurement& stack, const Extent& matrix, ThreadPool& pool) {
    const std::vector<Array<std::size_t>> partitions = partitionsOf(stack, matrix[2]);
    const std::size_t coils = stack.coils;
    Measurement plane{.coils = coils};
    for (const std::size_t sample : partitions.at(matrix[2] / 2)) {
        plane.points.push_back({stack.points[sample][0], stack.points[sample][1], 0});
        if (!stack.weights.empty()) {
            plane.weights.push_back(stack.weights[sample]);
        }
        if (!stack.seconds.empty()) {
            plane.seconds.push_back(stack.seconds[sample]);
        }
        if (!stack.timePoints.empty()) {
            plane.timePoints.push_back(stack.timePoints[sample]);
        }
    }
    // The slices hold the partitions until they are transformed.
    auto values =
        mapped<std::vector<Array<Complex>>>(partitions, [&](const auto& partition) { return stack.rowsOf(partition); });
    const PartitionFft fft(matrix[2], stack.points[partitions.front().front()][2]);
    pool.runRanges(
        values.front().size(), [&](std::size_t begin, std::size_t end) { fft.apply(values, begin, end); }, 512);
    std::vector<Measurement> slices(matrix[2], plane);
    for (std::size_t z = 0; z < slices.size(); ++z) {
        slices[z].rows = heldRows(std::move(values[z]), coils);
    }
    return slices;
}

} // namespace volute
