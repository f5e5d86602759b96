#pragma once

#include "core/pipeline/coil_plan.hpp"
#include "core/pipeline/weighting.hpp"

namespace volute {

/// What the stages from density on work with, and what they fill.
struct Job {
    const Scan& scan;
    const PreparedScan& prepared;
    const Recipe& recipe;
    Backend& backend;
    Report& report;
    Observer& observer;
    CoilPlan coils;
    /// [slice][voxel]; empty without a field map.
    Array<float> hertz;
    /// For each image, the positions of its readouts in the scan's list.
    std::vector<std::vector<std::size_t>> readoutsOf;
    std::size_t mostSamples = 0; ///< in one image

    Array<Complex> values;
    std::vector<std::size_t> emptyImages;
    std::vector<DensityMethod> densityMethods;

    [[nodiscard]] std::span<Complex> image(std::size_t index);
    [[nodiscard]] std::span<const float> fieldMapOf(std::size_t slice) const;
    /// The density stage for one image. Nothing if it has no sample.
    std::optional<WeightedSamples> weigh(std::size_t index, Observer& part);
    /// For these samples, the time since their readouts passed the centre of k-space. Empty without a field map.
    [[nodiscard]] Array<float> secondsOf(const Array<std::size_t>& indices) const;
    /// Brings a method's result to the host and the scan's scale. Fails unless it is finite there.
    [[nodiscard]] Array<Complex> finished(const Buffer<Complex>& result, double gain) const;
};

/// Shows the progress of one of several parts as progress of them all.
class PartObserver final : public Observer {
public:
    PartObserver(Observer& whole, std::size_t part, std::size_t parts) : whole_(whole), part_(part), parts_(parts) {}

    void progress(std::string_view stage, double fraction) override {
        whole_.progress(parts_ > 1 ? "method" : stage,
                        (static_cast<double>(part_) + (parts_ == 1 || stage == "method" ? fraction : 0)) /
                            static_cast<double>(parts_));
    }
    [[nodiscard]] bool stopRequested() const override { return whole_.stopRequested(); }

private:
    Observer& whole_;
    std::size_t part_;
    std::size_t parts_;
};

// Each fills the job's images.
void runGridding(Job& job);
void runIterative(Job& job);

} // namespace volute
