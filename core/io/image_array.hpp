#pragma once

#include "core/base/memory.hpp"
#include "core/base/types.hpp"

#include <string>

namespace volute {

/// An array that is an image, or lies over one.
struct ImageArray {
    /// Without the axes of size 1.
    std::vector<std::size_t> shape;
    /// The first axis is fastest, whatever the file's order.
    Array<std::complex<double>> values;
};

/// From NIfTI, or from an array file named as FILE or FILE:NAME.
ImageArray readImageArray(const std::string& name);

} // namespace volute
