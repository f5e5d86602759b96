#pragma once

#include "core/compute/items/channels.hpp"
#include "core/compute/items/features.hpp"
#include "core/compute/items/haar.hpp"
#include "core/compute/items/inverse.hpp"
#include "core/compute/items/low_rank.hpp"
#include "core/compute/items/moments.hpp"
#include "core/compute/items/rows.hpp"
#include "core/compute/items/variation.hpp"

#include <variant>

namespace volute::items {

/// Listing a kernel here compiles it for every backend.
struct Kernel {
    std::variant<ScaleRows<1>, ScaleRows<8>, DotRows<1>, DotRows<8>, InverseRoot, WeightedSum, AlongAxis<1>,
                 AlongAxis<8>, HaarSmooth<2>, HaarSmooth<3>, HaarShrink<2>, HaarShrink<3>, HaarGather<2>, HaarGather<3>,
                 VariationAscend, VariationDescend, ShrinkPatches, Invert, Convolve, MapChannels<1>, MapChannels<8>,
                 Pairwise<1>, Pairwise<8>, Blend<1>, Blend<8>, PickChannels, SumPieces, PoolPieces, FindMoments,
                 Standardise, ImageToChannels, ChannelsToImage, PackLanes<1>, PackLanes<8>, UnpackLanes<1>,
                 UnpackLanes<8>>
        chosen;
};

} // namespace volute::items
