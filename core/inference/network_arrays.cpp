#include "core/inference/network_arrays.hpp"

#include "core/io/arrays/array_file.hpp"

#include <utility>

namespace volute {

using namespace network;

namespace {

/// The batch, the channel and the model's axes.
std::span<std::size_t> indicesOf(const Model& model, const Site& site, std::array<std::size_t, 5>& room) {
    room[0] = static_cast<std::size_t>(site[0]);
    std::ranges::copy(std::span(site).last(model.dimensions()), &room[2]);
    return std::span(room).first(2 + model.dimensions());
}

} // namespace

PlainArray::PlainArray(const std::string& spelled) : name(spelled) {
    // No points at all are an input too, which the search for arrays would refuse.
    const ArrayName parts(spelled);
    const bool isNpy = parts.name.empty() && &recogniseFormat(parts) == &npyFormat;
    const std::vector<StoredArray> arrays = isNpy ? std::vector{openNpy(parts.path)} : openArrays(parts);
    if (arrays.size() > 1) {
        throw refusal(text("{}: holds several arrays: {}", name, describeArrays(arrays)), "Name one as FILE:NAME.");
    }
    shape = strides = arrays[0].shape;
    values = arrays[0].count() == 0 ? StoredValues{} : arrays[0].load();
    for (std::size_t step = 0, stride = 1; step < shape.size(); ++step) {
        const std::size_t axis = arrays[0].firstAxisFastest ? step : shape.size() - 1 - step;
        strides[axis] = std::exchange(stride, stride * shape[axis]);
    }
    for (std::size_t index = 0; index < values.count; ++index) {
        if (!isFinite(values.singleAt(index))) {
            throw refusal(text("{}: its value {} is not finite in single precision", name, index),
                          "Replace such values; a network would spread them.");
        }
    }
}

void PlainArray::requireShape(std::span<const std::size_t> wanted, const std::string& axes) const {
    std::vector<std::size_t> sizes = shape;
    std::vector<std::size_t> needed(wanted.begin(), wanted.end());
    sizes.insert(sizes.begin(), std::max(sizes.size(), needed.size()) - sizes.size(), 1);
    needed.insert(needed.begin(), sizes.size() - needed.size(), 1);
    if (sizes != needed) {
        throw refusal(text("{}: its shape is ({}), and ({}) is needed", name, join(shape, ", "), join(wanted, ", ")),
                      text("Give it {}.", axes));
    }
}

std::complex<double> PlainArray::at(std::span<const std::size_t> indices) const {
    std::size_t index = 0;
    for (std::size_t back = 1; back <= std::min(indices.size(), strides.size()); ++back) {
        index += indices[indices.size() - back] * strides[strides.size() - back];
    }
    return values.at(index);
}

InputFeatures gridFeatures(const Model& model, const PlainArray& input, const std::string& mask) {
    const std::size_t dimensions = model.dimensions();
    std::vector<std::size_t> shape = input.shape;
    shape.insert(shape.begin(), std::max(shape.size(), dimensions + 2) - shape.size(), 1);
    if (shape.size() != dimensions + 2 || shape[1] != model.inputChannels || input.shape.size() < dimensions ||
        input.values.count == 0) {
        throw refusal(text("{}: its shape is ({}), and {} takes {} in {}D", input.name, join(input.shape, ", "),
                           model.name, counted(model.inputChannels, "channel"), dimensions),
                      "Give it the axes batch, channel, and then those of the grid.");
    }
    Coordinates extent{1, 1, 1};
    std::ranges::copy(std::span(shape).last(dimensions), extent.end() - static_cast<std::ptrdiff_t>(dimensions));
    std::array<std::size_t, 5> room{};
    InputFeatures features{gridSites(shape[0], extent), {}, input.shape.size()};
    if (!mask.empty()) {
        const PlainArray occupied(mask);
        const bool shared = occupied.values.count * shape[0] == features.sites.count();
        shape[1] = 1;
        occupied.requireShape(std::span(shape).subspan(shared ? 2 : 0), "the axes of the input's grid");
        features.sites = gridSites(shape[0], extent, [&](const Site& site) {
            return occupied.at(indicesOf(model, site, room).subspan(shared ? 2 : 0)) != 0.0;
        });
    }
    features.values.reserve(features.sites.count() * model.inputChannels);
    for (std::size_t row = 0; row < features.sites.count(); ++row) {
        const std::span<std::size_t> indices = indicesOf(model, features.sites.at(row), room);
        for (indices[1] = 0; indices[1] < model.inputChannels; ++indices[1]) {
            features.values.push_back(static_cast<float>(input.at(indices).real()));
        }
    }
    return features;
}

InputFeatures pointFeatures(const Model& model, const PlainArray& input, const PlainArray& points, double cell) {
    const std::size_t count = points.shape.empty() ? 1 : points.shape.front();
    if (model.dimensions() == 0 || points.isComplex()) {
        throw refusal(points.name + ": points must be real, and the model must have axes",
                      "Give them the axes point and coordinate.");
    }
    const auto rowsOf = [count](const PlainArray& array, std::size_t columns, const char* axes) {
        const bool isList = columns == 1 && array.shape.size() == 1;
        array.requireShape(isList ? std::vector{count} : std::vector{count, columns}, axes);
        Array<double> rows(count * columns);
        for (std::size_t i = 0; i < rows.size(); ++i) {
            rows[i] = array.at(std::array{i / columns, isList ? i : i % columns}).real();
        }
        return rows;
    };
    const Array<double> places = rowsOf(points, model.dimensions(), "the axes point and coordinate");
    const Array<double> values = rowsOf(input, model.inputChannels, "the axes point and channel");
    try {
        Quantised found =
            quantise(places, model.dimensions(), cell, Array<float>(values.begin(), values.end()), model.inputChannels);
        return {std::move(found.sites), std::move(found.features), 2};
    } catch (const Error& error) {
        throw error.about(points.name);
    }
}

ImageInput imageInput(const PlainArray& input, const std::string& mask) {
    const std::size_t rank = input.shape.size();
    if (rank < 2 || rank > 3 || input.values.count == 0) {
        throw refusal(
            text("{}: is complex with the shape ({}), which is not one image", input.name, join(input.shape, ", ")),
            "Give it the axes x, y and perhaps z, or give real channels.");
    }
    ImageInput image{{input.shape[0], input.shape[1], rank == 3 ? input.shape[2] : 1}};
    const std::optional<PlainArray> occupied = mask.empty() ? std::nullopt : std::optional(PlainArray(mask));
    if (occupied) {
        occupied->requireShape(input.shape, "the image's axes");
    }
    for (std::size_t voxel = 0; voxel < volumeOf(image.matrix); ++voxel) {
        const Extent place = placeIn(image.matrix, voxel);
        image.values.emplace_back(input.at(std::span(place).first(rank)));
        if (occupied) {
            image.support.push_back(occupied->at(std::span(place).first(rank)) != 0.0 ? 1 : 0);
        }
    }
    return image;
}

void writeGridFeatures(OutputFile& file, const Model& model, const Sites& sites, std::span<const float> features,
                       std::size_t channels, std::size_t rank) {
    const Coordinates extent = sites.extent.value_or(Coordinates{});
    const auto cells = static_cast<std::size_t>(extent[0] * extent[1] * extent[2]);
    Array<float> grid(sites.batch * channels * cells);
    for (std::size_t row = 0; row < sites.count(); ++row) {
        const Site site = sites.at(row);
        const auto cell = static_cast<std::size_t>((site[1] * extent[1] + site[2]) * extent[2] + site[3]);
        for (std::size_t channel = 0; channel < channels; ++channel) {
            grid[(static_cast<std::size_t>(site[0]) * channels + channel) * cells + cell] =
                features[row * channels + channel];
        }
    }
    std::vector<std::size_t> shape{sites.batch, channels};
    std::ranges::copy(std::span(extent).last(model.dimensions()), std::back_inserter(shape));
    while (shape.size() > rank && shape.front() == 1) {
        shape.erase(shape.begin());
    }
    writeNpy(file, std::span<const float>(grid), shape, false);
}

void writeSites(OutputFile& file, const Model& model, const Sites& sites) {
    Array<std::int32_t> places;
    for (std::size_t row = 0; row < sites.count(); ++row) {
        const Site site = sites.at(row);
        std::ranges::copy(std::span(site).last(model.dimensions()), std::back_inserter(places));
    }
    writeNpy(file, std::span<const std::int32_t>(places), {sites.count(), model.dimensions()}, false);
}

} // namespace volute
