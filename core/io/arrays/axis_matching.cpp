#include "core/io/arrays/axis_matching.hpp"

#include <span>

namespace volute {
namespace {

constexpr std::size_t mostMatches = 64;

void assign(const ArrayAxes& data, const ArrayAxes& side, std::vector<std::size_t>& chosen,
            std::vector<Match>& matches) {
    // No side array has the coils, wherever they stand.
    const auto placeOf = [&](std::size_t index) {
        const auto coils = std::ranges::count(std::span(data).first(index), AxisRole::Coil, &ArrayAxis::role);
        return index - static_cast<std::size_t>(coils);
    };
    if (chosen.size() == side.size()) {
        Match match{data, std::vector<std::size_t>(data.size()), std::nullopt, true, true, false};
        for (std::size_t i = 0; i < side.size(); ++i) {
            match.strides[chosen[i]] = side[i].stride;
            match.inOrder = match.inOrder && placeOf(chosen[i]) == placeOf(chosen[0]) + i;
            match.samePositions = match.samePositions && data[chosen[i]].position == side[i].position;
        }
        matches.push_back(std::move(match));
        return;
    }
    for (std::size_t index = 0; index < data.size() && matches.size() < mostMatches; ++index) {
        if (data[index].size == side[chosen.size()].size && data[index].role != AxisRole::Coil &&
            std::ranges::count(chosen, index) == 0) {
            chosen.push_back(index);
            assign(data, side, chosen, matches);
            chosen.pop_back();
        }
    }
}

std::size_t productOf(std::span<const ArrayAxis> axes) {
    std::size_t product = 1;
    for (const ArrayAxis& axis : axes) {
        product *= axis.size;
    }
    return product;
}

/// The strides of a flat axis that was made by flattening `shaped` in its own memory order, or in the opposite one, as
/// when NumPy flattens what MATLAB stored.
std::vector<std::size_t> unfoldedStrides(const ArrayAxis& flat, std::span<const ArrayAxis> shaped, bool inOrder) {
    std::vector<std::size_t> strides;
    for (const ArrayAxis& axis : shaped) {
        strides.push_back(flat.stride);
        for (const ArrayAxis& other : shaped) {
            const bool isFaster = inOrder ? other.stride < axis.stride : other.stride > axis.stride;
            strides.back() *= isFaster ? other.size : 1;
        }
    }
    return strides;
}

void matchFlatSide(const ArrayAxes& data, const ArrayAxis& flat, bool inOrder, std::vector<Match>& matches) {
    for (std::size_t first = 0; first < data.size(); ++first) {
        for (std::size_t count = 2; first + count <= data.size(); ++count) {
            const auto shaped = std::span(data).subspan(first, count);
            if (productOf(shaped) == flat.size && std::ranges::count(shaped, AxisRole::Coil, &ArrayAxis::role) == 0) {
                Match& match = matches.emplace_back(
                    Match{data, std::vector<std::size_t>(data.size()), std::nullopt, inOrder, false, true});
                std::ranges::copy(unfoldedStrides(flat, shaped, inOrder), &match.strides[first]);
            }
        }
    }
}

void matchFlatData(const ArrayAxes& data, const ArrayAxes& side, bool inOrder, std::vector<Match>& matches) {
    for (const ArrayAxis& flat : data) {
        if (flat.size != productOf(side) || flat.role == AxisRole::Coil) {
            continue;
        }
        Match& match = matches.emplace_back(Match{{}, {}, std::nullopt, inOrder, false, true});
        for (const ArrayAxis& axis : data) {
            if (&axis != &flat) {
                match.data.push_back(axis);
                match.strides.push_back(0);
                continue;
            }
            const std::vector<std::size_t> strides = unfoldedStrides(flat, side, inOrder);
            for (std::size_t i = 0; i < side.size(); ++i) {
                match.data.push_back({flat.position, side[i].size, strides[i], std::nullopt});
                match.strides.push_back(side[i].stride);
            }
        }
    }
}

} // namespace

ArrayAxes axesOf(const StoredArray& array) {
    ArrayAxes axes;
    std::size_t stride = 1;
    for (std::size_t step = 0; step < array.shape.size(); ++step) {
        const std::size_t position = array.firstAxisFastest ? step : array.shape.size() - 1 - step;
        if (array.shape[position] > 1) {
            axes.push_back({position, array.shape[position], stride, std::nullopt});
        }
        stride *= array.shape[position];
    }
    std::ranges::sort(axes, {}, &ArrayAxis::position);
    return axes;
}

std::vector<Match> matchAxes(const ArrayAxes& data, const ArrayAxes& side) {
    std::vector<Match> matches;
    if (side.empty()) {
        return matches;
    }
    std::vector<std::size_t> chosen;
    assign(data, side, chosen, matches);
    if (!matches.empty()) {
        return matches;
    }
    for (const bool inOrder : {true, false}) {
        if (side.size() == 1) {
            matchFlatSide(data, side.front(), inOrder, matches);
        } else {
            matchFlatData(data, side, inOrder, matches);
        }
    }
    return matches;
}

std::vector<std::pair<ArrayAxes, std::optional<ArrayAxis>>> trajectoryReadings(const StoredArray& trajectory) {
    const ArrayAxes axes = axesOf(trajectory);
    // BART stores real coordinates as complex numbers, with the components first.
    const bool isBart =
        trajectory.format == StoredArray::Format::Cfl && trajectory.shape[0] > 1 && trajectory.shape[0] <= 3;
    if (trajectory.isComplex && !isBart) {
        return {{axes, std::nullopt}};
    }
    std::vector<std::pair<ArrayAxes, std::optional<ArrayAxis>>> readings;
    for (const ArrayAxis& components : axes) {
        if (components.size <= 3 && (!isBart || components.position == 0)) {
            ArrayAxes rest = axes;
            std::erase_if(rest, [&](const ArrayAxis& axis) { return axis.position == components.position; });
            readings.emplace_back(rest, components);
        }
    }
    return readings;
}

std::vector<Match> matchTrajectory(const ArrayAxes& data, const StoredArray& trajectory) {
    std::vector<Match> matches;
    for (const auto& [axes, components] : trajectoryReadings(trajectory)) {
        for (Match& match : matchAxes(data, axes)) {
            match.components = components;
            matches.push_back(std::move(match));
        }
    }
    return matches;
}

} // namespace volute
