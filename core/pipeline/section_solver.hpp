#pragma once

#include "core/pipeline/image_loops.hpp"
#include "core/pipeline/side_by_side.hpp"
#include "core/pipeline/stages/solve_model.hpp"

#include <atomic>

namespace volute {

/// What a solve leaves for the summary.
struct SolveOutcome {
    Solved solved;
    double energy = 0;
    std::optional<Basis> basis;
};

struct SectionOutcome {
    std::optional<MapsMethod> maps;
    std::vector<SolveOutcome> solves;
};

/// Takes a section from its measurements to its part of the job's images: the coil maps, and then each solve. Several
/// sections may be under way at once.
class SectionSolver {
public:
    /// All must outlive this object. The observer is the job's.
    SectionSolver(const CalibratedScan& scan, const Recipe& recipe, const SolveExtras& extras, const SolveOrder& order,
                  const MemoryPlanner& memory, const Observer& observer, Images& images);

    /// Once, before any section. It also makes room for what is asked for beside the image.
    void readSideInputs(Runner& runner);
    SectionOutcome solveSection(const std::shared_ptr<const SliceProblem>& problem, const Section& section,
                                const Workplace& place, SharedPlans* plans);

    [[nodiscard]] double lambdaFor(const DataScale& scale) const;
    /// The most iterations, which a request to finish lowers.
    [[nodiscard]] std::size_t limit() const { return limit_; }
    [[nodiscard]] bool hasSuppliedMaps() const { return static_cast<bool>(supplied_.rows); }
    /// A witness sees the solves in their order.
    [[nodiscard]] std::size_t widthFor(Parts parts) const { return extras_.witness ? 1 : memory_.widthFor(parts); }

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

    SectionMaps mapsOf(const Section& section, const NufftShape& shape, Backend& backend, Observer& observer) const;
    void shareFactor(const Section& section, const std::vector<std::array<double, 2>>& fitted);
    [[nodiscard]] Task taskOf(const SolveModel& model, std::span<const Measurement> measured, ScanOperator& encoding,
                              const BackProjection& data, const Section& section, IterationHook hook) const;
    Solved solve(const SolveModel& model, const Section& section, std::size_t first, Notes& notes,
                 const Workplace& place);
    [[nodiscard]] NetworkSettings networkOf(const SolveModel& model, const Measurement& measured, Backend& backend,
                                            const Section& section) const;
    void measureNoise(const SolveModel& model, const Section& section, std::size_t first,
                      const Buffer<Complex>& solved);

    const CalibratedScan& scan_;
    const PreparedScan& prepared_;
    const Recipe& recipe_;
    const Method& method_;
    const SolveExtras& extras_;
    const network::Model* model_;
    const SolveOrder& order_;
    const MemoryPlanner& memory_;
    const Observer& observer_;
    Images& images_;
    SuppliedMaps supplied_;
    Array<std::uint8_t> support_;
    std::atomic<std::size_t> limit_;
};

} // namespace volute
