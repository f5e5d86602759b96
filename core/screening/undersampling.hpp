#pragma once

#include "core/data/binning.hpp"
#include "core/data/sample_store.hpp"

namespace volute {

/// The cells of k-space that an image's samples fill, which is the Fourier transform of its point-spread function, and
/// the signal in them.
class Filling {
public:
    Filling() = default;
    /// Of the frame with the fewest readouts, in one of the stronger slices.
    Filling(const Scan& scan, const Trajectory& trajectory, const Binning& binning, const SampleStore& samples,
            ThreadPool& pool);

    /// Of all cells within k-max.
    [[nodiscard]] double share() const;
    /// The part of a gridded image that lands in the side lobes, for a body that allows gaps this many cells wide.
    [[nodiscard]] double aliasing(double bridged) const;
    /// The part of the image that a solver cannot know. It bridges gaps of up to `bridged` cells, and of a wider one it
    /// knows `known`.
    [[nodiscard]] double loss(double known, double bridged) const;
    /// The part of a gridded image that is noise.
    [[nodiscard]] double noiseShare() const;

private:
    static constexpr std::size_t ringCount = 16;
    struct Ring {
        double cells = 0;
        double filled = 0;
        /// The mean in a filled cell.
        double power = 0;
    };
    using Rings = std::array<Ring, ringCount>;

    static Rings ringsOf(const Scan& scan, const Trajectory& trajectory, const Bin& bin, const SampleStore& samples,
                         ThreadPool& pool);
    [[nodiscard]] double noisePower() const;
    static double energyOf(const Rings& rings);
    /// The root of the mean of ofGap(width of the gaps), by the rings' signal.
    [[nodiscard]] double meanOverRings(const std::function<double(double)>& ofGap) const;

    Rings rings_{};
};

} // namespace volute
