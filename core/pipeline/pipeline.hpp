#pragma once

#include "core/pipeline/runner.hpp"
#include "core/pipeline/saved.hpp"
#include "core/pipeline/stages/calibrated_scan.hpp"

#include <utility>

namespace volute {

enum class Goal : std::uint8_t {
    Description, ///< the stages up to `range`, whatever memory an image would take
    Plan,        ///< a dry run, which reads the samples in batches, and only if the memory plan depends on them
    Calibration, ///< all that comes before the method
    Images
};

struct Job {
    std::string input;
    Recipe recipe;
    Goal goal = Goal::Images;
    /// What the memory plan leaves for the export.
    std::size_t exportBytesPerVoxel = 0;
    /// In place of reading the input.
    std::optional<Scan> scan;
    /// For all stages, in place of the host and of the recipe's device.
    std::shared_ptr<Backend> backend;
    std::set<Saved> saves;
    SolveWitness witness;
};

/// Each is set as the job gets that far, so a job that fails leaves the earlier ones.
struct JobResults {
    /// What prepares the scan, and what makes the images.
    std::shared_ptr<Backend> host;
    std::shared_ptr<Backend> backend;
    std::shared_ptr<const PreparedScan> prepared;
    std::shared_ptr<const CalibratedScan> calibrated;
    /// Every value is finite.
    Image image;
    std::optional<Image> support;
    SavedArrays saved;
};

/// The one way from a scan to an image. `results` may be those of an earlier job on the same scan, whose samples are
/// then not read again.
void runPipeline(Job job, Runner& runner, JobResults& results);

/// With nothing kept. The report is filled as the stages run, so it is of use after an Error too.
JobResults runJob(Job job, Report& report, Observer& observer);

// The first parts of the pipeline.
/// All that follows from the headers and the trajectory.
void layOut(PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Runner& runner);
/// To where it was played, by the gradient response and the delays. Only an estimate of those needs the samples.
void moveTrajectory(PreparedScan& prepared, const Recipe& recipe, Backend& backend, Runner& runner);
/// The stages that need the samples, which are kept in memory if `hold` is set or the file leaves no choice.
void screenAndCorrect(PreparedScan& prepared, const Recipe& recipe, bool hold, Backend& backend, Runner& runner);

} // namespace volute
