#include "core/base/text.hpp"
#include "core/compute/cpu/vector_kernels.hpp"
#include "core/pipeline/job.hpp"
#include "core/pipeline/side_images.hpp"
#include "core/recon/coil_maps.hpp"
#include "core/recon/learned.hpp"
#include "core/recon/stack.hpp"

#include <set>

namespace volute {
namespace {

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

    [[nodiscard]] StageCache::Section key() const { return {slice, z.value_or(0)}; }
};

/// What the cache holds under this key; or else what `make` gives, which it then holds. A null cache holds nothing.
template <class Key, class Value, class Make>
Value keptOr(std::map<Key, Value>* cache, const Key& key, const Make& make) {
    if (cache == nullptr) {
        return make();
    }
    const auto known = cache->find(key);
    return known != cache->end() ? known->second : cache->emplace(key, make()).first->second;
}

class IterativeJob {
public:
    explicit IterativeJob(Job& job)
        : job_(job), recipe_(job.recipe), groups_(job.prepared.groups), space_(job.prepared.space),
          matrix_(solvedMatrix(job.prepared, recipe_)),
          limit_(recipe_.iterations.value_or(defaultIterations(recipe_.method))),
          summary_(job.report.solver.emplace(Report::SolverSummary{})) {}

    void run() {
        if (recipe_.method == Method::TemporalTv && groups_.frames == 1) {
            throw refusal("temporal-tv needs several frames, and the scan has one",
                          "Cut it into frames with --readouts-per-frame, or use --method tv.");
        }
        if (!recipe_.mapsArray.empty()) {
            supplied_ = readCoilMaps(recipe_.mapsArray, job_.scan.coils, job_.prepared, job_.pool, job_.report);
            supplied_.rows = job_.coils.mixed(std::move(supplied_.rows), job_.pool);
        }
        if (recipe_.method == Method::Learned) {
            job_.report.runStage("method", [&](Findings& /*findings*/) { prepareSupports(); });
        }
        for (std::size_t slice = 0; slice < groups_.slices; ++slice) {
            PartObserver part(job_.observer, slice, groups_.slices);
            runSlice(slice, part);
        }
        job_.report.runStage("method", [&](Findings& findings) { conclude(findings); });
    }

private:
    /// Null if nothing is kept. A fault may have spoilt what was, so a second run starts afresh.
    template <class Part> [[nodiscard]] Part* cached(Part StageCache::* part) const {
        if (job_.cache == nullptr || !keepsWork_) {
            return nullptr;
        }
        if (job_.recheck.isRepeating()) {
            job_.cache->encodings.clear();
            job_.cache->maps.clear();
            return nullptr;
        }
        return &(job_.cache->*part);
    }

    void prepareSupports() {
        givenSupport_ =
            recipe_.supportArray.empty() ? Array<std::uint8_t>() : readSupport(recipe_.supportArray, job_.prepared);
        if (job_.cache != nullptr) {
            usedSupport_ = std::make_shared<Image>(Image{space_.matrix, groups_.slices, groups_.echoes, groups_.frames,
                                                         job_.prepared.geometry, Array<Complex>(job_.values.size())});
        }
    }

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

    Measurement measure(Backend& backend, std::size_t index, Observer& observer) {
        Measurement measurement{.coils = job_.coils.coils};
        Array<std::size_t> indices;
        if (!recipe_.hasOwnWeights()) {
            std::tie(indices, measurement.points) =
                usedSamples(job_.scan, job_.prepared, job_.prepared.readoutsOf[index]);
        } else if (auto weighted = job_.weigh(backend, index, observer)) {
            indices = std::move(weighted->indices);
            measurement.points = std::move(weighted->points);
            measurement.weights = backend.download(weighted->weights);
            // From the encoded matrix's cells to the solved one's.
            std::ranges::for_each(measurement.weights,
                                  [factor = static_cast<float>(1 / (pixelRatio() * gain() * gain()))](float& weight) {
                                      weight *= factor;
                                  });
        }
        if (!indices.empty()) {
            measurement.seconds = job_.secondsOf(indices);
            measurement.rows = job_.rowsOf(std::move(indices));
        }
        return measurement;
    }

    /// From [image] to [z][image], if every image is a full stack.
    bool splitStacks(std::vector<Measurement>& measurements) {
        const bool stacks = dimensionsOf(matrix_) == 3 && job_.memory.allowsSlices() &&
                            std::ranges::all_of(measurements, [&](const Measurement& own) {
                                return own.points.empty() || isFullStack(own, matrix_);
                            });
        job_.memory.learnStack(stacks);
        job_.followMemoryPlan();
        if (!stacks) {
            return false;
        }
        std::vector<Measurement> split(measurements.size() * matrix_[2]);
        for (std::size_t image = 0; image < measurements.size(); ++image) {
            job_.observer.throwIfStopped();
            const Measurement stack = std::move(measurements[image]);
            std::vector<Measurement> slices =
                stack.points.empty() ? std::vector<Measurement>() : splitIntoSlices(stack, matrix_, job_.pool);
            for (std::size_t z = 0; z < slices.size(); ++z) {
                split[z * measurements.size() + image] = std::move(slices[z]);
            }
        }
        measurements = std::move(split);
        return true;
    }

    void precondition(std::vector<Measurement>& measurements, std::size_t slice, Observer& observer) {
        const std::size_t images = groups_.echoes * groups_.frames;
        for (std::size_t index = 0; index < measurements.size() && !recipe_.hasOwnWeights(); ++index) {
            Measurement& own = measurements[index];
            if (index >= images || own.points.empty()) {
                own.weights = measurements[index % images].weights;
                continue;
            }
            runFor(indexOf(slice, index), "density", [&](Backend& backend) {
                own.weights = keptOr(cached(&StageCache::weights), indexOf(slice, index), [&] {
                    return preconditioningWeights(backend, own.points, shape_.matrix, observer);
                });
                job_.report.noteValues("density", cpu::scanValues(own.weights, 0));
            });
        }
    }

    void runFor(std::size_t image, const char* stage, const std::function<void(Backend&)>& work) {
        job_.recheck.run([&](Backend& backend) {
            Job::forImage(image, [&] { job_.report.runStage(stage, [&](Findings& /*findings*/) { work(backend); }); });
        });
    }

    void runSlice(std::size_t slice, Observer& observer) {
        const std::size_t images = groups_.echoes * groups_.frames;
        std::vector<Measurement> measurements(images);
        for (std::size_t image = 0; image < images; ++image) {
            observer.step("density", 0, 1);
            const std::size_t index = indexOf(slice, image);
            job_.recheck.run([&](Backend& backend) {
                Job::forImage(index, [&] { measurements[image] = measure(backend, index, observer); });
            });
            if (measurements[image].points.empty()) {
                job_.emptyImages.push_back(index);
            }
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
        });
        shape_ = {{matrix_[0], matrix_[1], stack ? 1 : matrix_[2]}, job_.coils.coils, recipe_.tolerance};
        keepsWork_ = job_.memory.hasRoomToKeep(groups_.count() / framesAtOnce() * (stack ? space_.matrix[2] : 1));
        precondition(measurements, slice, observer);
        job_.report.runStage("density", [&](Findings& /*findings*/) {
            levels_ =
                keptOr(cached(&StageCache::levels), slice, [&] { return measureLevels(measurements, shape_.matrix); });
            // Rounded, so that the figure shown is the one used.
            lambda_ = recipe_.lambda.value_or(parseReal(rounded(defaultLambda(recipe_.method, levels_))).value_or(0));
            summary_.lambdas.push_back(lambda_);
        });
        const std::size_t sections = stack ? space_.matrix[2] : 1;
        for (std::size_t z = 0; z < sections; ++z) {
            PartObserver part(observer, z, sections);
            const std::size_t solved = stack ? z + matrix_[2] / 2 - sections / 2 : 0;
            const Section section{slice, stack ? std::optional(z) : std::nullopt,
                                  std::span(measurements).subspan(solved * images, images)};
            job_.recheck.run([&](Backend& backend) { runSection(backend, section, part); });
        }
        job_.lastFinished = indexOf(slice, images - 1);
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

    StageCache::Maps mapsOf(Backend& backend, const Section& section, Observer& observer) {
        if (supplied_.rows) {
            const std::size_t first =
                section.slice * volumeOf(matrix_) + section.z.value_or(0) * volumeOf(shape_.matrix);
            const auto rows = [&](std::span<const std::size_t> voxels, std::size_t firstCoil, std::size_t lanes,
                                  Complex* out) {
                Array<std::size_t> inFile(voxels.size());
                std::ranges::transform(voxels, inFile.begin(), [first](std::size_t voxel) { return first + voxel; });
                supplied_.rows(inFile, firstCoil, lanes, out);
            };
            return {uploadMaps(backend, rows, shape_)};
        }
        if (shape_.coils == 1) {
            return {uploadMaps(backend, heldRows(Array<Complex>(volumeOf(shape_.matrix), 1), 1), shape_)};
        }
        const std::size_t held = job_.memory.residence().mapBlocks;
        // All echoes take the first one's maps, so that differences in phase between them are kept.
        const auto first =
            std::ranges::find_if(section.measurements, [](const Measurement& own) { return !own.points.empty(); });
        const auto frames = section.measurements.subspan(
            static_cast<std::size_t>(first - section.measurements.begin()) / groups_.frames * groups_.frames,
            groups_.frames);
        std::optional<CoilMaps> estimated =
            recipe_.maps == MapsMethod::Joint ? std::nullopt : espiritMaps(backend, frames, shape_, observer, held);
        if (!estimated && recipe_.maps == MapsMethod::Espirit) {
            throw refusal("ESPIRiT needs a larger fully sampled centre of k-space than this Cartesian scan has",
                          "Use --maps joint, or give the maps as an array.");
        }
        const MapsMethod method = estimated ? MapsMethod::Espirit : MapsMethod::Joint;
        CoilMaps maps = estimated ? std::move(*estimated) : jointMaps(backend, frames, shape_, observer, held);
        referPhase(backend, maps, shape_, job_.coils.reference);
        return {std::move(maps), method};
    }

    void runSection(Backend& backend, const Section& section, Observer& observer) {
        const std::size_t mostSamples = std::ranges::max_element(section.measurements, {}, [](const Measurement& own) {
                                            return own.points.size();
                                        })->points.size();
        shape_.lanes = Nufft::lanesFor(backend, mostSamples, {shape_.matrix, shape_.coils, shape_.tolerance});
        const auto makeMaps = [&] {
            auto made = std::make_shared<StageCache::Maps>(mapsOf(backend, section, observer));
            made->values = watchMaps(backend, made->maps, shape_.matrix);
            made->matrix = shape_.matrix;
            return made;
        };
        std::shared_ptr<StageCache::Maps> maps;
        Job::forImage(indexOf(section.slice, 0), [&] {
            job_.report.runStage("coils", [&](Findings& /*findings*/) {
                maps = keptOr(cached(&StageCache::maps), section.key(), makeMaps);
            });
        });
        job_.report.noteValues("coils", maps->values);
        if (const std::optional<MapsMethod> method = maps->method) {
            usedMaps_.insert(*method);
        }
        const std::size_t solves = section.measurements.size() / framesAtOnce();
        for (std::size_t index = 0; index < solves; ++index) {
            PartObserver part(observer, index, solves);
            const std::size_t first = index * framesAtOnce();
            Job::forImage(indexOf(section.slice, first), [&] {
                job_.report.runStage("method",
                                     [&](Findings& /*findings*/) { solve(backend, section, first, maps->maps, part); });
            });
        }
    }

    void solve(Backend& backend, const Section& section, std::size_t firstImage, CoilMaps& maps, Observer& observer) {
        const double outputScale = std::ldexp(gain() / supplied_.scale, job_.prepared.samples.exponent);
        const std::size_t image = indexOf(section.slice, firstImage);
        const Extent shown{space_.matrix[0], space_.matrix[1], section.z ? 1 : space_.matrix[2]};
        const auto hook = [&](const SolverLog& log, const Buffer<Complex>& series) {
            const auto fetch = [&] {
                Buffer<Complex> images = backend.allocate<Complex>(series.size());
                turnIntoImages(backend, maps, series, images);
                Array<Complex> values(volumeOf(shown) * framesAtOnce());
                finish(backend, images, shown, [&](std::size_t frame) {
                    return std::span(values).subspan(frame * volumeOf(shown), volumeOf(shown));
                });
                return values;
            };
            const std::size_t iteration = log.residuals.size();
            if (job_.recheck.wantsIterate(image, iteration)) {
                job_.recheck.keepIterate({.matrix = shown, .frames = framesAtOnce(), .values = fetch()});
            }
            job_.observer.iterated(
                {iteration, log.residuals.back(), log.largest.back() * outputScale, shown, image, std::cref(fetch)});
            observer.step("method", iteration, limit_);
            return job_.observer.takeFinishRequest();
        };
        auto* const encodings = cached(&StageCache::encodings);
        const auto makeEncoding = [&] {
            return std::make_shared<Encoding>(backend, section.measurements.subspan(firstImage, framesAtOnce()), shape_,
                                              maps, partOf(job_.fieldMapOf(section.slice), section),
                                              operatorUses(recipe_.method),
                                              encodings != nullptr ? job_.cache->observer : observer);
        };
        std::shared_ptr<Encoding> encoding = keptOr(encodings, std::pair(section.key(), firstImage), makeEncoding);
        const IterativeSettings settings{recipe_.method, lambda_, levels_.scale, limit_, hook};
        Solution solution =
            recipe_.method == Method::Learned
                ? solveByNetwork(backend, leastSquaresOf(*encoding), settings, section, image, outputScale)
                : solveClassical(backend, leastSquaresOf(*encoding), {shape_.matrix, framesAtOnce()}, settings);
        encoding.reset();
        turnIntoImages(backend, maps, solution.series, solution.series);
        std::ranges::for_each(solution.log.largest, [&](double& largest) { largest *= outputScale; });
        record(solution.log);
        job_.report.noteValues("method", finish(backend, solution.series, shown, [&](std::size_t frame) {
                                   return partOf(job_.image(indexOf(section.slice, firstImage + frame)), section);
                               }));
    }

    Solution solveByNetwork(Backend& backend, const LeastSquares& data, const IterativeSettings& settings,
                            const Section& section, std::size_t image, double unit) {
        LearnedSettings learned{*job_.memory.model(), std::nullopt, levels_, unit, job_.observer};
        const std::size_t voxels = volumeOf(space_.matrix);
        if (!givenSupport_.empty()) {
            learned.support = partOf(std::span(givenSupport_).subspan(section.slice * voxels, voxels), section);
        } else if (recipe_.support == SupportChoice::None) {
            learned.support.emplace();
        }
        LearnedTrace trace;
        Solution solution = solveLearned(backend, data, shape_.matrix, settings, learned, trace);
        const double share =
            static_cast<double>(std::ranges::count(trace.support, 1)) / static_cast<double>(trace.support.size());
        summary_.supportShare += (share - summary_.supportShare) / static_cast<double>(summary_.solves + 1);
        if (summary_.solves == 0) {
            summary_.layers = std::move(trace.layers);
        }
        if (usedSupport_) {
            crop(Array<Complex>(trace.support.begin(), trace.support.end()), shape_.matrix,
                 partOf(std::span(usedSupport_->values).subspan(image * voxels, voxels), section),
                 {space_.matrix[0], space_.matrix[1], section.z ? 1 : space_.matrix[2]});
        }
        return solution;
    }

    /// Brings solved frames to the scan's scale, and crops each into its place.
    ValueScan finish(Backend& backend, const Buffer<Complex>& solved, const Extent& shown,
                     const std::function<std::span<Complex>(std::size_t)>& placeOf) const {
        Array<Complex> series(solved.size());
        const ValueScan found = job_.finish(backend, solved, shape_.matrix, gain() / supplied_.scale, series);
        const std::size_t voxels = volumeOf(shape_.matrix);
        for (std::size_t frame = 0; frame < framesAtOnce(); ++frame) {
            crop(std::span(series).subspan(frame * voxels, voxels), shape_.matrix, placeOf(frame), shown);
        }
        return found;
    }

    void record(const SolverLog& log) {
        if (summary_.solves++ == 0) {
            summary_.firstResiduals = log.residuals;
            summary_.firstLargest = log.largest;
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
        summary_.support = usedSupport_;
        if (recipe_.method == Method::Learned) {
            findings.note("learned-prior",
                          "Where the samples leave it open, the image is what the network expects from its training.",
                          "Check a doubtful detail with --method wavelet.");
        }
        if (recipe_.method == Method::Learned && recipe_.model.empty() && limit_ > shippedModelIterations) {
            findings.warn("learned-too-long",
                          text("The shipped model was trained for up to ", shippedModelIterations,
                               " iterations, and may invent detail in ", limit_, "."),
                          text("Use --iterations ", defaultIterations(Method::Learned), "."));
        }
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
    Array<std::uint8_t> givenSupport_;
    std::shared_ptr<Image> usedSupport_;
    // Of the current slice.
    bool keepsWork_ = false;
    NufftShape shape_;
    DataLevels levels_;
    double lambda_ = 0;
};

} // namespace

void runIterative(Job& job) { IterativeJob(job).run(); }

} // namespace volute
