#include "core/compute/operations.hpp"

#include "core/compute/views.hpp"

namespace volute {
namespace {

using namespace items;
using items::boxOf;
using items::viewOf;

Box boxOf(const Shape& shape) { return boxOf(shape.matrix[0], shape.matrix[1], shape.matrix[2], shape.frames); }

/// Of values that must be so many.
template <class T> auto viewOf(const Backend& backend, BufferView<T> values, std::size_t size) {
    Backend::requireSize(values.size(), size);
    return viewOf(backend, values);
}

template <template <unsigned> class Family, class... Members>
void runHaar(Backend& backend, const Shape& shape, std::size_t step, const Members&... members) {
    const Box steps = boxOf(step % shape.matrix[0], step % shape.matrix[1], step % shape.matrix[2], 0);
    runEither<Family, 3, 2>(backend, dimensionsOf(shape.matrix) == 3, boxOf(shape), steps, members...);
}

std::size_t widthFor(std::size_t lanes) { return lanes % wideLanes == 0 ? wideLanes : 1; }

template <template <unsigned> class Family, class T>
void runPacking(Backend& backend, const Strided<T>& array, std::size_t blockValues, Input from, Output to) {
    if (blockValues == 0 && volumeOf(array.size) == 0) {
        return;
    }
    const std::size_t lanes = blockValues / volumeOf(array.size);
    Backend::requireSize(blockValues, lanes * volumeOf(array.size));
    array.require(array.size, lanes);
    runEither<Family, 8, 1>(
        backend, widthFor(lanes) > 1, boxOf(lanes / widthFor(lanes), array.size[0], array.size[1], array.size[2]),
        viewOf(backend, from), viewOf(backend, to), Strides{array.strides, array.laneStride, array.lanes});
}

Array<std::uint32_t> bandsOf(const Array<float>& entries, std::size_t rows) {
    const std::size_t columns = entries.size() / rows;
    Array<std::uint32_t> bands;
    for (std::size_t row = 0; row < rows; ++row) {
        std::size_t first = 0;
        std::size_t end = columns;
        while (first < end && entries[row * columns + first] == 0) {
            ++first;
        }
        while (first < end && entries[row * columns + end - 1] == 0) {
            --end;
        }
        bands.insert(bands.end(), {narrow(first), narrow(end)});
    }
    return bands;
}

Array<Adjacent> adjacentFrames(std::size_t frames, const std::vector<NextFrames>& times) {
    if (times.size() > mostTimeAxes) {
        throw std::length_error("a series has too many axes of time");
    }
    Array<Adjacent> all;
    for (const NextFrames& next : times) {
        Backend::requireSize(next.size(), frames);
        const std::size_t first = all.size();
        for (std::uint32_t frame = 0; frame < frames; ++frame) {
            all.push_back({next[frame], frame});
        }
        for (std::uint32_t frame = 0; frame < frames; ++frame) {
            if (next[frame] != frame) {
                all.at(first + next[frame]).previous = frame;
            }
        }
    }
    return all;
}

} // namespace

void sumOf(Backend& backend, std::initializer_list<Term> terms, Output out) {
    // A side of a box has 32 bits.
    constexpr std::size_t longest = std::size_t{1} << 31;
    for (std::size_t first = 0; first < out.size(); first += longest) {
        const std::size_t count = std::min(longest, out.size() - first);
        WeightedSum work{.box = boxOf(count), .count = 0, .out = viewOf(backend, out.subview(first, count), count)};
        for (const Term& term : terms) {
            Backend::requireSize(term.values.size(), out.size());
            work.terms.at(work.count) = viewOf(backend, term.values.subview(first, count), count);
            work.factors[work.count++] = static_cast<float>(term.factor);
        }
        backend.run({work});
    }
}

void scaleRows(Backend& backend, Input block, Input factors, Output out, Factor factor, Store store) {
    const std::size_t rows = factors.size();
    const std::size_t lanes = rows == 0 ? 0 : block.size() / rows;
    runEither<ScaleRows, 8, 1>(backend, widthFor(lanes) > 1, boxOf(lanes / widthFor(lanes), rows),
                               viewOf(backend, block, rows * lanes), viewOf(backend, factors, rows),
                               viewOf(backend, out, rows * lanes), factor == Factor::Conjugate, store == Store::Add);
}

void dotRows(Backend& backend, Input left, Input right, Output out, Store store) {
    const std::size_t rows = out.size();
    const std::size_t lanes = rows == 0 ? 0 : left.size() / rows;
    runEither<DotRows, 8, 1>(backend, widthFor(lanes) > 1, boxOf(rows), viewOf(backend, left, rows * lanes),
                             viewOf(backend, right, rows * lanes), viewOf(backend, out, rows), narrow(lanes),
                             store == Store::Add);
}

void packLanes(Backend& backend, const StridedInput& array, Output block) {
    runPacking<PackLanes>(backend, array, block.size(), array.values, block);
}

void unpackLanes(Backend& backend, Input block, const StridedOutput& array) {
    runPacking<UnpackLanes>(backend, array, block.size(), block, array.values);
}

void inverseRoot(Backend& backend, RealInput squares, Input gate, float level, RealOutput out) {
    Backend::requireSize(squares.size(), out.size());
    backend.run({InverseRoot{boxOf(out.size()), viewOf(backend, squares), viewOf(backend, gate, out.size()),
                             viewOf(backend, out), level}});
}

Buffer<Complex> zeros(Backend& backend, std::size_t count) {
    Buffer<Complex> values = backend.allocate<Complex>(count);
    backend.clear(values);
    return values;
}

AxisMatrix::AxisMatrix(Backend& backend, const Array<float>& entries, std::size_t rows)
    : rows_(rows), entries_(backend.upload(entries)), bands_(backend.upload(bandsOf(entries, rows))) {}

AxisMatrix AxisMatrix::transposed(Backend& backend) const {
    const Array<float> entries = backend.download(entries_);
    Array<float> swapped(entries.size());
    for (std::size_t i = 0; i < entries.size(); ++i) {
        swapped[i] = entries[i % rows_ * columns() + i / rows_];
    }
    return {backend, swapped, columns()};
}

void AxisMatrix::apply(Backend& backend, Input in, std::size_t stride, Output out) const {
    const std::size_t after = in.size() / (columns() * stride);
    runEither<AlongAxis, 8, 1>(backend, widthFor(stride) > 1, boxOf(stride / widthFor(stride), rows_, after),
                               viewOf(backend, entries_), viewOf(backend, bands_),
                               viewOf(backend, in, after * columns() * stride),
                               viewOf(backend, out, after * rows_ * stride), narrow(columns()));
}

void haarSmooth(Backend& backend, const Shape& shape, std::size_t step, Input fine, Output coarse) {
    runHaar<HaarSmooth>(backend, shape, step, viewOf(backend, fine, shape.values()),
                        viewOf(backend, coarse, shape.values()));
}

void haarShrink(Backend& backend, const Shape& shape, std::size_t step, float threshold, Input coarse, Output cells,
                Output fine) {
    const View<Value> image = viewOf(backend, fine, shape.values());
    const View<Value> corners = viewOf(backend, cells, shape.values() << dimensionsOf(shape.matrix));
    runHaar<HaarShrink>(backend, shape, step, View<const Value>{image.address, image.size},
                        viewOf(backend, coarse, shape.values()), corners, threshold);
    runHaar<HaarGather>(backend, shape, step, View<const Value>{corners.address, corners.size}, image);
}

Variation::Variation(Backend& backend, const Shape& shape, const std::vector<NextFrames>& times)
    : backend_(&backend), shape_(shape),
      axes_(std::ranges::count_if(shape.matrix, [](std::size_t side) { return side > 1; }) + times.size()),
      frames_(backend.upload(adjacentFrames(shape.frames, times))) {}

void Variation::ascend(Input image, float step, float spaceRadius, std::span<const float> timeRadii,
                       Output dual) const {
    Backend::requireSize(timeRadii.size() * shape_.frames, frames_.size());
    std::array<float, mostTimeAxes> radii{};
    std::ranges::copy(timeRadii, radii.begin());
    backend_->run({VariationAscend{boxOf(shape_), viewOf(*backend_, frames_), viewOf(*backend_, image, shape_.values()),
                                   viewOf(*backend_, dual, shape_.values() * axes_), step, spaceRadius, radii}});
}

void Variation::descend(Input given, Input dual, Output image) const {
    backend_->run({VariationDescend{
        boxOf(shape_), viewOf(*backend_, frames_), viewOf(*backend_, given, shape_.values()),
        viewOf(*backend_, dual, shape_.values() * axes_), viewOf(*backend_, image, shape_.values())}});
}

Extent lowRankPatch(const Shape& shape) {
    const bool isVolume = dimensionsOf(shape.matrix) == 3;
    if (shape.frames <= Jacobi::mostSide) {
        return isVolume ? Extent{4, 4, 4} : Extent{8, 8, 1};
    }
    return isVolume ? Extent{4, 2, 2} : Extent{4, 4, 1};
}

void shrinkPatches(Backend& backend, const Shape& shape, const Extent& shift, float threshold, float share,
                   Input series, Output sum) {
    const Extent patch = lowRankPatch(shape);
    Extent start{};
    Extent count{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        start[axis] = shift[axis] % patch[axis];
        count[axis] = divideUp(shape.matrix[axis] + start[axis], patch[axis]);
    }
    backend.run({ShrinkPatches{boxOf(Shape{count}), boxOf(shape), boxOf(Shape{patch}), boxOf(Shape{start}),
                               viewOf(backend, series, shape.values()), viewOf(backend, sum, shape.values()), threshold,
                               share}});
}

Inverses invertMatrices(Backend& backend, Input matrices, std::size_t side) {
    const std::size_t count = side == 0 ? 0 : matrices.size() / (side * side);
    Buffer<Invert::Wide> work = backend.allocate<Invert::Wide>(2 * matrices.size());
    Buffer<Complex> inverses = backend.allocate<Complex>(matrices.size());
    Buffer<float> conditions = backend.allocate<float>(count);
    backend.run(
        {Invert{boxOf(count), viewOf(backend, matrices, count * side * side), viewOf(backend, work),
                viewOf(backend, Output(inverses), matrices.size()), viewOf(backend, conditions), narrow(side)}});
    return {std::move(inverses), backend.download(conditions)};
}

} // namespace volute
