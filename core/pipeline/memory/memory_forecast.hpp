#pragma once

#include "core/pipeline/stages/solve_order.hpp"
#include "core/recipe/recipe.hpp"

namespace volute {

/// What a job can run side by side: gridding's images, or else its slices, a stack's sections or one section's solves.
enum class Parts : std::uint8_t { Images, Slices, Sections, Solves };

/// All that a job's memory depends on, beside its backend.
struct JobSize {
    Recipe recipe;
    std::size_t fileCoils = 1;
    std::size_t readouts = 0;
    std::size_t positions = 0;
    std::size_t longestRun = 0;
    bool hasWeights = false;
    double unpackingBytes = 0;

    Extent matrix{1, 1, 1};
    Extent encodedMatrix{1, 1, 1};
    Extent solvedMatrix{1, 1, 1};
    Axes axes;
    /// Without its lists.
    TimeCourse course;
    /// The most positions in one image and in one slice.
    std::size_t imageSamples = 0;
    std::size_t sliceSamples = 0;
    /// The part of them that calibrates the coils.
    double centralShare = 0;
    bool stack = false;

    /// As the method sees them.
    std::size_t coils = 1;
    /// Before each slice is compressed on its own, if it is.
    std::size_t stackCoils = 0;
    std::size_t segments = 0;
    /// Of the arrays over the image, by their options.
    std::map<std::string, double> fileBytes;
    std::size_t exportBytesPerVoxel = 0;
    /// Of the learned method.
    const network::Model* model = nullptr;
    /// Then each part has plans of its own, and they run one after the other.
    bool keepsResults = false;

    [[nodiscard]] SolveOrder order() const { return {axes, recipe, course}; }
    [[nodiscard]] std::size_t sections() const { return stack ? solvedMatrix[2] : 1; }
    /// The outermost kind that the job has several of, and how many.
    [[nodiscard]] std::pair<Parts, std::size_t> parts() const;
    /// Whether the sections of a stack can use one set of plans.
    [[nodiscard]] bool canSharePlans() const;
};

/// What stays in memory. None of it changes a result.
struct Residence {
    /// Or else each slice, frame or block of coils is read from the file when its turn comes.
    bool samples = true;
    std::size_t mapBlocks = std::numeric_limits<std::size_t>::max();
    /// So many of JobSize::parts are worked on at once.
    std::size_t width = 1;
    /// Whether a section's plans stay for the next.
    bool plans = false;
};

/// The most that the process holds in each stage.
using Forecast = std::vector<std::pair<std::string, Footprint>>;

Forecast forecastMemory(const JobSize& size, const Residence& residence, const Backend& backend);
Footprint peakOf(const Forecast& forecast);

/// The blocks of coil maps that could be made again in place of being kept; 0 if there are none.
std::size_t estimatedMapBlocks(const JobSize& size, const Backend& backend);
/// The program itself, and a scan whose samples are not read.
double openScanBytes(const JobSize& size);

} // namespace volute
