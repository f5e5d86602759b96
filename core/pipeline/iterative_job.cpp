#include "core/base/text.hpp"
#include "core/calibration/map_estimation.hpp"
#include "core/methods/method.hpp"
#include "core/pipeline/section_maps.hpp"
#include "core/pipeline/side_images.hpp"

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

class IterativeJob {
public:
    explicit IterativeJob(Job& job)
        : job_(job), recipe_(job.recipe), groups_(job.prepared.groups), space_(job.prepared.space),
          limit_(recipe_.iterations.value_or(recipe_.method->iterations)),
          summary_(job.report.solver.emplace(Report::SolverSummary{})) {}

    void run() {
        if (recipe_.method->couples && groups_.frames == 1) {
            throw refusal(
                "temporal-tv needs several frames, and the scan has one",
                {"Cut it into frames with [[readouts-per-frame]], or use [[method tv]].", {setting("method", "tv")}});
        }
        if (recipe_.hasFile("maps")) {
            supplied_ = readCoilMaps(recipe_.file("maps"), job_.scan.coils, job_.prepared, job_.pool, job_.report);
            supplied_.rows = job_.coils.mixed(std::move(supplied_.rows), job_.pool);
        }
        if (recipe_.method->takes("model")) {
            job_.report.runStage("method", [&](Findings& /*findings*/) { prepareSupports(); });
        }
        for (std::size_t slice = 0; slice < groups_.slices; ++slice) {
            PartObserver part(job_.observer, slice, groups_.slices);
            runSlice(slice, part);
        }
        job_.report.runStage("method", [&](Findings& findings) { conclude(findings); });
    }

private:
    void prepareSupports() {
        givenSupport_ =
            !recipe_.hasFile("support") ? Array<std::uint8_t>() : readSupport(recipe_.file("support"), job_.prepared);
        if (job_.cache != nullptr) {
            usedSupport_ = std::make_shared<Image>(Image{space_.matrix, groups_.slices, groups_.echoes, groups_.frames,
                                                         job_.prepared.geometry, Array<Complex>(job_.values.size())});
        }
    }

    void runSlice(std::size_t slice, Observer& observer) {
        problem_ = {};
        problem_ = measureSlice(job_, slice, observer);
        if (problem_.measurements.empty()) {
            return;
        }
        // Rounded, so that the figure shown is the one used.
        lambda_ = recipe_.lambda.value_or(parseReal(rounded(recipe_.method->lambda(problem_.levels))).value_or(0));
        summary_.lambdas.push_back(lambda_);
        const std::vector<Section> sections = sectionsOf(job_, problem_, slice);
        for (std::size_t index = 0; index < sections.size(); ++index) {
            PartObserver part(observer, index, sections.size());
            job_.recheck.run([&](Backend& backend) { runSection(backend, sections[index], part); });
        }
        job_.lastFinished = indexOf(slice, groups_.echoes * groups_.frames - 1);
    }

    [[nodiscard]] std::size_t indexOf(std::size_t slice, std::size_t image) const {
        return imageIndex(groups_, slice, image);
    }
    [[nodiscard]] std::size_t framesAtOnce() const { return framesPerSolve(job_); }
    /// From the solution to the image, apart from the samples' power of two.
    [[nodiscard]] double gain() const { return solutionGain(job_) / supplied_.scale; }

    /// A section's part of an array over one slice or volume.
    template <class T> [[nodiscard]] std::span<T> partOf(std::span<T> whole, const Section& section) const {
        const std::size_t size = whole.size() / space_.matrix[2];
        return section.z ? whole.subspan(*section.z * size, size) : whole;
    }

    void runSection(Backend& backend, const Section& section, Observer& observer) {
        const std::size_t mostSamples = std::ranges::max_element(section.measurements, {}, [](const Measurement& own) {
                                            return own.points.size();
                                        })->points.size();
        problem_.shape.lanes = Nufft::lanesFor(backend, mostSamples,
                                               {problem_.shape.matrix, problem_.shape.coils, problem_.shape.tolerance});
        const auto makeMaps = [&] {
            auto made = std::make_shared<StageCache::Maps>(
                sectionMaps(job_, backend, section, problem_.shape, supplied_, observer));
            made->values = watchMaps(backend, made->maps, problem_.shape.matrix);
            made->matrix = problem_.shape.matrix;
            return made;
        };
        std::shared_ptr<StageCache::Maps> maps;
        Job::forImage(indexOf(section.slice, 0), [&] {
            job_.report.runStage("coils", [&](Findings& /*findings*/) {
                maps = keptOr(problem_.cached(job_, &StageCache::maps), section.key(), makeMaps);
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
        const double outputScale = std::ldexp(gain(), job_.prepared.samples.exponent);
        const std::size_t image = indexOf(section.slice, firstImage);
        const Extent shown{space_.matrix[0], space_.matrix[1], section.z ? 1 : space_.matrix[2]};
        const auto hook = [&](const SolverLog& log, Input series) {
            const auto fetch = [&] {
                Buffer<Complex> images = backend.allocate<Complex>(series.size());
                maps.turnIntoImages(backend, series, images);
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
        Solved solved = [&] {
            Encoding encoding(backend, section.measurements.subspan(firstImage, framesAtOnce()), problem_.shape, maps,
                              partOf(job_.fieldMapOf(section.slice), section), recipe_.method->operatorUses, observer);
            return recipe_.method->solve({encoding, encoding.backProject(), problem_.levels, lambda_, limit_, hook,
                                          job_.observer, networkFor(section, outputScale)});
        }();
        recordNetwork(solved, section, image);
        Solution& solution = solved.solution;
        maps.turnIntoImages(backend, solution.series, solution.series);
        std::ranges::for_each(solution.log.largest, [&](double& largest) { largest *= outputScale; });
        record(solution.log);
        job_.report.noteValues("method", finish(backend, solution.series, shown, [&](std::size_t frame) {
                                   return partOf(job_.image(indexOf(section.slice, firstImage + frame)), section);
                               }));
    }

    NetworkSettings networkFor(const Section& section, double unit) {
        NetworkSettings learned{job_.memory.model(), std::nullopt, unit};
        const std::size_t voxels = volumeOf(space_.matrix);
        if (!givenSupport_.empty()) {
            learned.support = partOf(std::span(givenSupport_).subspan(section.slice * voxels, voxels), section);
        } else if (recipe_.support == SupportChoice::None) {
            learned.support.emplace();
        }
        return learned;
    }

    void recordNetwork(Solved& trace, const Section& section, std::size_t image) {
        if (trace.support.empty()) {
            return;
        }
        const std::size_t voxels = volumeOf(space_.matrix);
        const double share =
            static_cast<double>(std::ranges::count(trace.support, 1)) / static_cast<double>(trace.support.size());
        summary_.supportShare += (share - summary_.supportShare) / static_cast<double>(summary_.solves + 1);
        if (summary_.solves == 0) {
            summary_.layers = std::move(trace.layers);
        }
        if (usedSupport_) {
            crop(Array<Complex>(trace.support.begin(), trace.support.end()), problem_.shape.matrix,
                 partOf(std::span(usedSupport_->values).subspan(image * voxels, voxels), section),
                 {space_.matrix[0], space_.matrix[1], section.z ? 1 : space_.matrix[2]});
        }
    }

    /// Brings solved frames to the scan's scale, and crops each into its place.
    ValueScan finish(Backend& backend, const Buffer<Complex>& solved, const Extent& shown,
                     const std::function<std::span<Complex>(std::size_t)>& placeOf) const {
        Array<Complex> series(solved.size());
        const ValueScan found = job_.finish(backend, solved, problem_.shape.matrix, gain(), series);
        const std::size_t voxels = volumeOf(problem_.shape.matrix);
        for (std::size_t frame = 0; frame < framesAtOnce(); ++frame) {
            crop(std::span(series).subspan(frame * voxels, voxels), problem_.shape.matrix, placeOf(frame), shown);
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
        summary_.maps = recipe_.hasFile("maps") ? "supplied" : join(names, ", ");
        summary_.support = usedSupport_;
        if (recipe_.method->advise != nullptr) {
            recipe_.method->advise(limit_, !recipe_.hasFile("model"), findings);
        }
        if (summary_.stoppedEarly) {
            findings.warn("stopped-early", text("The solver was stopped after {}.", counted(limit_, "iteration")),
                          "Let it finish for a sharper image.");
        }
    }

    Job& job_;
    const Recipe& recipe_;
    const ImageGroups& groups_;
    const ImageSpace& space_;
    std::size_t limit_;
    Report::SolverSummary& summary_;
    SuppliedMaps supplied_;
    std::set<MapsMethod> usedMaps_;
    Array<std::uint8_t> givenSupport_;
    std::shared_ptr<Image> usedSupport_;
    // Of the current slice.
    SliceProblem problem_;
    double lambda_ = 0;
};

} // namespace

void runIterative(Job& job) { IterativeJob(job).run(); }

} // namespace volute
