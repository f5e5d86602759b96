#pragma once

#include "core/consistency/consistency.hpp"
#include "core/data/trajectory.hpp"
#include "core/io/file/input_stamps.hpp"
#include "core/io/file/output_file.hpp"
#include "core/methods/method.hpp"
#include "core/pipeline/memory/memory_plan.hpp"
#include "core/report/incident.hpp"

#include <deque>

namespace volute {

inline constexpr int reportFormatVersion = 1;

/// What a job read, decided and found. It fills up stage by stage, so it also tells how far a failed job came.
struct Report {
    struct ScanSummary {
        std::string format;
        std::string layout;
        std::size_t coils = 0;
        std::size_t readouts = 0;
        std::size_t samples = 0; ///< in each coil
        Axes axes;
        bool hasHeader = false;
    };
    struct TrajectorySummary {
        std::string units; ///< "unknown" when the scale is a guess
        std::string evidence;
        Point toRadians{};
        std::size_t dimensions = 2;
        ThirdColumnReading thirdColumn;
        Extent encodedMatrix{};
        Structure structure = Structure::Free;
        std::size_t outOfRange = 0;
        std::size_t nonFinite = 0;
    };
    struct ImageSummary {
        Extent matrix{};
        std::optional<Point> fovMm;
        bool hasGeometry = false;
        std::string density; ///< the method, or where the weights came from
        Geometry geometry;
        /// Of a fitted map.
        std::string quantity = "signal";
        std::string unit;
    };
    struct CoilSummary {
        std::size_t used = 0; ///< after compression
        bool whitened = false;
    };
    struct SolverSummary {
        std::string maps;            ///< empty for one coil
        std::vector<double> lambdas; ///< for each slice that has samples
        std::size_t solves = 0;
        std::size_t converged = 0;
        bool stoppedEarly = false;
        /// The most vectors in a basis, or 0.
        std::size_t rank = 0;
        /// Of the samples, as far as the bases leave out their curves.
        double lostEnergy = 0;
        /// The most and the largest among the solves. Those with next to no signal have no say in the last two.
        std::size_t iterations = 0;
        double residual = 0;
        double drift = 0;
        /// Of one solve. The energy is that of its samples.
        struct Ending {
            double energy;
            double residual;
            double drift;
        };
        std::vector<Ending> endings;
        /// After each iteration of the first solve.
        std::vector<double> firstResiduals;
        std::vector<double> firstLargest;
        // Of the learned method: its layers in the first solve, and the part of all voxels that it worked on.
        std::vector<LayerStatistics> layers;
        double supportShare = 0;
        /// For each solve.
        std::vector<NetworkOutcome> networks;
    };
    struct Replay {
        bool identical = false;
        std::string captured;
        /// What the captured run had that this one has not.
        std::vector<std::string> differences;
    };
    struct Stage {
        std::string name;
        double milliseconds = 0;
        /// Of what it made, if that is an array.
        std::optional<ValueScan> values;
    };

    /// With `auto` replaced by what was chosen, as far as an option can say it.
    Recipe recipe;
    std::optional<DeviceInfo> device;
    std::vector<std::string> inputs;
    /// Of the inputs, from before they were read.
    InputStamps stamps;
    /// The names of other files than the inputs, which an anonymised report must not show either.
    std::vector<std::string> privateNames;
    /// What the image takes on the disk, once it is written.
    std::optional<std::size_t> outputBytes;
    std::optional<ScanSummary> scan;
    std::optional<TrajectorySummary> trajectory;
    std::optional<ImageSummary> image;
    std::optional<Delays> delays;
    /// Without its values and states.
    std::optional<Gating> gating;
    std::optional<Consistency> consistency;
    std::optional<CoilSummary> coils;
    std::optional<SolverSummary> solver;
    std::optional<MemoryPlan> memory;
    std::optional<Replay> replay;
    std::vector<Stage> stages;
    /// Empty between stages.
    std::string runningStage;
    /// The one that an error came from. Empty if that arose between stages.
    std::string failedStage;
    /// In the order in which they were met.
    std::deque<Incident> incidents;
    Findings findings;
    std::size_t peakBytes = 0;
    double peakDeviceBytes = 0;
    bool dryRun = false;
    std::optional<Error> error;

    /// Adds it if it is not there.
    Stage& stageNamed(const std::string& name);
};

/// The JSON of `--report` and `info --json`. Reads every input again, for its SHA-256.
std::string reportJson(const Report& report);

/// The status of the report in this file. Empty unless the file begins as reportJson writes it.
std::string statusInReportFile(const std::string& path);

/// Refuses a place where a report may not go. It may replace an earlier report; any other file needs leave.
void requireReportWritable(const std::string& path, Overwrite overwrite);

/// Adds the report to the outputs, and says whether it did. That of a refused job never replaces that of a finished
/// one, whose image is still there.
bool stageReport(const std::string& path, const Report& report, Outputs& outputs);

/// In one line, once something has been solved.
std::string describe(const Report::SolverSummary& solver);

/// Labels and values that sum up what is known so far, for people.
std::vector<std::pair<std::string, std::string>> summarise(const Report& report);

} // namespace volute
