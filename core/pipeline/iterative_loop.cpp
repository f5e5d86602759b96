#include "core/base/observer.hpp"
#include "core/pipeline/image_loops.hpp"
#include "core/pipeline/side_by_side.hpp"
#include "core/pipeline/stages/preparation.hpp"
#include "core/pipeline/stages/solve_extras.hpp"
#include "core/pipeline/stages/solve_model.hpp"
#include "core/pipeline/summaries.hpp"

#include <atomic>
#include <set>
#include <utility>

namespace volute {
namespace {

class IterativeLoop {
public:
    IterativeLoop(const CalibratedScan& scan, const Recipe& recipe, const SolveExtras& extras, MemoryPlanner& memory,
                  Backend& backend, Runner& runner)
        : scan_(scan), prepared_(scan.prepared), recipe_(recipe), method_(*recipe.method), extras_(extras),
          model_(extras.model), memory_(memory), backend_(backend), runner_(runner),
          order_(prepared_.binning.axes, recipe, prepared_.course),
          limit_(recipe.iterations.value_or(method_.defaultIterations(model_))) {}

    Images run() && {
        publish();
        runner_.run(Stage::Coils, [&](Notes& notes) { judgeOrder(order_, recipe_, notes); });
        readSideInputs();
        const std::size_t width = widthFor(Parts::Slices);
        if (width > 1) {
            images_.image = prepared_.blankImage();
        }
        SideBySide({runner_, backend_, runner_.observer()}, width)
            .run(prepared_.binning.slices(),
                 [this](std::size_t slice, const Workplace& place) { runSlice(slice, place); });
        conclude();
        return std::move(images_);
    }

private:
    /// From the solution to the image, apart from the samples' power of two.
    [[nodiscard]] double gain() const { return solutionGain(prepared_, recipe_) / supplied_.scale; }
    /// A section's part of an array over one slice or volume.
    template <class T> [[nodiscard]] std::span<T> partOf(std::span<T> whole, const Section& section) const {
        const std::size_t size = whole.size() / prepared_.space.matrix[2];
        return section.z ? whole.subspan(*section.z * size, size) : whole;
    }
    [[nodiscard]] const CoilPlan& coilsOf(const Section& section) const {
        return section.coils != nullptr ? *section.coils : scan_.coils;
    }
    [[nodiscard]] Extent shownOf(const Section& section) const {
        return {prepared_.space.matrix[0], prepared_.space.matrix[1], section.z ? 1 : prepared_.space.matrix[2]};
    }
    /// A witness sees the solves in their order.
    [[nodiscard]] std::size_t widthFor(Parts parts) const { return extras_.witness ? 1 : memory_.widthFor(parts); }
    void publish() {
        runner_.record([summary = summary_](Report& report) { report.solver = summary; });
    }

    void readSideInputs() {
        if (recipe_.hasFile("maps")) {
            supplied_ = runner_.run(Stage::Coils, [&](Notes& notes) {
                return readCoilMaps(recipe_.file("maps"), prepared_, scan_.pool, notes);
            });
        } else if (extras_.borrowedMaps) {
            supplied_ = mapsInImage(extras_.borrowedMaps, prepared_);
        }
        if (supplied_.rows) {
            supplied_.rows = scan_.coils.mixed(std::move(supplied_.rows), scan_.pool);
        }
        if (extras_.wantsMaps) {
            images_.maps = blankMaps(prepared_);
        }
        if (extras_.noiseDeviation) {
            images_.noise = images_.noiseInCoils = prepared_.blankImage();
        }
        if (prepared_.course.basis && recipe_.fit.kind != FitKind::None) {
            images_.coefficients.resize(prepared_.binning.bins.size() / order_.perSolve * order_.rank *
                                        volumeOf(prepared_.space.matrix));
        }
        if (model_ == nullptr) {
            return;
        }
        runner_.run(Stage::Method, [&](Notes& notes) {
            support_ = recipe_.hasFile("support") ? readSupport(recipe_.file("support"), prepared_, notes) : support_;
        });
        if (extras_.wantsUnconfirmed) {
            images_.unconfirmed.emplace(prepared_.blankImage()).quantity = "unconfirmed change";
            images_.unconfirmed->part = ImagePart::Real;
        }
        if (runner_.keepsResults()) {
            images_.support.emplace(prepared_.blankImage()).quantity = "mask";
        }
    }

    void runSlice(std::size_t slice, const Workplace& place) {
        Runner& runner = place.runner;
        const auto measure = [&] {
            return std::make_shared<SliceProblem>(
                measureSlice(scan_, recipe_, order_, slice, memory_, place.backend, runner, place.observer));
        };
        const std::shared_ptr<const SliceProblem> problem =
            runner.cached({Outdates::Maps, "problem", {slice}}, measure, memory_.hasRoomToKeep());
        // Not before, since measuring a stack takes more memory than solving it.
        if (images_.image.values.empty()) {
            images_.image = prepared_.blankImage();
        }
        std::vector<std::size_t> empty;
        for (std::size_t image = 0; image < order_.perSlice; ++image) {
            empty.insert(empty.end(), problem->measurements[image].points.empty() ? 1 : 0,
                         order_.indexOf(slice, image));
        }
        runner.inOrder([this, empty, densities = problem->densities] {
            std::ranges::copy(densities, std::back_inserter(images_.densities));
            std::ranges::copy(empty, std::back_inserter(images_.empty));
        });
        if (empty.size() == order_.perSlice) {
            return;
        }
        memory_.learnStack(problem->isStack, prepared_.samples);
        runner.inOrder([this, scale = problem->scale] {
            noiseResidual_ = std::max(noiseResidual_, scale.scale > 0.2 * largestScale_ ? scale.noiseResidual : 0);
            largestScale_ = std::max(largestScale_, scale.scale);
            summary_.lambdas.push_back(lambdaFor(scale));
            publish();
        });
        const std::size_t sections = problem->isStack ? prepared_.space.matrix[2] : 1;
        SideBySide side(place, problem->isStack ? widthFor(Parts::Sections) : 1);
        // The sections of a stack have the same points and weights.
        std::vector<SharedPlans> plans(problem->isStack && memory_.residence().plans ? side.width() : 0);
        side.run(sections, [&](std::size_t z, const Workplace& own) {
            runSection(problem, sectionOf(*problem, slice, order_.perSlice, z, sections), own,
                       plans.empty() ? nullptr : &plans[own.index]);
        });
        runner.inOrder(
            [this, slice] { runner_.noteFinished(images_.image, order_.indexOf(slice, order_.perSlice - 1)); });
    }

    /// A map must be true before it is smooth. Rounded, so that the figure shown is the one used.
    [[nodiscard]] double lambdaFor(const DataScale& scale) const {
        const double share = recipe_.fit.kind != FitKind::None ? 0.35 : 1;
        return recipe_.lambda.value_or(parseReal(rounded(share * method_.lambda(scale))).value_or(0));
    }

    SectionMaps mapsOf(const Section& section, const NufftShape& shape, Backend& backend, Observer& observer) const {
        if (supplied_.rows) {
            // They cover the matrix that is solved for, whose middle partitions are a stack's sections.
            const Extent whole = solvedMatrix(prepared_, recipe_);
            const std::size_t z = section.z ? *section.z + whole[2] / 2 - prepared_.space.matrix[2] / 2 : 0;
            const SuppliedMaps own{section.coils != nullptr ? section.coils->mixed(supplied_.rows, scan_.pool)
                                                            : supplied_.rows};
            return suppliedMaps(own, section.slice * volumeOf(whole) + z * volumeOf(shape.matrix), shape, backend);
        }
        return estimateMaps(section, order_, prepared_, shape, recipe_.maps, coilsOf(section),
                            memory_.residence().mapBlocks, backend, observer);
    }

    /// What a solve leaves for the summary.
    struct Outcome {
        Solved solved;
        double energy = 0;
        std::optional<Basis> basis;
    };
    struct SectionOutcome {
        std::optional<MapsMethod> maps;
        std::vector<Outcome> solves;
    };

    void runSection(const std::shared_ptr<const SliceProblem>& problem, const Section& section, const Workplace& place,
                    SharedPlans* plans) {
        const auto attempt = [&](Backend& device) {
            // A fault may spoil the plans, and another try may be on another backend.
            SharedPlans own = plans != nullptr && &device == &place.backend ? std::exchange(*plans, {}) : SharedPlans();
            SectionOutcome outcome = solveSection(problem, section, {place.runner, device, place.observer},
                                                  plans != nullptr ? &own : nullptr);
            if (plans != nullptr && &device == &place.backend) {
                *plans = std::move(own);
            }
            return outcome;
        };
        const auto outcome = std::make_shared<SectionOutcome>(place.runner.retried(place.backend, attempt));
        place.runner.inOrder([this, outcome] {
            if (const std::optional<MapsMethod> method = outcome->maps) {
                usedMaps_.insert(*method);
            }
            for (auto& [solved, energy, basis] : outcome->solves) {
                addSolve(summary_, solved, energy);
                if (basis) {
                    summary_.rank = std::max(summary_.rank, basis->vectors.columns);
                    summary_.lostEnergy += basis->lost * energy;
                }
            }
            publish();
        });
    }

    SectionOutcome solveSection(const std::shared_ptr<const SliceProblem>& problem, const Section& section,
                                const Workplace& place, SharedPlans* plans) {
        NufftShape shape{problem->matrix, coilsOf(section).coils, solveTolerance(recipe_)};
        const auto samplesOf = [](const Measurement& image) { return image.points.size(); };
        shape.lanes = Nufft::lanesFor(place.backend,
                                      samplesOf(*std::ranges::max_element(section.measurements, {}, samplesOf)), shape);
        const auto calibrate = [&](Notes& notes) {
            auto made = std::make_shared<SectionMaps>(mapsOf(section, shape, place.backend, place.observer));
            notes.values = watchMaps(place.backend, made->maps, shape.matrix);
            return made;
        };
        const std::size_t z = section.z.value_or(0);
        const auto maps = place.runner.cached(
            mapsKey(section.slice, z),
            [&] { return place.runner.run(Stage::Coils, calibrate, order_.indexOf(section.slice, 0)); },
            memory_.hasRoomToKeep());
        if (images_.maps) {
            storeMaps(maps->sensitivities(place.backend), shape.matrix, supplied_.scale, section, scan_, *images_.maps);
        }
        std::vector<Outcome> solves;
        while (solves.size() < order_.perSlice / order_.perSolve) {
            solves.push_back({{{place.backend.allocate<Complex>(0)}}});
        }
        // Another try must pass through the job's own runner, which keeps the last good iterate.
        const std::size_t width = place.runner.isRetrying() ? 1 : widthFor(Parts::Solves);
        SideBySide(place, width).run(solves.size(), [&](std::size_t index, const Workplace& own) {
            const std::size_t first = index * order_.perSolve;
            const std::size_t image = order_.indexOf(section.slice, first);
            const auto plan = [&] {
                auto model = std::make_shared<SolveModel>(
                    SolveModel{problem, section.owner, maps, section.measurements.subspan(first, order_.perSolve),
                               shape, partOf(scan_.fieldMapOf(image), section)});
                if (const std::optional<Basis>& given = prepared_.course.basis; recipe_.hasBasis()) {
                    model->basis =
                        given ? *given
                              : learnBasis(*model, order_, prepared_.course, recipe_, own.backend, own.observer);
                }
                model->encoding = model->encodingOf(model->measurements, method_.operatorUses, own.backend,
                                                    runner_.observer(), plans);
                model->data = std::make_shared<BackProjection>(model->encoding->backProject());
                return model;
            };
            const auto method = [&](Notes& notes) {
                const auto model =
                    own.runner.cached({Outdates::Operator, "encoding", {image, z}}, plan, memory_.hasRoomToKeep());
                Solved solved = solve(*model, section, first, notes, own);
                measureNoise(*model, section, first,
                             std::exchange(solved.solution.series, own.backend.allocate<Complex>(0)));
                solved.unconfirmed = Array<Complex>();
                solves[index] = {std::move(solved), model->data->energy, model->basis};
            };
            own.runner.run(Stage::Method, method, image);
        });
        shareFactor(section, mapped<std::vector<std::array<double, 2>>>(
                                 solves, [](const Outcome& own) { return own.solved.solution.fitted; }));
        return {maps->method, std::move(solves)};
    }

    /// Replaces the factors that fit each image to its data by the one that fits all, so that their ratios stay true.
    void shareFactor(const Section& section, const std::vector<std::array<double, 2>>& fitted) {
        std::array<double, 2> all{};
        std::ranges::for_each(fitted, [&](const auto& own) { all = {all[0] + own[0], all[1] + own[1]}; });
        for (std::size_t image = 0; image < order_.perSlice && fitted.size() > 1; ++image) {
            if (const auto [withData, modelled] = fitted[image / order_.perSolve]; withData > 0 && modelled > 0) {
                std::ranges::for_each(partOf(images_.image.volume(order_.indexOf(section.slice, image)), section),
                                      [factor = static_cast<float>(all[0] / all[1] * modelled / withData)](
                                          Complex& value) { value *= factor; });
            }
        }
    }

    [[nodiscard]] Task taskOf(const SolveModel& model, std::span<const Measurement> measured, ScanOperator& encoding,
                              const BackProjection& data, const Section& section, IterationHook hook) const {
        return {encoding,
                data,
                model.problem->scale,
                lambdaFor(model.problem->scale),
                limit_,
                std::move(hook),
                runner_.observer(),
                networkOf(model, measured.front(), encoding.backend(), section),
                model.basis ? Priors{order_.priors.weights} : order_.priors};
    }

    Solved solve(const SolveModel& model, const Section& section, std::size_t first, Notes& notes,
                 const Workplace& place) {
        Backend& backend = model.encoding->backend();
        Runner& runner = place.runner;
        const CoilMaps& maps = model.maps->maps;
        const Extent& matrix = model.problem->matrix;
        const double unit = std::ldexp(gain(), prepared_.samples.exponent);
        const std::size_t image = order_.indexOf(section.slice, first);
        const Extent shown = shownOf(section);
        const auto cropEach = [&](std::span<const Complex> series, const auto& placeOf) {
            for (std::size_t frame = 0; frame < series.size() / volumeOf(matrix); ++frame) {
                crop(series.subspan(frame * volumeOf(matrix), volumeOf(matrix)), matrix, placeOf(frame), shown);
            }
        };
        const auto hook = [&, limitAtStart = limit_.load()](const SolverLog& log, Input series) {
            const auto fetch = [&] {
                Buffer<Complex> solved = backend.allocate<Complex>(series.size());
                maps.turnIntoImages(backend, series, solved);
                Array<Complex> unknowns(solved.size());
                scan_.rescale(backend, solved, matrix, gain(), unknowns);
                Image iterate{
                    shown, {{AxisKind::Frame, order_.perSolve}}, {}, Array<Complex>(volumeOf(shown) * order_.perSolve)};
                cropEach(model.imagesOf(std::move(unknowns), prepared_.course),
                         [&](std::size_t frame) { return iterate.volume(frame); });
                return iterate;
            };
            const std::size_t iteration = log.residuals.size();
            if (runner.wantsIterate(image, iteration)) {
                runner.keepIterate(fetch());
            }
            runner.observer().iterated({iteration, log.residuals.back(), log.largest.back() * unit, shown, image,
                                        [&] { return fetch().values; }});
            place.observer.step("method", iteration, limit_);
            // The other images are to look alike, also those that are under way.
            const bool isKept = runner.observer().takeFinishRequest();
            if (isKept) {
                limit_ = iteration;
            }
            return isKept || (iteration >= limit_ && limit_ < limitAtStart);
        };
        const Task task = taskOf(model, model.measurements, *model.encoding, *model.data, section, hook);
        Solved solved = method_.solve(task);
        Solution& solution = solved.solution;
        if (extras_.witness) {
            extras_.witness(model, task, solution);
        }
        if (images_.support && !solved.support.empty()) {
            crop(Array<Complex>(solved.support.begin(), solved.support.end()), matrix,
                 partOf(images_.support->volume(image), section), shown);
        }
        std::ranges::for_each(solution.log.largest, [&](double& largest) { largest *= unit; });
        if (images_.unconfirmed && !solved.unconfirmed.empty()) {
            Buffer<Complex> brighter = backend.upload(changeOfMagnitude(
                backend.download(solution.series), solved.unconfirmed, backend.download(maps.toImage)));
            scan_.rescale(backend, brighter, matrix, gain(), solved.unconfirmed);
            crop(solved.unconfirmed, matrix, partOf(images_.unconfirmed->volume(image), section), shown);
        }
        maps.turnIntoImages(backend, solution.series, solution.series);
        Array<Complex> unknowns(solution.series.size());
        notes.values = scan_.rescale(backend, solution.series, matrix, gain(), unknowns);
        if (const std::size_t voxels = volumeOf(prepared_.space.matrix); !images_.coefficients.empty()) {
            const std::size_t start = (section.slice * order_.perSlice + first) / order_.perSolve * order_.rank;
            cropEach(unknowns, [&](std::size_t k) {
                return partOf(std::span(images_.coefficients).subspan((start + k) * voxels, voxels), section);
            });
        }
        cropEach(model.imagesOf(std::move(unknowns), prepared_.course), [&](std::size_t frame) {
            return partOf(images_.image.volume(order_.indexOf(section.slice, first + frame)), section);
        });
        return solved;
    }

    [[nodiscard]] NetworkSettings networkOf(const SolveModel& model, const Measurement& measured, Backend& backend,
                                            const Section& section) const {
        NetworkSettings network{.model = model_,
                                .unit = std::ldexp(gain(), prepared_.samples.exponent),
                                .strength = recipe_.strength,
                                .wantsUnconfirmed = extras_.wantsUnconfirmed,
                                .measurement = &measured};
        network.encode = [&](const Measurement& other, std::size_t uses) {
            return model.encodingOf({&other, 1}, uses, backend, runner_.observer());
        };
        if (const std::size_t voxels = volumeOf(prepared_.space.matrix); !support_.empty()) {
            network.support = partOf(std::span(support_).subspan(section.slice * voxels, voxels), section);
        } else if (recipe_.support == SupportChoice::None) {
            network.support.emplace();
        }
        return network;
    }

    /// Solves again with more noise in the samples, and takes the spread (pseudo-replicas; Robson et al. 2008).
    void measureNoise(const SolveModel& model, const Section& section, std::size_t first,
                      const Buffer<Complex>& solved) {
        constexpr std::size_t replicas = 16;
        if (!extras_.noiseDeviation || !images_.noise || !images_.noiseInCoils) {
            return;
        }
        Backend& backend = model.encoding->backend();
        const NufftShape& shape = model.shape;
        Array<float> variance(volumeOf(shape.matrix) * order_.perSolve);
        for (std::size_t replica = 0; replica < replicas; ++replica) {
            const std::vector<Measurement> noisy = withNoise(model.measurements, *extras_.noiseDeviation, replica);
            const auto encoding = model.encodingOf(noisy, method_.operatorUses, backend, runner_.observer());
            Buffer<Complex> series = method_
                                         .solve(taskOf(model, noisy, *encoding, encoding->backProject(), section,
                                                       stoppable(runner_.observer())))
                                         .solution.series;
            model.maps->maps.turnIntoImages(backend, series, series);
            backend.addScaled(-1, solved, series);
            std::ranges::transform(model.imagesOf(backend.download(series), prepared_.course), variance,
                                   variance.begin(), [](Complex change, float sum) {
                                       return sum + static_cast<float>(squaredMagnitude(change) / replicas);
                                   });
        }
        const Array<Complex> sensitivities = model.maps->sensitivities(backend);
        const std::size_t voxels = volumeOf(shape.matrix);
        for (std::size_t frame = 0; frame < order_.perSolve; ++frame) {
            const std::size_t volume = order_.indexOf(section.slice, first + frame);
            const Array<Complex> deviation =
                smoothedDeviation(std::span(variance).subspan(frame * voxels, voxels), shape.matrix,
                                  std::ldexp(gain(), prepared_.samples.exponent));
            crop(deviation, shape.matrix, partOf(images_.noise->volume(volume), section), shownOf(section));
            crop(asCoilsSee(deviation, sensitivities, supplied_.scale), shape.matrix,
                 partOf(images_.noiseInCoils->volume(volume), section), shownOf(section));
        }
    }

    void conclude() {
        summary_.maps = supplied_.rows ? "supplied" : join(usedMaps_, ", ", nameOf<MapsMethod>);
        publish();
        runner_.record([lambdas = summary_.lambdas, limit = limit_.load(), maps = usedMaps_](Report& report) {
            report.recipe.iterations = limit;
            if (!lambdas.empty() && std::ranges::count(lambdas, lambdas.front()) == std::ssize(lambdas)) {
                report.recipe.lambda = lambdas.front();
            }
            report.recipe.maps = maps.size() == 1 ? *maps.begin() : report.recipe.maps;
        });
        runner_.run(Stage::Method, [&](Notes& notes) {
            if (method_.advise != nullptr && model_ != nullptr) {
                method_.advise(limit_, *model_, summary_.networks, notes);
            }
            const Report& report = runner_.report();
            const bool ranInFull =
                !recipe_.lambda && limit_ >= method_.defaultIterations(model_) && scan_.coils.coils > 1;
            if (ranInFull && report.consistency && report.findings.find("model-mismatch") == nullptr) {
                recipe_.hasBasis() ? judgeBasis(summary_.residual, noiseResidual_, *report.consistency, notes)
                                   : judgeResidual(summary_.residual, noiseResidual_, *report.consistency,
                                                   static_cast<bool>(supplied_.rows), notes);
            }
            if (recipe_.hasBasis() && !prepared_.course.basis) {
                describeBasis(text("has up to {}, from {} the scan shows at a low resolution",
                                   counted(summary_.rank, "vector"),
                                   recipe_.basis == BasisChoice::Decay ? "decays at the frequencies that" : "what"),
                              lostShare(summary_), notes);
            }
            if (summary_.stoppedEarly) {
                notes.warn("stopped-early", text("The solver was stopped after {}.", counted(limit_, "iteration")),
                           "Let it finish for a sharper image.");
            }
        });
    }

    const CalibratedScan& scan_;
    const PreparedScan& prepared_;
    const Recipe& recipe_;
    const Method& method_;
    const SolveExtras& extras_;
    const network::Model* model_;
    MemoryPlanner& memory_;
    Backend& backend_;
    Runner& runner_;
    SolveOrder order_;
    SuppliedMaps supplied_;
    Array<std::uint8_t> support_;

    Images images_;
    std::atomic<std::size_t> limit_;
    Report::SolverSummary summary_;
    std::set<MapsMethod> usedMaps_;
    /// The most that noise alone leaves in a slice with signal, and the strongest slice so far.
    double noiseResidual_ = 0;
    double largestScale_ = 0;
};

} // namespace

Images solveImages(const CalibratedScan& scan, const Recipe& recipe, const SolveExtras& extras, MemoryPlanner& memory,
                   Backend& backend, Runner& runner) {
    return IterativeLoop(scan, recipe, extras, memory, backend, runner).run();
}

} // namespace volute
