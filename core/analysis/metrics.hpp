#pragma once

#include "core/base/memory.hpp"

#include <span>

namespace volute {

/// Every figure is finite. The data range is the reference's; for a flat reference it is the larger image's largest
/// size.
struct Similarity {
    /// ‖image - reference‖ / ‖reference‖; for a reference of zeros, over ‖image‖.
    double nrmse = 0;
    /// In dB, and at most `equalPsnr`.
    double psnr = 0;
    /// Wang et al. 2004, in uniform windows of 7 that shrink to fit a smaller image.
    double ssim = 0;
    /// Wang, Simoncelli and Bovik 2003, in the same windows, on as many of its five scales as hold one.
    double msSsim = 0;

    /// Beyond what double precision can tell apart.
    static constexpr double equalPsnr = 320;
};

/// Of finite values with the first axis fastest. Windows extend along the first three axes, unless the third is shorter
/// than they are; further axes are averaged over.
Similarity compareImages(std::span<const double> reference, std::span<const double> image,
                         const std::vector<std::size_t>& shape);

} // namespace volute
