#pragma once

#include "core/operators/encoding.hpp"
#include "core/pipeline/stages/section_maps.hpp"

namespace volute {

/// The operator of one solve with its data, and what they refer to.
struct SolveModel {
    std::shared_ptr<const SliceProblem> problem;
    std::shared_ptr<const std::vector<Measurement>> owner;
    std::shared_ptr<SectionMaps> maps;
    std::span<const Measurement> measurements;
    NufftShape shape;
    std::span<const float> hertz;
    /// If the unknowns are its coefficients.
    std::optional<Basis> basis;
    std::unique_ptr<ScanOperator> encoding;
    std::shared_ptr<const BackProjection> data;

    /// For these measurements or for others. `uses` is as Method::operatorUses.
    [[nodiscard]] std::unique_ptr<ScanOperator> encodingOf(std::span<const Measurement> measured, std::size_t uses,
                                                           Backend& backend, const Observer& observer,
                                                           SharedPlans* plans = nullptr) const;
    /// From the unknowns to an image for each measurement.
    [[nodiscard]] Array<Complex> imagesOf(Array<Complex> unknowns, const TimeCourse& course) const;
};

/// A basis from a series at low resolution: its leading singular vectors (GRASP-Pro, Feng et al. 2020), or those of
/// decays at the frequencies that it shows.
Basis learnBasis(const SolveModel& model, const SolveOrder& order, const TimeCourse& course, const Recipe& recipe,
                 Backend& backend, Observer& observer);
/// The most that it holds, for a solve with so many samples.
Footprint learningBytes(const Backend& backend, NufftShape shape, const SolveOrder& order, std::size_t samples);

} // namespace volute
