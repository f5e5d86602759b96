#include "core/io/raw/bruker/encoding.hpp"

#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"

namespace volute::bruker {
namespace {

/// Signed steps, or else all of them in order.
std::vector<double> stepsOf(const Parameters& method, const std::string& name, std::size_t count) {
    std::vector<double> steps = method.numbers(name);
    for (std::size_t index = 0; !method.has(name) && index < count; ++index) {
        steps.push_back(fromCentre(index, count));
    }
    if (steps.size() != count ||
        std::ranges::any_of(steps, [](double step) { return std::abs(step) > limits::matrixSide; })) {
        throw method.wrong(text("{} does not list the {} that the scan has", name, counted(count, "step")));
    }
    return steps;
}

} // namespace

Encoding::Encoding(const Protocol& protocol, const Storage& storage, std::size_t scansInImage,
                   const std::string& trajectoryPath)
    : dimensions_(protocol.acqp.count("ACQ_dim")), samples_(storage.samples), linesInPartition_(scansInImage) {
    const Parameters& method = protocol.method;
    if (dimensions_ < 2 || dimensions_ > 3 ||
        std::ranges::count(protocol.acqp.words("ACQ_dim_desc"), "Spectroscopic") > 0) {
        throw refusal(text("it is spectroscopy ({}), and not the k-space of an image", method.word("Method")),
                      "Open the folder of an imaging scan.");
    }
    Point sizes{1, 1, 1};
    Point fov{0, 0, method.number("PVM_SliceThick", protocol.acqp.number("ACQ_slice_thick", 0))};
    for (std::size_t axis = 0; axis < dimensions_; ++axis) {
        sizes[axis] = method.number("PVM_Matrix", 0, axis);
        fov[axis] = method.number("PVM_Fov", 10 * protocol.acqp.number("ACQ_fov", 0, axis), axis);
    }
    encoded_ = intended_ = {limits::matrixFrom(sizes), fov};
    if (!intended_.matrix || std::ranges::min(std::span(fov).first(dimensions_)) < 1e-3 || fov[2] < 0) {
        throw method.wrong("it has no valid PVM_Matrix and PVM_Fov");
    }
    if (!trajectoryPath.empty()) {
        readTrajectory(protocol, trajectoryPath, scansInImage);
    } else if (method.has("PVM_EncSteps1") && !method.has("NPro") && !method.has("PVM_SpiralSize") &&
               !method.has("PVM_EpiNShots")) {
        readLines(method);
    }
}

void Encoding::readLines(const Parameters& method) {
    const std::size_t lines = method.numbers("PVM_EncSteps1").size();
    if (lines == 0 || linesInPartition_ % lines != 0 || (dimensions_ == 2 && linesInPartition_ != lines)) {
        throw method.wrong(text("PVM_EncSteps1 lists {}, and an image has {}", counted(lines, "line"),
                                counted(linesInPartition_, "readout")));
    }
    lines_ = stepsOf(method, "PVM_EncSteps1", lines);
    partitions_ =
        dimensions_ == 3 ? stepsOf(method, "PVM_EncSteps2", linesInPartition_ / lines) : std::vector<double>{0};
    linesInPartition_ = lines;
    Point sizes{1, 1, 1};
    Point fov = fovMm();
    for (std::size_t axis = 0; axis < dimensions_; ++axis) {
        const double oversampling = std::clamp(method.number("PVM_AntiAlias", 1, axis), 1.0, 64.0);
        sizes[axis] = std::round(oversampling * method.number("PVM_Matrix", 0, axis));
        fov[axis] *= oversampling;
    }
    // A partial echo lacks its start. Zero filling alone leaves out both ends.
    const double filling = std::max(1.0, method.number("PVM_EncZf", method.number("PVM_EncZfRead", 1)));
    const auto half = static_cast<std::size_t>(sizes[0] / filling / 2);
    centreSample_ = samples_ + 1 < 2 * half && samples_ > half ? samples_ - half : samples_ / 2;
    sizes[0] = std::max(sizes[0], static_cast<double>(samples_));
    for (const auto& [axis, steps] : {std::pair(1, &lines_), {2, &partitions_}}) {
        const auto [least, most] = std::ranges::minmax(*steps);
        sizes[axis] = std::max({sizes[axis], -2 * least, 2 * most});
    }
    encoded_ = {limits::matrixFrom(sizes), fov};
    if (!encoded_.matrix) {
        throw method.wrong("its matrix is too large");
    }
}

void Encoding::readTrajectory(const Protocol& protocol, const std::string& path, std::size_t scansInImage) {
    const Parameters& method = protocol.method;
    const InputFile file(path);
    const std::size_t spokes =
        method.count(method.has("PVM_SpiralNbOfInterleaves") ? "PVM_SpiralNbOfInterleaves" : "NPro", scansInImage);
    pointsInSpoke_ = file.size() / (sizeof(double) * dimensions_ * spokes);
    if (file.size() != sizeof(double) * dimensions_ * spokes * pointsInSpoke_ || pointsInSpoke_ > samples_ ||
        scansInImage % spokes != 0) {
        throw file.damaged(text("its {} bytes are not {} components for {} of up to {}, of which an image has {}",
                                file.size(), dimensions_, counted(spokes, "readout"), counted(samples_, "sample"),
                                scansInImage));
    }
    // Only a spiral states its length. Spokes have a few samples more than points, at most.
    const bool isWhole = method.has("PVM_SpiralSize")
                             ? method.count("PVM_SpiralSize") <= pointsInSpoke_
                             : static_cast<double>(pointsInSpoke_) + method.number("PostPoints", 0) >=
                                   0.75 * static_cast<double>(samples_);
    if (!isWhole) {
        throw file.damaged(text("it is truncated, or of another scan: it has {} for a readout of {}",
                                counted(pointsInSpoke_, "point"),
                                counted(method.count("PVM_SpiralSize", samples_), "sample")));
    }
    linesInPartition_ = spokes;
    const double before = method.number("PVM_SpiralNavSize", 0) + method.number("PVM_SpiralPreSize", 0);
    leading_ = static_cast<std::size_t>(std::clamp(before, 0.0, static_cast<double>(samples_ - pointsInSpoke_)));
    requireMemory(static_cast<double>(spokes * pointsInSpoke_) * sizeof(Point), path + ": reading it");
    points_.resize(spokes * pointsInSpoke_);
    Extent matrix = intended_.matrix.value_or(Extent{});
    Point reach{};
    std::vector<double> values(dimensions_ * pointsInSpoke_);
    for (std::size_t spoke = 0; spoke < spokes; ++spoke) {
        file.read(spoke * values.size() * sizeof(double), std::as_writable_bytes(std::span(values)));
        for (std::size_t i = 0; i < values.size(); ++i) {
            const std::size_t axis = i % dimensions_;
            points_[spoke * pointsInSpoke_ + i / dimensions_][axis] = values[i] * static_cast<double>(matrix[axis]);
            reach[axis] = std::abs(values[i]) < 0.55 ? std::max(reach[axis], std::abs(values[i])) : reach[axis];
        }
    }
    columns_ = reach[2] > 0 ? 3 : 2;
    if (dimensions_ == 3 && columns_ == 2) {
        partitions_ = stepsOf(method, "PVM_EncSteps2", scansInImage / spokes);
    }
    // A measured trajectory ends a little beyond the matrix that it was planned for.
    for (std::size_t axis = 0; axis < columns_; ++axis) {
        matrix[axis] += 2 * static_cast<std::size_t>(
                                std::ceil(std::max(0.0, reach[axis] - 0.5000001) * static_cast<double>(matrix[axis])));
    }
    encoded_.matrix = matrix;
}

void Encoding::place(std::size_t index, Readout& readout) const {
    const Extent matrix = encoded_.matrix.value_or(Extent{});
    const auto counterOf = [&](double step, std::size_t axis) {
        return static_cast<std::size_t>(std::max(0.0, step - fromCentre(0, matrix[axis])));
    };
    readout.line = lines_.empty() ? index % linesInPartition_ : counterOf(lines_[index % linesInPartition_], 1);
    if (partitions_.empty()) {
        readout.average = index / linesInPartition_;
    } else {
        readout.partition = counterOf(partitions_[index / linesInPartition_], 2);
    }
    readout.centreSample = centreSample_;
    readout.samples = hasTrajectory() ? pointsInSpoke_ : samples_;
    readout.discardedBefore = leading_;
    readout.discardedAfter = samples_ - leading_ - readout.samples;
}

void Encoding::describe(Scan& scan) const {
    const Extent matrix = encoded_.matrix.value_or(Extent{});
    scan.encoded = encoded_;
    scan.intended = intended_;
    scan.encoding = {lines_.empty() ? "" : "cartesian", matrix[1] / 2, matrix[2] / 2};
}

Point Encoding::cellsAt(const Readout& readout, std::size_t sample) const {
    const Extent matrix = encoded_.matrix.value_or(Extent{});
    const Point across{0, 0, partitions_.empty() ? 0 : fromCentre(readout.partition, matrix[2])};
    if (hasTrajectory()) {
        return points_[readout.line * pointsInSpoke_ +
                       std::min(sample - std::min(sample, leading_), pointsInSpoke_ - 1)] +
               across;
    }
    const double along =
        static_cast<double>(readout.reversed ? samples_ - 1 - sample : sample) - static_cast<double>(centreSample_);
    return Point{along, fromCentre(readout.line, matrix[1]), 0} + across;
}

} // namespace volute::bruker
