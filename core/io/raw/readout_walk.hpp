#pragma once

#include "core/data/scan.hpp"
#include "core/io/arrays/axis_matching.hpp"

namespace volute {

/// The readouts of an array whose axes all have roles, numbered in the order of the file.
class ReadoutWalk {
public:
    explicit ReadoutWalk(ArrayAxes axes);

    [[nodiscard]] const ArrayAxes& axes() const { return axes_; }
    [[nodiscard]] std::size_t coils() const;
    [[nodiscard]] std::vector<Readout> readouts() const;

    /// Calls visit(offset) for each sample of each readout, with offsets made of these strides, one for each axis.
    template <class Visit> void forEachSample(const std::vector<std::size_t>& strides, const Visit& visit) const {
        for (const std::size_t start : offsets(strides, readoutAxes_)) {
            for (std::size_t i = 0; i < axes_[sampleAxis_].size; ++i) {
                visit(start + i * strides[sampleAxis_]);
            }
        }
    }

    /// In the array that the axes describe: where each coil and each readout starts, and the step between samples.
    struct Starts {
        std::vector<std::size_t> coils;
        std::vector<std::size_t> readouts;
        std::size_t step;
    };
    [[nodiscard]] Starts starts() const;

private:
    /// The offset of every combination of indices on the chosen axes, the first of them fastest.
    [[nodiscard]] std::vector<std::size_t> offsets(const std::vector<std::size_t>& strides,
                                                   const std::vector<std::size_t>& chosen) const;

    ArrayAxes axes_;
    std::size_t sampleAxis_ = 0;
    std::vector<std::size_t> readoutAxes_;
    std::vector<std::size_t> coilAxes_;
};

} // namespace volute
