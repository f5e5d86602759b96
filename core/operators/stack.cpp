#include "core/operators/stack.hpp"

#include "core/base/thread_pool.hpp"

#include <algorithm>

namespace volute {
namespace {

/// The samples of each partition, in the order of the scan. Empty if a kz lies between partitions or beyond them.
std::vector<Array<std::size_t>> partitionsOf(const Measurement& measurement, std::size_t count) {
    const double lowest = std::ranges::min(measurement.points, {}, [](const Point& k) { return k[2]; })[2];
    std::vector<Array<std::size_t>> partitions(count);
    for (std::size_t sample = 0; sample < measurement.points.size(); ++sample) {
        const double cell = (measurement.points[sample][2] - lowest) * static_cast<double>(count) / (2 * pi);
        const auto partition = static_cast<std::size_t>(std::lround(cell));
        if (partition >= count || std::abs(cell - static_cast<double>(partition)) > 1e-4) {
            return {};
        }
        partitions[partition].push_back(sample);
    }
    return partitions;
}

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
    std::vector<Array<Complex>> values(matrix[2]);
    std::ranges::for_each(values, [&](Array<Complex>& slice) { slice.resize(plane.points.size() * coils); });
    for (const Array<std::size_t>& partition : partitions) {
        const Array<Complex> rows = stack.rowsOf(partition);
        pool.run(values.size(), [&](std::size_t z, std::size_t /*worker*/) {
            const auto phase = Complex(
                std::polar(1 / std::sqrt(matrix[2]), stack.points[partition.front()][2] * fromCentre(z, matrix[2])));
            for (std::size_t i = 0; i < rows.size(); ++i) {
                values[z][i] += plainProduct(phase, rows[i]);
            }
        });
    }
    std::vector<Measurement> slices(matrix[2], plane);
    for (std::size_t z = 0; z < slices.size(); ++z) {
        slices[z].rows = heldRows(std::move(values[z]), coils);
    }
    return slices;
}

} // namespace volute
