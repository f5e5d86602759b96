#pragma once

#include "core/io/arrays/stored_array.hpp"
#include "core/pipeline/stages/prepared_scan.hpp"

// The user's arrays over the readouts and over time.
namespace volute {

/// The array of --bins. `named` gives its axes' kinds and sizes, if it is on.
States readBins(const std::string& name, const PreparedScan& prepared, const GatingChoice& named, Findings& findings);

/// The array of --readout-weights, as one state.
States readReadoutWeights(const std::string& name, const PreparedScan& prepared, Findings& findings);

/// A basis or a dictionary: the one array in a file that has two axes, and the lists beside it.
class CurveFile {
public:
    explicit CurveFile(const std::string& name);

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] std::array<std::size_t, 2> sides() const { return sides_; }
    /// Says which side is time, and reads the values. Refuses curves that have not the course's points.
    void load(const TimeCourse& course);

    [[nodiscard]] std::size_t count() const { return sides_[1 - timeSide_]; }
    /// So many of them from `first` on, a `step` apart.
    [[nodiscard]] Matrix curves(std::size_t first, std::size_t number, std::size_t step = 1) const;
    /// The name and the values of a list with one for each curve: the one of this name, or the only one, or else their
    /// numbers.
    [[nodiscard]] std::pair<std::string, std::vector<double>> parameter(const std::string& wanted) const;

private:
    std::string name_;
    std::vector<StoredArray> arrays_;
    StoredArray array_;
    std::array<std::size_t, 2> sides_{1, 1};
    std::size_t timeSide_ = 0;
    /// The part of them that the course has.
    std::size_t firstPoint_ = 0;
    std::size_t points_ = 0;
    StoredValues values_;
};

} // namespace volute
