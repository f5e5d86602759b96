#pragma once

#include "core/io/arrays/npy.hpp"
#include "core/network/model.hpp"
#include "core/network/sites.hpp"

// Between arrays in files and a network's features.
namespace volute {

/// The only array that a name stands for, with every axis, and finite in single precision.
struct PlainArray {
    std::string name;
    std::vector<std::size_t> shape;
    StoredValues values;
    /// For each axis.
    std::vector<std::size_t> strides;

    explicit PlainArray(const std::string& spelled);

    [[nodiscard]] bool isComplex() const { return values.parts != StoredValues::Parts::Real; }
    /// With axes of size 1 put in front, if that makes it this shape.
    void requireShape(std::span<const std::size_t> wanted, const std::string& axes) const;
    /// The last of these indices go to the axes.
    [[nodiscard]] std::complex<double> at(std::span<const std::size_t> indices) const;
};

struct InputFeatures {
    network::Sites sites;
    Array<float> values;
    /// The axes that the array had.
    std::size_t rank;
};
InputFeatures gridFeatures(const network::Model& model, const PlainArray& input, const std::string& mask);
InputFeatures pointFeatures(const network::Model& model, const PlainArray& input, const PlainArray& points,
                            double cell);

struct ImageInput {
    Extent matrix;
    Array<Complex> values;
    Array<std::uint8_t> support;
};
ImageInput imageInput(const PlainArray& input, const std::string& mask);

/// As (batch, channel, axes), with 0 where there is no site. Leading axes of size 1 are left out down to `rank`.
void writeGridFeatures(OutputFile& file, const network::Model& model, const network::Sites& sites,
                       std::span<const float> features, std::size_t channels, std::size_t rank);
/// As (site, axis).
void writeSites(OutputFile& file, const network::Model& model, const network::Sites& sites);

} // namespace volute
