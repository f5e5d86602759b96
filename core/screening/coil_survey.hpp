#pragma once

#include "core/compute/value_scan.hpp"
#include "core/screening/spikes.hpp"

namespace volute {

/// The samples that reach the highest level seen.
class ClippingLevel {
public:
    void add(float level, Complex value, std::size_t position, const CellMeasure& cells);

    /// Whether it covers an area of k-space. A true peak is a point, and a thin object gives a line or a ring.
    [[nodiscard]] bool isWide() const { return count >= 4 && offLine_ && outermost_ - innermost_ > apart; }
    /// Whether its values differ in all but their level, which noise would not let them.
    [[nodiscard]] bool isVaried() const { return distinct_.size() >= variedFrom; }

    std::size_t count = 0;
    std::size_t first = 0;

private:
    static constexpr std::size_t variedFrom = 6;
    static constexpr double apart = 0.2; ///< in cells

    float level_ = 0;
    double innermost_ = 0;
    double outermost_ = 0;
    /// From the first sample towards the next that is apart from it, in cells.
    Point direction_{};
    bool offLine_ = false;
    std::vector<Complex> distinct_;
};

/// What one pass over a coil's samples shows. Positions are those of the scan's flat list.
class CoilSurvey {
public:
    /// Pieces come in order.
    void add(const SamplePiece& piece, std::size_t coil, SpikeFinder& finder, const CellMeasure& cells);

    /// The calm peak over the typical sample's size. Noise alone gives up to about 3.
    [[nodiscard]] double contrast() const;
    /// Whether neighbouring samples are unrelated. A point-like object has no contrast either, but is not that.
    [[nodiscard]] bool isRough() const { return std::abs(neighbourProducts_) < 0.7 * power_; }
    /// The energy of its spikes over that of a typical sample, which in most scans is noise.
    [[nodiscard]] double spikesOverTypical() const;
    /// The level at which the samples are cut off, if they are.
    [[nodiscard]] const ClippingLevel* clipping(std::size_t samples) const;

    /// Without the smallest size.
    ValueScan values;
    std::vector<std::size_t> spikes;
    /// The start and end of each run that holds only zeros.
    std::vector<std::pair<std::size_t, std::size_t>> emptyRuns;
    /// About the largest finite size in each run of the last piece.
    std::vector<float> runPeaks;
    /// The largest size away from spikes, and its position.
    float calmPeak = 0;
    std::size_t strongest = 0;

private:
    void addLevels(std::span<const Complex> samples, std::span<const float> groupSizes, std::size_t first,
                   const CellMeasure& cells);

    std::vector<float> typicalSizes_;
    std::complex<double> neighbourProducts_;
    double power_ = 0;
    double spikePower_ = 0;
    ClippingLevel parts_;
    ClippingLevel magnitudes_;
};

} // namespace volute
