#include "core/calibration/map_estimation.hpp"
#include "core/compute/operations.hpp"
#include "core/operators/separable.hpp"
#include "core/solvers/conjugate_gradients.hpp"

namespace volute {
namespace {

struct JointSettings {
    std::size_t newtonSteps;
    std::size_t linearSteps;
    /// The maps come out weak where there is no signal, and below this part of their largest they are left so. That
    /// strengthens the prior there, which clears streaks from the air.
    double knee;
    /// Maps with more cycles in the field of view than a quarter of this are penalised.
    double softCycles;
    /// The most cells of k-space along an axis.
    std::size_t side;
};

/// Fitted on real radial scans. More steps begin to fit the disagreement between spokes, and streaks return.
constexpr JointSettings ordinarySettings{6, 20, 0.6, 17, 128};

/// A centre that is itself undersampled is unfolded only by exact maps, which take more steps the emptier it is. They
/// hardly fade, so that faint objects stay. Fitted on simulated spirals.
JointSettings unfoldingSettings(double emptyShare) {
    return {std::min<std::size_t>(16, 9 + static_cast<std::size_t>(15 * emptyShare)), 40, 0.03, 7, 96};
}

/// The penalty starts at 1 and falls by this factor with each step.
constexpr double relaxation = 0.4;

/// Maps are sums of cosines over a box a quarter wider than the field of view, which leaves their slope at its border
/// free. Penalising the coefficients, weighted as here, is a Sobolev norm that keeps the maps smooth.
struct SmoothBasis {
    Extent terms;
    Extent estimated; ///< the matrix on which the basis is orthonormal
    double softCycles;

    [[nodiscard]] double at(std::size_t axis, std::size_t voxel, std::size_t side, std::size_t term) const {
        constexpr double widening = 1.25;
        const double position = fromCentre(voxel, side) / static_cast<double>(side);
        const double cyclesPerField = static_cast<double>(term) / (2 * widening);
        const double weight = std::pow(1 + std::pow(cyclesPerField / softCycles, 2), -16);
        return weight * std::sqrt((term == 0 ? 1 : 2) / static_cast<double>(estimated[axis])) *
               std::cos(2 * pi * cyclesPerField * (position + widening / 2));
    }

    [[nodiscard]] Chain synthesis(Backend& backend, const Extent& matrix, std::size_t lanes) const {
        return separableMap(backend, terms, matrix, lanes, [&](std::size_t axis, std::size_t voxel, std::size_t term) {
            return at(axis, voxel, matrix[axis], term);
        });
    }

    [[nodiscard]] Chain analysis(Backend& backend, std::size_t lanes) const {
        return separableMap(backend, estimated, terms, lanes,
                            [&](std::size_t axis, std::size_t term, std::size_t voxel) {
                                return at(axis, voxel, estimated[axis], term);
                            });
    }
};

/// The model is y = F (ρ · c). Unknowns are each block's coefficients of c, and ρ last.
class JointModel {
public:
    JointModel(Backend& backend, const Measurement& centre, const NufftShape& shape, const SmoothBasis& basis,
               const Observer& observer)
        : backend_(backend),
          transform_(backend, centre, shape, {}, ordinarySettings.newtonSteps * ordinarySettings.linearSteps, observer),
          synthesis_(basis.synthesis(backend, shape.matrix, shape.lanes)),
          analysis_(basis.analysis(backend, shape.lanes)),
          coilImages_(backend.allocate<Complex>(volumeOf(shape.matrix) * shape.lanes)) {
        // With ρ starting at 1, the data's scale sets the balance of the two penalties.
        constexpr double rootMeanSquare = 0.4;
        const double energy = centre.energy();
        const double scale =
            energy > 0 ? rootMeanSquare * std::sqrt(static_cast<double>(volumeOf(shape.matrix)) / energy) : 0;
        for (std::size_t block = 0; block < shape.blocks(); ++block) {
            transform_.backProject(block, coilImages_);
            backend.combine(static_cast<float>(scale), coilImages_, 0,
                            data_.emplace_back(backend.allocate<Complex>(coilImages_.size())));
            maps_.push_back(zeros(backend, coilImages_.size()));
            estimate.push_back(zeros(backend, volumeOf(basis.terms) * shape.lanes));
        }
        estimate.push_back(backend.upload(Array<Complex>(volumeOf(shape.matrix), 1)));
    }

    /// Minimises the linearised misfit plus penalty · ‖estimate‖².
    void newtonStep(double penalty, bool first, std::size_t linearSteps) {
        Unknowns slope = zerosLike(backend_, estimate);
        for (std::size_t block = 0; block < maps_.size(); ++block) {
            synthesis_.forward(estimate[block], maps_[block]);
            scaleRows(backend_, maps_[block], estimate.back(), coilImages_);
            transform_.normalInPlace(coilImages_);
            backend_.combine(1, data_[block], -1, coilImages_);
            pullBack(block, slope);
        }
        // While c is 0, the data say nothing of ρ, and the penalty alone would clear it.
        combine(backend_, first ? 0 : -penalty, estimate, 1, slope);
        ConjugateGradients solver(
            backend_, [this](const Unknowns& in, Unknowns& out) { normal(in, out); }, penalty, std::move(slope));
        solver.run(linearSteps, 0.05);
        combine(backend_, 1, solver.solution(), 1, estimate);
        std::ranges::for_each(estimate, [&](const Buffer<Complex>& part) {
            watch(backend_, part, {"the joint estimate of maps and image"});
        });
    }

    Unknowns estimate;

private:
    void normal(const Unknowns& change, Unknowns& out) {
        for (std::size_t block = 0; block < maps_.size(); ++block) {
            synthesis_.forward(change[block], coilImages_);
            scaleRows(backend_, coilImages_, estimate.back(), coilImages_);
            scaleRows(backend_, maps_[block], change.back(), coilImages_, Factor::Plain, Store::Add);
            transform_.normalInPlace(coilImages_);
            pullBack(block, out);
        }
    }

    /// The adjoint of the model's derivative, from coilImages_.
    void pullBack(std::size_t block, Unknowns& out) {
        dotRows(backend_, maps_[block], coilImages_, out.back(), storeTerm(block));
        scaleRows(backend_, coilImages_, estimate.back(), coilImages_, Factor::Conjugate);
        analysis_.forward(coilImages_, out[block]);
    }

    Backend& backend_;
    WeightedFourier transform_;
    Chain synthesis_;
    Chain analysis_;
    Buffer<Complex> coilImages_;
    Blocks data_; ///< Fᴴ W y
    Blocks maps_;
};

NufftShape smallShape(NufftShape shape) {
    shape.matrix = limitedTo(shape.matrix, dimensionsOf(shape.matrix) == 2 ? 128 : 40);
    return shape;
}

/// Each block's coefficients.
Blocks estimateMaps(Backend& backend, const Measurement& centre, const NufftShape& small, const SmoothBasis& basis,
                    const JointSettings& settings, Observer& observer) {
    JointModel model(backend, centre, small, basis, observer);
    for (std::size_t step = 0; step < settings.newtonSteps; ++step) {
        observer.step("coils", step, settings.newtonSteps);
        model.newtonStep(std::pow(relaxation, step), step == 0, settings.linearSteps);
    }
    model.estimate.pop_back();
    return std::move(model.estimate);
}

} // namespace

CoilMaps jointMaps(Backend& backend, std::span<const Measurement> frames, const NufftShape& shape, Observer& observer,
                   std::size_t mostHeld) {
    const double empty = foldedShare(frames, shape.matrix);
    const JointSettings settings = empty > 0 ? unfoldingSettings(empty) : ordinarySettings;
    NufftShape small = smallShape(shape);
    small.matrix = limitedTo(small.matrix, settings.side);
    const SmoothBasis basis{limitedTo(small.matrix, dimensionsOf(shape.matrix) == 2 ? 28 : 20), small.matrix,
                            settings.softCycles};
    Blocks coefficients = estimateMaps(backend, centreOf(backend, frames, shape.matrix, small.matrix, observer), small,
                                       basis, settings, observer);
    return softenMaps(backend,
                      {backend, std::move(coefficients), basis.synthesis(backend, shape.matrix, shape.lanes), mostHeld},
                      shape.matrix, settings.knee);
}

Point jointKMax(const Extent& matrix) { return centreKMax(matrix, smallShape({matrix}).matrix); }

Footprint jointBytes(const Backend& backend, const NufftShape& shape, std::size_t samples) {
    const NufftShape small = smallShape(shape);
    const PlanBytes transform = Encoding::bytesNeeded(backend, small, 1, samples, 0,
                                                      ordinarySettings.newtonSteps * ordinarySettings.linearSteps);
    return centreBytes(backend, samples, small,
                       transform.kept + transform.planning +
                           backend.complexBytes(volumeOf(small.matrix), 3 * shape.coils + 4 * shape.lanes));
}

} // namespace volute
