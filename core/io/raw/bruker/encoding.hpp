#pragma once

#include "core/io/raw/bruker/storage.hpp"

namespace volute::bruker {

/// Where in k-space the scans of one image lie: on Cartesian lines, or on the trajectory in `traj`.
class Encoding {
public:
    /// `trajectoryPath` is empty if the folder has none. Refuses a scan that is no image.
    Encoding(const Protocol& protocol, const Storage& storage, std::size_t scansInImage,
             const std::string& trajectoryPath);

    /// Sets the counters, the centre and the discarded samples of an image's scan number `index`.
    void place(std::size_t index, Readout& readout) const;
    /// Sets the matrix, the field of view and the type.
    void describe(Scan& scan) const;

    [[nodiscard]] bool hasTrajectory() const { return !points_.empty(); }
    [[nodiscard]] bool isKnown() const { return hasTrajectory() || !lines_.empty(); }
    [[nodiscard]] std::size_t columns() const { return columns_; }
    /// Of a stored sample, in cycles per encoded field of view.
    [[nodiscard]] Point cellsAt(const Readout& readout, std::size_t sample) const;
    [[nodiscard]] Point fovMm() const { return encoded_.fovMm.value_or(Point{1, 1, 1}); }

private:
    void readLines(const Parameters& method);
    void readTrajectory(const Protocol& protocol, const std::string& path, std::size_t scansInImage);

    std::size_t dimensions_;
    std::size_t samples_;
    std::size_t linesInPartition_;
    StatedSpace encoded_;
    StatedSpace intended_;
    /// Signed, in the order of their acquisition.
    std::vector<double> lines_;
    std::vector<double> partitions_;
    std::size_t centreSample_ = 0;
    /// [spoke or arm][sample], which the scan's samples follow from `leading_` on.
    Array<Point> points_;
    std::size_t pointsInSpoke_ = 0;
    std::size_t leading_ = 0;
    std::size_t columns_ = 2;
};

} // namespace volute::bruker
