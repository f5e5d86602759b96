#include "tests/support/scans.hpp"

#include "core/pipeline/pipeline.hpp"
#include "core/recipe/option.hpp"
#include "core/selftest/exact_sum.hpp"

namespace volute::test {

using selftest::exactForward;

Acquired Acquired::scaledBy(double factor) const {
    Acquired scaled = *this;
    for (Point& k : scaled.points) {
        k = factor * k;
    }
    return scaled;
}

Scan Acquired::scan() const {
    Scan result;
    result.coils = coils();
    result.encoded = {matrix, Point{200, 200, matrix[2] > 1 ? 200.0 : 4.0}};
    result.trajectory = points;
    result.trajectoryColumns = columns;
    for (std::size_t index = 0; index < readouts(); ++index) {
        result.readouts.push_back(
            {.fileIndex = index, .first = index * samplesPerReadout, .samples = samplesPerReadout});
    }
    serveFromMemory(result, samples);
    return result;
}

Array<Complex> asymmetricObject() {
    const Extent matrix{64, 64, 1};
    const auto disc = [](const Point& at, const Point& centre, double radius) {
        return 1 / (1 + std::exp(1.2 * (distance(at, centre) - radius)));
    };
    Array<Complex> object(volumeOf(matrix));
    for (std::size_t voxel = 0; voxel < object.size(); ++voxel) {
        const Point at = fromCentre(voxel, matrix);
        object[voxel] = static_cast<float>(disc(at, {-2, 1, 0}, 19) + 0.5 * disc(at, {7, 3, 0}, 5) -
                                           0.7 * disc(at, {-6, -8, 0}, 4));
    }
    return object;
}

Array<Complex> ball(const Extent& matrix, double radius) {
    Array<Complex> object(volumeOf(matrix));
    for (std::size_t voxel = 0; voxel < object.size(); ++voxel) {
        object[voxel] = length(fromCentre(voxel, matrix)) <= radius ? 1 : 0;
    }
    return object;
}

double meanWithin(std::span<const Complex> image, const Extent& matrix, double radius) {
    double sum = 0;
    double count = 0;
    const Array<Complex> mask = ball(matrix, radius);
    for (std::size_t voxel = 0; voxel < mask.size(); ++voxel) {
        sum += mask[voxel].real() * image[voxel].real();
        count += mask[voxel].real();
    }
    return sum / count;
}

Acquired acquire(std::span<const Complex> object, const Extent& matrix, const TrajectoryDesign& design,
                 std::size_t coils) {
    Acquired result{matrix, design.samples, makeTrajectory(design, matrix[0]), dimensionsOf(matrix), {}};
    const Array<Complex> signal = exactForward(object, matrix, result.points);
    const auto total = static_cast<double>(coils * (coils + 1)) / 2;
    for (std::size_t coil = 0; coil < coils; ++coil) {
        const Complex gain(std::polar(std::sqrt(static_cast<double>(coil + 1) / total), static_cast<double>(coil)));
        std::ranges::transform(signal, std::back_inserter(result.samples), [&](Complex value) { return gain * value; });
    }
    return result;
}

Acquired standardScan(std::size_t coils) {
    return acquire(asymmetricObject(), {64, 64, 1}, {TrajectoryKind::Radial, 101, 128}, coils);
}

Result run(const Scan& scan, const Recipe& recipe) {
    Result result;
    Observer observer;
    result.image = reconstruct(scan, recipe, nullptr, result.report, observer);
    return result;
}

Image reconstruct(const Scan& scan, const Recipe& recipe, std::shared_ptr<Backend> backend, Report& report,
                  Observer& observer) {
    return runJob({.recipe = recipe, .scan = scan, .backend = std::move(backend)}, report, observer).image;
}

Result run(const std::string& input, const Recipe& recipe) {
    Result result;
    Observer observer;
    result.image = runJob({input, recipe}, result.report, observer).image;
    return result;
}

Recipe options(const std::string& settings) {
    Recipe recipe;
    for (const std::string& setting : split(settings, " ")) {
        if (const std::size_t equals = setting.find('='); equals != std::string::npos) {
            recipeOption(setting.substr(0, equals)).set(recipe, setting.substr(equals + 1));
        }
    }
    return recipe;
}

} // namespace volute::test
