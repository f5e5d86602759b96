#pragma once

#include "core/data/image.hpp"
#include "core/data/sample_store.hpp"
#include "core/screening/screening.hpp"

// Summaries of a scan that are small enough to draw.
namespace volute {

/// The signal by readout and coil. A long scan has several readouts in each column, which shows the worst of them.
struct SignalMap {
    enum class Mark : std::uint8_t { None, DeadCoil, Empty, Spike, NonFinite };
    struct Cell {
        float largest = 0;
        Mark mark = Mark::None;
        /// Of the marked sample, or else the column's first, in the scan's flat list.
        std::size_t position = 0;
    };

    std::size_t columns = 0;
    std::size_t coils = 0;
    /// [coil][column]
    std::vector<Cell> cells;
    float largest = 0;
};

SignalMap mapSignal(const Scan& scan, const SampleStore& samples, const Trajectory& trajectory, Observer& observer);

/// [coil][sample] of one run, as the file has them. It reads the file, and so may run beside a job.
Array<Complex> samplesOfRun(const Scan& scan, std::size_t begin, std::size_t end);

/// One coil's samples of consecutive runs as an image, with a row for each, as the file has them. It reads the file
/// too.
Image pictureOfRuns(const Scan& scan, std::span<const std::size_t> runStart, std::size_t coil);

/// The plane kz = 0 of k-space, from -π to π.
struct NyquistMap {
    /// Evenly spread samples one cell apart leave no place further than 1/√2 from one.
    static constexpr float enough = 0.75F;
    static constexpr float farthest = 3;

    std::size_t width = 0;
    std::size_t height = 0;
    /// In cells, to the nearest sample, and at most `farthest`. NaN beyond the trajectory's reach.
    Array<float> distances;
    /// The part within that reach that is further than `enough`.
    double shortShare = 0;
};

NyquistMap mapNyquist(const Scan& scan, const Trajectory& trajectory, const std::vector<std::size_t>& readouts,
                      Observer& observer);

} // namespace volute
