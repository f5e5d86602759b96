#pragma once

#include "core/pipeline/pipeline.hpp"
#include "core/trajectory/designs.hpp"

namespace volute::test {

/// A small scan in memory that tests spoil in one way each.
struct Acquired {
    Extent matrix{64, 64, 1};
    std::size_t samplesPerReadout = 128;
    /// Radians per pixel, unless a test has changed them.
    Array<Point> points;
    std::size_t columns = 2;
    /// [coil][sample]
    Array<Complex> samples;

    [[nodiscard]] std::size_t coils() const { return samples.size() / points.size(); }
    [[nodiscard]] std::size_t readouts() const { return points.size() / samplesPerReadout; }
    Complex& at(std::size_t readout, std::size_t coil, std::size_t sample) {
        return samples[coil * points.size() + readout * samplesPerReadout + sample];
    }
    [[nodiscard]] Acquired scaledBy(double factor) const;
    /// With its matrix and a field of view of 200 mm stated.
    [[nodiscard]] Scan scan() const;
};

/// An asymmetric 64x64 object with values from 0 to 1.5 and smooth edges.
Array<Complex> asymmetricObject();
/// 1 within `radius` voxels of the centre.
Array<Complex> ball(const Extent& matrix, double radius);
/// The mean real part within `radius` voxels of the centre.
double meanWithin(std::span<const Complex> image, const Extent& matrix, double radius);

/// By the exact sum. Coils differ in phase and strength, and their root sum of squares is the object.
Acquired acquire(std::span<const Complex> object, const Extent& matrix, const TrajectoryDesign& design,
                 std::size_t coils = 1);
/// The asymmetric object on 101 spokes of 128 samples.
Acquired standardScan(std::size_t coils = 1);

struct Result {
    Image image;
    Report report;
};

/// A refusal is thrown on.
Result run(const Scan& scan, const Recipe& recipe = {});
Result run(const std::string& input, const Recipe& recipe = {});
/// On this backend. The report is of use after an Error too.
Image reconstruct(const Scan& scan, const Recipe& recipe, std::shared_ptr<Backend> backend, Report& report,
                  Observer& observer);
/// A recipe from flags without their dashes, such as "matrix=64x64 density=pipe".
Recipe options(const std::string& settings);

} // namespace volute::test
