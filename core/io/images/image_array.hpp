#pragma once

#include "core/io/arrays/stored_array.hpp"

namespace volute {

/// An array that is an image, or lies over one.
struct ImageArray {
    /// Without the axes of size 1.
    std::vector<std::size_t> shape;
    StoredValues stored;
    bool firstAxisFastest = true;
    double slope = 1;
    double intercept = 0;

    [[nodiscard]] std::size_t size() const { return stored.count; }
    /// The first axis is fastest, whatever the file's order.
    [[nodiscard]] std::complex<double> at(std::size_t index) const;
};

/// From NIfTI, or from an array file named as FILE or FILE:NAME.
ImageArray readImageArray(const std::string& name);
/// The most that reading it takes.
double imageArrayBytes(const std::string& name);

} // namespace volute
