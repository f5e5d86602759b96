#include "core/pipeline/section_solver.hpp"

#include "core/pipeline/stages/solve_extras.hpp"

#include <utility>

namespace volute {

SectionSolver::SectionSolver(const CalibratedScan& scan, const Recipe& recipe, const SolveExtras& extras,
                             const SolveOrder& order, const MemoryPlanner& memory, const Observer& observer,
                             Images& images)
    : scan_(scan), prepared_(scan.prepared), recipe_(recipe), method_(*recipe.method), extras_(extras),
      model_(extras.model), order_(order), memory_(memory), observer_(observer), images_(images),
      limit_(recipe.iterations.value_or(method_.defaultIterations(model_))) {}

void SectionSolver::readSideInputs(Runner& runner) {
    if (recipe_.hasFile("maps")) {
        supplied_ = runner.run(Stage::Coils, [&](Notes& notes) {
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
    runner.run(Stage::Method, [&](Notes& notes) {
        support_ = recipe_.hasFile("support") ? readSupport(recipe_.file("support"), prepared_, notes) : support_;
    });
    if (extras_.wantsUnconfirmed) {
        images_.unconfirmed.emplace(prepared_.blankImage()).quantity = "unconfirmed change";
        images_.unconfirmed->part = ImagePart::Real;
    }
    if (runner.keepsResults()) {
        images_.support.emplace(prepared_.blankImage()).quantity = "mask";
    }
}

double SectionSolver::lambdaFor(const DataScale& scale) const {
    // A map must be true before it is smooth.
    return recipe_.lambda.value_or(method_.defaultLambda(scale, recipe_.fit.kind != FitKind::None ? 0.35 : 1));
}

SectionMaps SectionSolver::mapsOf(const Section& section, const NufftShape& shape, Backend& backend,
                                  Observer& observer) const {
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

SectionOutcome SectionSolver::solveSection(const std::shared_ptr<const SliceProblem>& problem, const Section& section,
                                           const Workplace& place, SharedPlans* plans) {
    NufftShape shape{problem->matrix, coilsOf(section).coils, recipe_.toleranceInSolver()};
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
    // Not before, since the maps do not depend on lambda.
    shape.allowsToeplitz = recipe_.allowsToeplitz();
    std::vector<SolveOutcome> solves;
    while (solves.size() < order_.perSlice / order_.perSolve) {
        solves.push_back({{{place.backend.allocate<Complex>(0)}}});
    }
    // Another try must pass through the job's own runner, which keeps the last good iterate.
    const std::size_t width = place.runner.isRetrying() ? 1 : widthFor(Parts::Solves);
    SideBySide(place, width).run(solves.size(), [&](std::size_t index, const Workplace& own) {
        const std::size_t first = index * order_.perSolve;
        const std::size_t image = order_.indexOf(section.slice, first);
        const auto plan = [&] {
            auto model = std::make_shared<SolveModel>(SolveModel{problem, section.owner, maps,
                                                                 section.measurements.subspan(first, order_.perSolve),
                                                                 shape, partOf(scan_.fieldMapOf(image), section)});
            if (const std::optional<Basis>& given = prepared_.course.basis; recipe_.hasBasis()) {
                model->basis =
                    given ? *given : learnBasis(*model, order_, prepared_.course, recipe_, own.backend, own.observer);
            }
            model->encoding =
                model->encodingOf(model->measurements, method_.operatorUses, own.backend, observer_, plans);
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
                             solves, [](const SolveOutcome& own) { return own.solved.solution.fitted; }));
    return {maps->method, std::move(solves)};
}

/// Replaces the factors that fit each image to its data by the one that fits all, so that their ratios stay true.
void SectionSolver::shareFactor(const Section& section, const std::vector<std::array<double, 2>>& fitted) {
    std::array<double, 2> all{};
    std::ranges::for_each(fitted, [&](const auto& own) { all = {all[0] + own[0], all[1] + own[1]}; });
    for (std::size_t image = 0; image < order_.perSlice && fitted.size() > 1; ++image) {
        if (const auto [withData, modelled] = fitted[image / order_.perSolve]; withData > 0 && modelled > 0) {
            std::ranges::for_each(partOf(images_.image.volume(order_.indexOf(section.slice, image)), section),
                                  [factor = static_cast<float>(all[0] / all[1] * modelled / withData)](Complex& value) {
                                      value *= factor;
                                  });
        }
    }
}

Task SectionSolver::taskOf(const SolveModel& model, std::span<const Measurement> measured, ScanOperator& encoding,
                           const BackProjection& data, const Section& section, IterationHook hook) const {
    return {encoding,
            data,
            model.problem->scale,
            lambdaFor(model.problem->scale),
            limit_,
            std::move(hook),
            observer_,
            networkOf(model, measured.front(), encoding.backend(), section),
            model.basis ? Priors{order_.priors.weights} : order_.priors};
}

Solved SectionSolver::solve(const SolveModel& model, const Section& section, std::size_t first, Notes& notes,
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
        runner.observer().iterated(
            {iteration, log.residuals.back(), log.largest.back() * unit, shown, image, [&] { return fetch().values; }});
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
        Buffer<Complex> brighter = backend.upload(
            changeOfMagnitude(backend.download(solution.series), solved.unconfirmed, backend.download(maps.toImage)));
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

NetworkSettings SectionSolver::networkOf(const SolveModel& model, const Measurement& measured, Backend& backend,
                                         const Section& section) const {
    NetworkSettings network{.model = model_,
                            .unit = std::ldexp(gain(), prepared_.samples.exponent),
                            .strength = recipe_.strength,
                            .wantsUnconfirmed = extras_.wantsUnconfirmed,
                            .measurement = &measured};
    network.encode = [&](const Measurement& other, std::size_t uses) {
        return model.encodingOf({&other, 1}, uses, backend, observer_);
    };
    if (const std::size_t voxels = volumeOf(prepared_.space.matrix); !support_.empty()) {
        network.support = partOf(std::span(support_).subspan(section.slice * voxels, voxels), section);
    } else if (recipe_.support == SupportChoice::None) {
        network.support.emplace();
    }
    return network;
}

/// Solves again with more noise in the samples, and takes the spread (pseudo-replicas; Robson et al. 2008).
void SectionSolver::measureNoise(const SolveModel& model, const Section& section, std::size_t first,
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
        const auto encoding = model.encodingOf(noisy, method_.operatorUses, backend, observer_);
        Buffer<Complex> series =
            method_.solve(taskOf(model, noisy, *encoding, encoding->backProject(), section, stoppable(observer_)))
                .solution.series;
        model.maps->maps.turnIntoImages(backend, series, series);
        backend.addScaled(-1, solved, series);
        std::ranges::transform(
            model.imagesOf(backend.download(series), prepared_.course), variance, variance.begin(),
            [](Complex change, float sum) { return sum + static_cast<float>(squaredMagnitude(change) / replicas); });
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

} // namespace volute
