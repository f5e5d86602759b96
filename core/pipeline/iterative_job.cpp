#include "core/base/text.hpp"
#include "core/pipeline/job.hpp"
#include "core/pipeline/side_images.hpp"
#include "core/recon/coil_maps.hpp"
#include "core/recon/iterative.hpp"
#include "core/recon/stack.hpp"

#include <set>

namespace volute {
namespace {

/// A model must hold all that gave signal, so it covers the encoded field of view where that is larger than the
/// image's.
Extent wholeField(const PreparedScan& prepared) {
    Extent matrix = prepared.space.matrix;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const double pixels = static_cast<double>(prepared.encodedMatrix[axis]) / prepared.space.fromEncoded[axis];
        matrix[axis] = std::max(matrix[axis], static_cast<std::size_t>(std::lround(std::min(pixels, 1e6))));
    }
    return matrix;
}

/// Copies the middle of a larger array.
void crop(std::span<const Complex> from, const Extent& fromSize, std::span<Complex> to, const Extent& toSize) {
    const std::size_t corner = indexIn(
        fromSize, {fromSize[0] / 2 - toSize[0] / 2, fromSize[1] / 2 - toSize[1] / 2, fromSize[2] / 2 - toSize[2] / 2});
    for (std::size_t row = 0; row < to.size(); row += toSize[0]) {
        std::copy_n(&from[corner + indexIn(fromSize, placeIn(toSize, row))], toSize[0], &to[row]);
    }
}

/// What shares one set of coil maps: a slice or volume, or one slice of a stack.
struct Section {
    std::size_t slice;
    std::optional<std::size_t> z; ///< in the image, for a stack
    /// [echo][frame]
    std::span<const Measurement> measurements;
};

class IterativeJob {
public:
    explicit IterativeJob(Job& job)
        : job_(job), recipe_(job.recipe), groups_(job.prepared.groups), space_(job.prepared.space),
          matrix_(job.hertz.empty() && recipe_.mapsArray.empty() ? wholeField(job.prepared) : space_.matrix),
          limit_(recipe_.iterations.value_or(defaultIterations(recipe_.method))),
          summary_(job.report.solver.emplace(Report::SolverSummary{})) {}

    void run() {
        if (recipe_.method == Method::TemporalTv && groups_.frames == 1) {
            throw refusal("temporal-tv needs several frames, and the scan has one",
                          "Cut it into frames with --readouts-per-frame, or use --method tv.");
        }
        const auto volumes = static_cast<double>(groups_.count()) * static_cast<double>(volumeOf(space_.matrix));
        const auto samples = static_cast<double>(job_.mostSamples * groups_.echoes * groups_.frames);
        requireMemory(volumes * sizeof(Complex) +
                          samples * static_cast<double>(sizeof(Point) + (job_.coils.coils + 2) * sizeof(Complex)),
                      text(nameOf(recipe_.method), " on this scan"),
                      "Use fewer --virtual-coils or a smaller --matrix.");
        job_.values.resize(groups_.count() * volumeOf(space_.matrix));
        if (!recipe_.mapsArray.empty()) {
            job_.report.runStage("coils", [&](Findings& findings) {
                supplied_ = readCoilMaps(recipe_.mapsArray, job_.scan.coils, job_.prepared, findings);
                supplied_.values = job_.coils.mixed(std::move(supplied_.values), job_.backend.hostThreads());
            });
        }
        for (std::size_t slice = 0; slice < groups_.slices; ++slice) {
            PartObserver part(job_.observer, slice, groups_.slices);
            runSlice(slice, part);
        }
        job_.report.runStage("method", [&](Findings& findings) { conclude(findings); });
    }

private:
    /// An image voxel's volume over an encoded one's.
    [[nodiscard]] double pixelRatio() const {
        return space_.fromEncoded[0] * space_.fromEncoded[1] * space_.fromEncoded[2];
    }
    /// Turns the solution into the intensities that it would have on the encoded matrix.
    [[nodiscard]] double gain() const {
        return std::sqrt(static_cast<double>(volumeOf(job_.prepared.encodedMatrix)) /
                         static_cast<double>(volumeOf(matrix_))) /
               pixelRatio();
    }

    [[nodiscard]] bool hasOwnWeights() const {
        return recipe_.density != DensityMethod::Auto || !recipe_.densityArray.empty() ||
               recipe_.thirdColumn == ThirdColumn::Weights;
    }

    Measurement measure(std::size_t index, Observer& observer) {
        Measurement measurement;
        Array<std::size_t> indices;
        if (!hasOwnWeights()) {
            std::tie(indices, measurement.points) = usedSamples(job_.scan, job_.prepared, job_.readoutsOf[index]);
        } else if (auto weighted = job_.weigh(index, observer)) {
            indices = std::move(weighted->indices);
            measurement.points = std::move(weighted->points);
            measurement.weights = job_.backend.download(weighted->weights);
            // From the encoded matrix's cells to the solved one's.
            std::ranges::for_each(measurement.weights,
                                  [factor = static_cast<float>(1 / (pixelRatio() * gain() * gain()))](float& weight) {
                                      weight *= factor;
                                  });
        }
        if (indices.empty()) {
            job_.emptyImages.push_back(index);
            return {};
        }
        measurement.seconds = job_.secondsOf(indices);
        job_.report.runStage("coils", [&](Findings& /*findings*/) {
            measurement.values =
                job_.coils.mixed(job_.prepared.samples.scaledRows(indices), job_.backend.hostThreads());
        });
        return measurement;
    }

    /// From [image] to [z][image], if every image is a full stack.
    bool splitStacks(std::vector<Measurement>& measurements) {
        if (dimensionsOf(matrix_) == 2 || !std::ranges::all_of(measurements, [&](const Measurement& own) {
                return own.points.empty() || isFullStack(own, matrix_);
            })) {
            return false;
        }
        std::vector<Measurement> split(measurements.size() * matrix_[2]);
        for (std::size_t image = 0; image < measurements.size(); ++image) {
            job_.observer.throwIfStopped();
            const Measurement stack = std::move(measurements[image]);
            std::vector<Measurement> slices = stack.points.empty()
                                                  ? std::vector<Measurement>()
                                                  : splitIntoSlices(stack, matrix_, job_.backend.hostThreads());
            for (std::size_t z = 0; z < slices.size(); ++z) {
                split[z * measurements.size() + image] = std::move(slices[z]);
            }
        }
        measurements = std::move(split);
        return true;
    }

    void precondition(std::vector<Measurement>& measurements, std::size_t images, Observer& observer) {
        for (std::size_t index = 0; index < measurements.size() && !hasOwnWeights(); ++index) {
            Measurement& own = measurements[index];
            if (!own.points.empty()) {
                own.weights = index < images ? preconditioningWeights(job_.backend, own.points, shape_.matrix, observer)
                                             : measurements[index - images].weights;
            }
        }
    }

    void runSlice(std::size_t slice, Observer& observer) {
        const std::size_t images = groups_.echoes * groups_.frames;
        std::vector<Measurement> measurements;
        for (std::size_t image = 0; image < images; ++image) {
            observer.step("coils", 0, 1);
            measurements.push_back(measure(indexOf(slice, image), observer));
        }
        if (std::ranges::all_of(measurements, [](const Measurement& own) { return own.points.empty(); })) {
            return;
        }
        bool stack = false;
        job_.report.runStage("density", [&](Findings& findings) {
            stack = splitStacks(measurements);
            if (stack) {
                findings.note("stack-split",
                              "Every partition has the same readouts, so the volume is solved slice by slice.");
            }
            shape_ = {{matrix_[0], matrix_[1], stack ? 1 : matrix_[2]}, job_.coils.coils, recipe_.tolerance};
            const std::size_t samples = job_.mostSamples / (stack ? matrix_[2] : 1);
            shape_.lanes = Nufft::lanesFor(job_.backend, samples, shape_);
            requireMemory(
                iterativeBytes(job_.backend, recipe_.method, shape_, framesAtOnce(), samples),
                text(nameOf(recipe_.method), " at ", describe(matrix_), " with ", counted(shape_.coils, "coil")),
                "Use fewer --virtual-coils or a smaller --matrix.");
            precondition(measurements, images, observer);
            levels_ = measureLevels(measurements, shape_.matrix);
            // Rounded, so that the figure shown is the one used.
            lambda_ = recipe_.lambda.value_or(parseReal(rounded(defaultLambda(recipe_.method, levels_))).value_or(0));
            summary_.lambdas.push_back(lambda_);
        });
        const std::size_t sections = stack ? space_.matrix[2] : 1;
        for (std::size_t z = 0; z < sections; ++z) {
            PartObserver part(observer, z, sections);
            const std::size_t solved = stack ? z + matrix_[2] / 2 - sections / 2 : 0;
            runSection({slice, stack ? std::optional(z) : std::nullopt,
                        std::span(measurements).subspan(solved * images, images)},
                       part);
        }
    }

    [[nodiscard]] std::size_t indexOf(std::size_t slice, std::size_t image) const {
        return slice + groups_.slices * (image / groups_.frames + groups_.echoes * (image % groups_.frames));
    }
    [[nodiscard]] std::size_t framesAtOnce() const { return recipe_.method == Method::TemporalTv ? groups_.frames : 1; }

    /// A section's part of an array over one slice or volume.
    template <class T> [[nodiscard]] std::span<T> partOf(std::span<T> whole, const Section& section) const {
        const std::size_t size = whole.size() / space_.matrix[2];
        return section.z ? whole.subspan(*section.z * size, size) : whole;
    }

    CoilMaps mapsOf(const Section& section, Observer& observer) {
        Backend& backend = job_.backend;
        if (!supplied_.values.empty()) {
            const std::size_t size = supplied_.values.size() / groups_.slices;
            return uploadMaps(backend, partOf(std::span(supplied_.values).subspan(section.slice * size, size), section),
                              shape_);
        }
        if (shape_.coils == 1) {
            return uploadMaps(backend, Array<Complex>(volumeOf(shape_.matrix), 1), shape_);
        }
        // All echoes take the first one's maps, so that differences in phase between them are kept.
        const auto first =
            std::ranges::find_if(section.measurements, [](const Measurement& own) { return !own.points.empty(); });
        const auto frames = section.measurements.subspan(
            static_cast<std::size_t>(first - section.measurements.begin()) / groups_.frames * groups_.frames,
            groups_.frames);
        std::optional<CoilMaps> estimated =
            recipe_.maps == MapsMethod::Joint ? std::nullopt : espiritMaps(backend, frames, shape_, observer);
        if (!estimated && recipe_.maps == MapsMethod::Espirit) {
            throw refusal("ESPIRiT needs a larger fully sampled centre of k-space than this Cartesian scan has",
                          "Use --maps joint, or give the maps as an array.");
        }
        usedMaps_.insert(estimated ? MapsMethod::Espirit : MapsMethod::Joint);
        CoilMaps maps = estimated ? std::move(*estimated) : jointMaps(backend, frames, shape_, observer);
        referPhase(backend, maps, job_.coils.reference);
        return maps;
    }

    void runSection(const Section& section, Observer& observer) {
        std::optional<CoilMaps> maps;
        job_.report.runStage("coils", [&](Findings& /*findings*/) { maps = mapsOf(section, observer); });
        const std::size_t solves = section.measurements.size() / framesAtOnce();
        for (std::size_t index = 0; index < solves; ++index) {
            PartObserver part(observer, index, solves);
            job_.report.runStage("method",
                                 [&](Findings& /*findings*/) { solve(section, index * framesAtOnce(), *maps, part); });
        }
    }

    void solve(const Section& section, std::size_t firstImage, const CoilMaps& maps, Observer& observer) {
        const double outputGain = gain() / supplied_.scale;
        const auto hook = [&](std::size_t iteration, double residual, const Buffer<Complex>& series) {
            const auto fetch = [&] {
                Buffer<Complex> images = job_.backend.allocate<Complex>(series.size());
                turnIntoImages(job_.backend, maps, series, images);
                return job_.finished(images, outputGain);
            };
            job_.observer.iterated({iteration, residual, shape_.matrix, std::cref(fetch)});
            observer.step("method", iteration, limit_);
            return job_.observer.takeFinishRequest();
        };
        Solution solution = solveSeries(
            job_.backend, section.measurements.subspan(firstImage, framesAtOnce()), shape_, maps,
            {recipe_.method, lambda_, levels_.scale, limit_, partOf(job_.fieldMapOf(section.slice), section), hook},
            observer);
        record(solution.log);
        const Array<Complex> series = job_.finished(solution.series, outputGain);
        const std::size_t voxels = volumeOf(shape_.matrix);
        for (std::size_t frame = 0; frame < framesAtOnce(); ++frame) {
            crop(std::span(series).subspan(frame * voxels, voxels), shape_.matrix,
                 partOf(job_.image(indexOf(section.slice, firstImage + frame)), section),
                 {space_.matrix[0], space_.matrix[1], section.z ? 1 : space_.matrix[2]});
        }
    }

    void record(const SolverLog& log) {
        if (summary_.solves++ == 0) {
            summary_.firstResiduals = log.residuals;
        }
        summary_.iterations = std::max(summary_.iterations, log.residuals.size());
        summary_.residual = std::max(summary_.residual, log.residuals.back());
        summary_.converged += log.stop == StopReason::Converged ? 1 : 0;
        if (log.stop == StopReason::Early) {
            limit_ = log.residuals.size(); // so that the other images look alike
            summary_.stoppedEarly = true;
        }
    }

    void conclude(Findings& findings) {
        Recipe& resolved = job_.report.recipe;
        resolved.iterations = limit_;
        if (!summary_.lambdas.empty() &&
            std::ranges::count(summary_.lambdas, lambda_) == std::ssize(summary_.lambdas)) {
            resolved.lambda = lambda_;
        }
        resolved.maps = usedMaps_.size() == 1 ? *usedMaps_.begin() : recipe_.maps;
        std::vector<std::string> names;
        std::ranges::transform(usedMaps_, std::back_inserter(names), nameOf<MapsMethod>);
        summary_.maps = !recipe_.mapsArray.empty() ? "supplied" : join(names, ", ");
        if (summary_.stoppedEarly) {
            findings.warn("stopped-early", text("The solver was stopped after ", counted(limit_, "iteration"), "."),
                          "Let it finish for a sharper image.");
        }
    }

    Job& job_;
    const Recipe& recipe_;
    const ImageGroups& groups_;
    const ImageSpace& space_;
    Extent matrix_; ///< of the volume that is solved for
    std::size_t limit_;
    Report::SolverSummary& summary_;
    SuppliedMaps supplied_;
    std::set<MapsMethod> usedMaps_;
    // Of the current slice.
    NufftShape shape_;
    DataLevels levels_;
    double lambda_ = 0;
};

} // namespace

void runIterative(Job& job) { IterativeJob(job).run(); }

} // namespace volute
