#include "core/pipeline/slice_problem.hpp"

#include "core/compute/cpu/vector_kernels.hpp"
#include "core/trajectory/stack.hpp"

namespace volute {
namespace {

/// An image voxel's volume over an encoded one's.
double pixelRatio(const ImageSpace& space) {
    return space.fromEncoded[0] * space.fromEncoded[1] * space.fromEncoded[2];
}

Measurement measureImage(Job& job, Backend& backend, std::size_t index, Observer& observer) {
    Measurement measurement{.coils = job.coils.coils};
    Array<std::size_t> indices;
    if (!job.recipe.hasOwnWeights()) {
        std::tie(indices, measurement.points) = usedSamples(job.scan, job.prepared, job.prepared.readoutsOf[index]);
    } else if (auto weighted = job.weigh(backend, index, observer)) {
        indices = std::move(weighted->indices);
        measurement.points = std::move(weighted->points);
        measurement.weights = backend.download(weighted->weights);
        // From the encoded matrix's cells to the solved one's.
        const double gain = solutionGain(job);
        const auto factor = static_cast<float>(1 / (pixelRatio(job.prepared.space) * gain * gain));
        std::ranges::for_each(measurement.weights, [factor](float& weight) { weight *= factor; });
    }
    if (!indices.empty()) {
        measurement.seconds = job.secondsOf(indices);
        measurement.rows = job.rowsOf(std::move(indices));
    }
    return measurement;
}

/// From [image] to [z][image], if every image is a full stack.
bool splitStacks(Job& job, std::vector<Measurement>& measurements, const Extent& matrix) {
    const bool stacks = dimensionsOf(matrix) == 3 && job.memory.allowsSlices() &&
                        std::ranges::all_of(measurements, [&](const Measurement& own) {
                            return own.points.empty() || isFullStack(own, matrix);
                        });
    job.memory.learnStack(stacks);
    job.followMemoryPlan();
    if (!stacks) {
        return false;
    }
    std::vector<Measurement> split(measurements.size() * matrix[2]);
    for (std::size_t image = 0; image < measurements.size(); ++image) {
        job.observer.throwIfStopped();
        const Measurement stack = std::move(measurements[image]);
        std::vector<Measurement> slices =
            stack.points.empty() ? std::vector<Measurement>() : splitIntoSlices(stack, matrix, job.pool);
        for (std::size_t z = 0; z < slices.size(); ++z) {
            split[z * measurements.size() + image] = std::move(slices[z]);
        }
    }
    measurements = std::move(split);
    return true;
}

void precondition(Job& job, SliceProblem& problem, std::size_t slice, Observer& observer) {
    const ImageGroups& groups = job.prepared.groups;
    const std::size_t images = groups.echoes * groups.frames;
    for (std::size_t index = 0; index < problem.measurements.size(); ++index) {
        Measurement& own = problem.measurements[index];
        if (index >= images || own.points.empty()) {
            own.weights = problem.measurements[index % images].weights;
            continue;
        }
        const std::size_t image = imageIndex(groups, slice, index);
        const auto weigh = [&](Backend& backend) {
            own.weights = keptOr(problem.cached(job, &StageCache::weights), image, [&] {
                return preconditioningWeights(backend, own.points, problem.shape.matrix, observer);
            });
            job.report.noteValues("density", cpu::scanValues(own.weights, 0));
        };
        job.recheck.run([&](Backend& backend) {
            Job::forImage(image,
                          [&] { job.report.runStage("density", [&](Findings& /*findings*/) { weigh(backend); }); });
        });
    }
}

} // namespace

SliceProblem measureSlice(Job& job, std::size_t slice, Observer& observer) {
    const ImageGroups& groups = job.prepared.groups;
    SliceProblem problem{std::vector<Measurement>(groups.echoes * groups.frames)};
    for (std::size_t image = 0; image < problem.measurements.size(); ++image) {
        observer.step("density", 0, 1);
        const std::size_t index = imageIndex(groups, slice, image);
        job.recheck.run([&](Backend& backend) {
            Job::forImage(index, [&] { problem.measurements[image] = measureImage(job, backend, index, observer); });
        });
        if (problem.measurements[image].points.empty()) {
            job.emptyImages.push_back(index);
        }
    }
    if (std::ranges::all_of(problem.measurements, [](const Measurement& own) { return own.points.empty(); })) {
        return {};
    }
    const Extent matrix = solvedMatrix(job.prepared, job.recipe);
    job.report.runStage("density", [&](Findings& findings) {
        problem.isStack = splitStacks(job, problem.measurements, matrix);
        if (problem.isStack) {
            findings.note("stack-split",
                          "Every partition has the same readouts, so the volume is solved slice by slice.");
        }
    });
    problem.shape = {{matrix[0], matrix[1], problem.isStack ? 1 : matrix[2]}, job.coils.coils, job.recipe.tolerance};
    problem.keepsWork = job.memory.hasRoomToKeep(groups.count() / framesPerSolve(job) *
                                                 (problem.isStack ? job.prepared.space.matrix[2] : 1));
    if (!job.recipe.hasOwnWeights()) {
        precondition(job, problem, slice, observer);
    }
    job.report.runStage("density", [&](Findings& /*findings*/) {
        problem.levels = keptOr(problem.cached(job, &StageCache::levels), slice,
                                [&] { return estimateScale(problem.measurements, problem.shape.matrix); });
    });
    return problem;
}

std::vector<Section> sectionsOf(const Job& job, const SliceProblem& problem, std::size_t slice) {
    if (!problem.isStack) {
        return {{slice, std::nullopt, problem.measurements}};
    }
    const std::size_t images = job.prepared.groups.echoes * job.prepared.groups.frames;
    const std::size_t shown = job.prepared.space.matrix[2];
    const std::size_t first = problem.measurements.size() / images / 2 - shown / 2;
    std::vector<Section> sections(shown);
    for (std::size_t z = 0; z < shown; ++z) {
        sections[z] = {slice, z, std::span(problem.measurements).subspan((first + z) * images, images)};
    }
    return sections;
}

std::size_t imageIndex(const ImageGroups& groups, std::size_t slice, std::size_t image) {
    return slice + groups.slices * (image / groups.frames + groups.echoes * (image % groups.frames));
}

std::size_t framesPerSolve(const Job& job) { return job.recipe.method->couples ? job.prepared.groups.frames : 1; }

double solutionGain(const Job& job) {
    return std::sqrt(static_cast<double>(volumeOf(job.prepared.encodedMatrix)) /
                     static_cast<double>(volumeOf(solvedMatrix(job.prepared, job.recipe)))) /
           pixelRatio(job.prepared.space);
}

} // namespace volute
