// The slices and sections of an iterative job, and the summary of their solves.
#include "core/pipeline/section_solver.hpp"
#include "core/pipeline/stages/preparation.hpp"
#include "core/pipeline/summaries.hpp"

#include <set>
#include <utility>

namespace volute {
namespace {

class IterativeLoop {
public:
    IterativeLoop(const CalibratedScan& scan, const Recipe& recipe, const SolveExtras& extras, MemoryPlanner& memory,
                  Backend& backend, Runner& runner)
        : scan_(scan), prepared_(scan.prepared), recipe_(recipe), method_(*recipe.method), model_(extras.model),
          memory_(memory), backend_(backend), runner_(runner), order_(prepared_.binning.axes, recipe, prepared_.course),
          solver_(scan, recipe, extras, order_, memory, runner.observer(), images_) {}

    Images run() && {
        publish();
        runner_.run(Stage::Coils, [&](Notes& notes) { judgeOrder(order_, recipe_, notes); });
        solver_.readSideInputs(runner_);
        const std::size_t width = solver_.widthFor(Parts::Slices);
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
    void publish() {
        runner_.record([summary = summary_](Report& report) { report.solver = summary; });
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
            summary_.lambdas.push_back(solver_.lambdaFor(scale));
            usualLambda_ = std::max(usualLambda_, method_.defaultLambda(scale));
            publish();
        });
        const std::size_t sections = problem->isStack ? prepared_.space.matrix[2] : 1;
        SideBySide side(place, problem->isStack ? solver_.widthFor(Parts::Sections) : 1);
        // The sections of a stack have the same points and weights.
        std::vector<SharedPlans> plans(problem->isStack && memory_.residence().plans ? side.width() : 0);
        side.run(sections, [&](std::size_t z, const Workplace& own) {
            runSection(problem, sectionOf(*problem, slice, order_.perSlice, z, sections), own,
                       plans.empty() ? nullptr : &plans[own.index]);
        });
        runner.inOrder(
            [this, slice] { runner_.noteFinished(images_.image, order_.indexOf(slice, order_.perSlice - 1)); });
    }

    void runSection(const std::shared_ptr<const SliceProblem>& problem, const Section& section, const Workplace& place,
                    SharedPlans* plans) {
        const auto attempt = [&](Backend& device) {
            // A fault may spoil the plans, and another try may be on another backend.
            SharedPlans own = plans != nullptr && &device == &place.backend ? std::exchange(*plans, {}) : SharedPlans();
            SectionOutcome outcome = solver_.solveSection(problem, section, {place.runner, device, place.observer},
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

    void conclude() {
        summary_.maps = solver_.hasSuppliedMaps() ? "supplied" : join(usedMaps_, ", ", nameOf<MapsMethod>);
        publish();
        runner_.record([lambdas = summary_.lambdas, limit = solver_.limit(), maps = usedMaps_](Report& report) {
            report.recipe.iterations = limit;
            if (!lambdas.empty() && std::ranges::count(lambdas, lambdas.front()) == std::ssize(lambdas)) {
                report.recipe.lambda = lambdas.front();
            }
            report.recipe.maps = maps.size() == 1 ? *maps.begin() : report.recipe.maps;
        });
        runner_.run(Stage::Method, [&](Notes& notes) {
            if (method_.advise != nullptr && model_ != nullptr) {
                method_.advise(solver_.limit(), *model_, summary_.networks, notes);
            }
            const Report& report = runner_.report();
            const bool ranInFull =
                !recipe_.lambda && solver_.limit() >= method_.defaultIterations(model_) && scan_.coils.coils > 1;
            if (ranInFull && report.consistency && report.findings.find("model-mismatch") == nullptr) {
                recipe_.hasBasis() ? judgeBasis(summary_.residual, noiseResidual_, *report.consistency, notes)
                                   : judgeResidual(summary_.residual, noiseResidual_, *report.consistency,
                                                   solver_.hasSuppliedMaps(), notes);
            }
            if (recipe_.hasBasis() && !prepared_.course.basis) {
                describeBasis(text("has up to {}, from {} the scan shows at a low resolution",
                                   counted(summary_.rank, "vector"),
                                   recipe_.basis == BasisChoice::Decay ? "decays at the frequencies that" : "what"),
                              lostShare(summary_), notes);
            }
            if (const bool periodic = usedMaps_.contains(MapsMethod::Espirit);
                (periodic || usedMaps_.contains(MapsMethod::Joint)) &&
                !aliasesStrongly(prepared_, method_, scan_.coils.coils)) {
                judgeEdges(prepared_, recipe_, images_.image,
                           {periodic, ranInFull ? summary_.residual : 0, noiseResidual_, usualLambda_}, notes);
            }
            judgeStop(notes);
        });
    }

    void judgeStop(Findings& findings) const {
        // Simulated scans with this drift went on to change by 3 to 40%.
        constexpr double visibleDrift = 0.045;
        const std::size_t limit = solver_.limit();
        if (summary_.stoppedEarly) {
            findings.warn("stopped-early", text("The solver was stopped after {}.", counted(limit, "iteration")),
                          "Let it finish for a sharper image.");
        } else if (summary_.drift > visibleDrift && limit >= method_.defaultIterations(model_)) {
            const std::string message =
                text("After {} the image is still changing steadily, and has about {}% or more to go.",
                     counted(limit, "iteration"), std::lround(100 * summary_.drift));
            const std::string more = text("{}", 5 * limit);
            const std::string usual = text("{}", usualLambda_);
            findings.warn(
                "not-converged", message,
                recipe_.lambda && *recipe_.lambda < 0.3 * usualLambda_
                    ? Remedy(
                          text("With so small a lambda, more iterations mostly add noise. Use [[lambda {}]].", usual),
                          {setting("lambda", usual)})
                    : Remedy(text("Use [[iterations {}]], so that the streaks can fade.", more),
                             {setting("iterations", more)}));
        }
    }

    const CalibratedScan& scan_;
    const PreparedScan& prepared_;
    const Recipe& recipe_;
    const Method& method_;
    const network::Model* model_;
    MemoryPlanner& memory_;
    Backend& backend_;
    Runner& runner_;
    SolveOrder order_;
    Images images_;
    SectionSolver solver_;

    Report::SolverSummary summary_;
    std::set<MapsMethod> usedMaps_;
    /// The most that noise alone leaves in a slice with signal, and the strongest slice so far.
    double noiseResidual_ = 0;
    double largestScale_ = 0;
    /// The largest that a slice would have by default.
    double usualLambda_ = 0;
};

} // namespace

Images solveImages(const CalibratedScan& scan, const Recipe& recipe, const SolveExtras& extras, MemoryPlanner& memory,
                   Backend& backend, Runner& runner) {
    return IterativeLoop(scan, recipe, extras, memory, backend, runner).run();
}

} // namespace volute
