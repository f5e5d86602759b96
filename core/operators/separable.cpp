#include "core/operators/separable.hpp"
#include "core/compute/operations.hpp"

namespace volute {
namespace {

/// Keys 1981.
double cubicWeight(double distance) {
    if (distance >= 2) {
        return 0;
    }
    return distance < 1 ? (1.5 * distance - 2.5) * distance * distance + 1
                        : ((-0.5 * distance + 2.5) * distance - 4) * distance + 2;
}

class AlongAxis final : public LinearOperator {
public:
    AlongAxis(Backend& backend, const Shape& from, const Shape& to, std::size_t axis, const Array<float>& entries)
        : LinearOperator(backend, from, to), matrix_(backend, entries, to.matrix[axis]),
          stride_(from.lanes * Extent{1, from.matrix[0], from.matrix[0] * from.matrix[1]}[axis]) {}

    void forward(Input x, Output y) override { matrix_.apply(backend(), x, stride_, y); }
    void adjoint(Input y, Output x) override {
        if (!transpose_) {
            transpose_ = matrix_.transposed(backend());
        }
        transpose_->apply(backend(), y, stride_, x);
    }

private:
    AxisMatrix matrix_;
    std::optional<AxisMatrix> transpose_;
    std::size_t stride_;
};

} // namespace

// The pass over the most values runs along the last axis, where they lie in long rows.
Chain separableMap(Backend& backend, const Extent& from, const Extent& to, std::size_t lanes,
                   const SeparableEntry& entry) {
    const std::size_t axes = std::max(dimensionsOf(from), dimensionsOf(to));
    std::vector<std::unique_ptr<LinearOperator>> passes;
    Shape reached{from, 1, lanes};
    for (std::size_t pass = 0; pass < axes; ++pass) {
        const std::size_t axis = volumeOf(to) >= volumeOf(from) ? pass : axes - 1 - pass;
        Array<float> entries(to[axis] * from[axis]);
        for (std::size_t i = 0; i < entries.size(); ++i) {
            entries[i] = static_cast<float>(entry(axis, i / from[axis], i % from[axis]));
        }
        const Shape before = reached;
        reached.matrix[axis] = to[axis];
        passes.push_back(std::make_unique<AlongAxis>(backend, before, reached, axis, entries));
    }
    return Chain(std::move(passes));
}

Chain cubicInterpolation(Backend& backend, const Extent& from, const Extent& field, const Extent& to,
                         std::size_t lanes) {
    const auto entry = [&](std::size_t axis, std::size_t row, std::size_t column) {
        const auto period = static_cast<double>(from[axis]);
        const double offset =
            fromCentre(row, to[axis]) * period / static_cast<double>(field[axis]) - fromCentre(column, from[axis]);
        double weight = 0;
        for (const double turns : {-2, -1, 0, 1, 2}) {
            weight += cubicWeight(std::abs(offset + turns * period));
        }
        return weight;
    };
    return separableMap(backend, from, to, lanes, entry);
}

} // namespace volute
