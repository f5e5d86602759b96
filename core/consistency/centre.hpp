#pragma once

#include "core/data/binning.hpp"
#include "core/data/sample_store.hpp"
#include "core/data/selection.hpp"
#include "core/trajectory/rereading.hpp"

namespace volute::consistency {

/// A scan as the job reads it, with all its corrections made.
struct CheckedScan {
    const Scan& scan;
    const Trajectory& trajectory;
    const SampleStore& samples;
    const Binning& binning;
    ThreadPool& pool;
    const Observer& observer;
    /// The job's own options, on top of which a fix is set. Those at their defaults are left out.
    std::map<std::string, std::string> options;
    /// The delays that are applied, as X, Y, XY, Z, XZ, YZ.
    std::array<double, 6> delays{};
    /// For a readout, how far the scanner moved the image's centre, in encoded pixels.
    std::function<Point(const Readout&)> offsetOf;
    /// In encoded fields of view. A cell is here one cycle over this width.
    double bodyWidth = 1;
    /// What would enlarge the field of view, if its size is known.
    std::vector<Fix> enlargements;
    /// Whether a bin is known to hold stretches that differ, from several beats or from a recovery.
    bool isPieced = false;

    /// As the options that reread a scan count its readouts, as `split` does, and as golden angles do.
    Ranking inPartition = rankInPlanes(scan, trajectory.points);
    Ranking byCounters{scan.readouts, Grouping::Partition};
    std::vector<std::size_t> onward = placesOnward(scan.readouts);

    [[nodiscard]] std::size_t dimensions() const { return trajectory.runsAreLevel ? 2 : 3; }
    /// Without kz, if the runs are level.
    [[nodiscard]] Point cellsPerRadian() const;
    /// Options that count readouts can do nothing for a flat list.
    [[nodiscard]] bool runsAreReadouts() const { return trajectory.runs() == scan.readouts.size(); }
};

struct Run {
    std::size_t readout; ///< in the scan's list
    std::size_t first;   ///< its first position
    std::size_t count;
};

/// Runs that measure one and the same k-space, in the order of the file: an image's, or in a stack those of one kz.
using Sheet = std::vector<Run>;

std::vector<Sheet> sheetsOf(const CheckedScan& scan, const Bin& bin);
/// So many of the runs at most, drawn evenly but in no fixed stride, which could miss every other readout.
Sheet drawnRuns(const Sheet& runs, std::size_t most);

struct CentreSample {
    Point cell; ///< its place in k-space
    Point step; ///< from one sample to the next, in cells
    std::uint32_t run;
    std::uint32_t index; ///< in its run
};

/// A sheet's samples near the centre of k-space, where readouts overlap.
struct Centre {
    std::size_t dimensions = 2;
    /// In cells. Samples go a little further than probes.
    double radius = 0;
    Sheet runs;
    /// Run by run.
    Array<CentreSample> samples;
    /// The samples that are to be predicted from other runs, rising.
    Array<std::uint32_t> probes;
    /// For each run, its usual number of probes over its own.
    std::vector<float> shares;
    /// Among the store's coils.
    std::vector<std::size_t> coils;
    /// [sample][coil]
    Array<Complex> values;
    /// For each of these coils, a bound on the power of a sample's noise.
    std::vector<double> noise;

    [[nodiscard]] Array<Point> cells() const { return mapped<Array<Point>>(samples, std::mem_fn(&CentreSample::cell)); }
};

/// For each of the store's coils, from the median power in outer k-space. Signal there only makes the check milder.
std::vector<double> noiseBounds(const CheckedScan& scan);

/// With about so many probes, and at least one on each run that comes near the centre.
Centre centreOf(const CheckedScan& scan, Sheet runs, const std::vector<double>& noise, std::size_t probes);

/// Leaves all but the strongest coils out.
void keepStrongestCoils(Centre& centre, std::size_t most);

/// The centre's values, with each sample's taken from another position. They are 0 where that is none, or not in use.
Array<Complex> valuesFrom(const CheckedScan& scan, const Centre& centre,
                          const std::function<std::optional<std::size_t>(const CentreSample&)>& positionOf);

} // namespace volute::consistency
