#pragma once

#include "core/pipeline/stages/coil_plan.hpp"

namespace volute {

/// All that the images of a job share: the prepared scan, its field map, and the coils that the method sees.
struct CalibratedScan {
    const PreparedScan& prepared;
    ThreadPool& pool;
    const Observer& observer;
    /// [slice][voxel]; empty without a field map.
    Array<float> hertz;
    CoilPlan coils;

    [[nodiscard]] std::span<const float> fieldMapOf(std::size_t image) const;
    /// The longest time from the first to the last sample of one image.
    [[nodiscard]] double longestSeconds() const;
    /// The most time segments that a transform takes for it, or 0.
    [[nodiscard]] std::size_t timeSegments() const;
    /// For these samples of one image, the time since the centre of k-space was passed.
    [[nodiscard]] Array<float> secondsOf(const Array<std::size_t>& indices) const;
    /// The same if there is a field map, and else nothing.
    [[nodiscard]] Array<float> secondsForField(const Array<std::size_t>& indices) const {
        return hertz.empty() ? Array<float>() : secondsOf(indices);
    }
    /// The samples at these positions, in the coils that the method sees.
    [[nodiscard]] RowSource rowsOf(Array<std::size_t> indices) const;
    /// Brings a method's result to the host and the scan's scale, where its magnitude must be finite too.
    ValueScan rescale(Backend& backend, const Buffer<Complex>& result, const Extent& matrix, double gain,
                      std::span<Complex> out) const;
};

} // namespace volute
