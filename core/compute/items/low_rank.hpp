#pragma once

#include "core/compute/items/item.hpp"

namespace volute::items {

/// The eigenvectors of a small Hermitian matrix G, by Jacobi's rotations. It is in double precision, since G holds the
/// squares of singular values.
class Jacobi {
public:
    static constexpr unsigned mostSide = 16;
    using Vector = std::array<Value, mostSide>;

    /// G = 0
    VOLUTE_ITEM void start(unsigned side) {
        side_ = side;
        for (unsigned row = 0; row < side; ++row) {
            gram_[row] = vectors_[row] = {};
            vectors_[row].real[row] = 1;
        }
    }

    /// G += v vᴴ
    VOLUTE_ITEM void add(const Vector& v) {
        Row& wide = added_;
        for (unsigned i = 0; i < side_; ++i) {
            wide.real[i] = v[i].real;
            wide.imag[i] = v[i].imag;
        }
        for (unsigned row = 0; row < side_; ++row) {
            for (unsigned column = 0; column <= row; ++column) {
                gram_[row].real[column] += wide.real[row] * wide.real[column] + wide.imag[row] * wide.imag[column];
                gram_[row].imag[column] += wide.imag[row] * wide.real[column] - wide.real[row] * wide.imag[column];
            }
        }
    }

    /// Entries that are far below `floor`, or below their diagonal, are left.
    VOLUTE_ITEM void diagonalise(double floor) {
        constexpr unsigned mostSweeps = 12;
        for (unsigned row = 0; row < side_; ++row) {
            mirror(row, row);
        }
        bool turned = true;
        for (unsigned sweep = 0; sweep < mostSweeps && turned; ++sweep) {
            turned = false;
            for (unsigned q = 1; q < side_; ++q) {
                for (unsigned p = 0; p < q; ++p) {
                    turned = rotate(p, q, floor) || turned;
                }
            }
        }
    }

    [[nodiscard]] VOLUTE_ITEM double value(unsigned index) const { return gram_[index].real[index]; }
    /// Of the eigenvector's adjoint.
    [[nodiscard]] VOLUTE_ITEM Value entry(unsigned index, unsigned column) const {
        return {static_cast<float>(vectors_[index].real[column]), static_cast<float>(vectors_[index].imag[column])};
    }

private:
    struct Row {
        std::array<double, mostSide> real;
        std::array<double, mostSide> imag;
    };

    /// Copies the start of a row into its column.
    VOLUTE_ITEM void mirror(unsigned row, unsigned count) {
        for (unsigned column = 0; column < count; ++column) {
            gram_[column].real[row] = gram_[row].real[column];
            gram_[column].imag[row] = -gram_[row].imag[column];
        }
    }

    /// (a, b) ← (c a - s b, conj(s) a + c b)
    VOLUTE_ITEM void turn(Row& a, Row& b, double c, double sReal, double sImag) const {
        for (unsigned i = 0; i < side_; ++i) {
            const double aReal = a.real[i];
            const double aImag = a.imag[i];
            const double bReal = b.real[i];
            const double bImag = b.imag[i];
            a.real[i] = c * aReal - sReal * bReal + sImag * bImag;
            a.imag[i] = c * aImag - sReal * bImag - sImag * bReal;
            b.real[i] = c * bReal + sReal * aReal + sImag * aImag;
            b.imag[i] = c * bImag + sReal * aImag - sImag * aReal;
        }
    }

    VOLUTE_ITEM bool rotate(unsigned p, unsigned q, double floor) {
        const double real = gram_[p].real[q];
        const double imag = gram_[p].imag[q];
        const double square = real * real + imag * imag;
        const double first = value(p);
        const double second = value(q);
        if (const bool matters = square > 1e-8 * (first + floor) * (second + floor); !matters) {
            return false;
        }
        const double half = (second - first) / 2;
        const double root = sqrt(half * half + square);
        const double ratio = 1 / (half < 0 ? half - root : half + root); // the tangent over the entry's magnitude
        const double cosine = 1 / sqrt(1 + ratio * ratio * square);
        turn(gram_[p], gram_[q], cosine, cosine * ratio * real, cosine * ratio * imag);
        turn(vectors_[p], vectors_[q], cosine, cosine * ratio * real, cosine * ratio * imag);
        gram_[p].real[p] = first - ratio * square;
        gram_[q].real[q] = second + ratio * square;
        gram_[p].real[q] = gram_[q].real[p] = gram_[p].imag[q] = gram_[q].imag[p] = 0;
        gram_[p].imag[p] = gram_[q].imag[q] = 0;
        mirror(p, side_);
        mirror(q, side_);
        return true;
    }

    unsigned side_;
    Row added_;
    std::array<Row, mostSide> gram_;
    std::array<Row, mostSide> vectors_;
};

/// out += share · X', where X is a patch's matrix of voxels by frames, and X' has its singular values lowered by the
/// threshold (Trzasko and Manduca 2011). The box counts patches. Either the frames or a patch's voxels are at most 16.
struct ShrinkPatches {
    static constexpr const char* stage = "the low-rank penalty";
    Box box;
    Box series;
    Box patch;
    /// How far the first patch starts before the image.
    Box shift;
    View<const Value> in;
    View<Value> out;
    float threshold;
    float share;

    /// A patch as lines along its shorter side.
    struct Cut {
        Box size;
        std::size_t corner;
        std::uint32_t side;
        std::uint32_t lines;
        std::array<std::size_t, Jacobi::mostSide> offsets;
    };

    /// Too large for a GPU's registers, so a GPU keeps it in shared memory.
    struct Scratch {
        Cut cut;
        Jacobi jacobi;
        Jacobi::Vector v;
        Jacobi::Vector sum;
        /// The eigenvectors that survive, and what is left of each.
        std::array<Jacobi::Vector, Jacobi::mostSide> kept;
        std::array<float, Jacobi::mostSide> gains;
    };

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        Scratch scratch;
        shrink(place, at, scratch);
    }

    template <class Memory> VOLUTE_ITEM void shrink(const Place& place, Memory at, Scratch& scratch) const {
        auto& [cut, jacobi, v, sum, kept, gains] = scratch;
        cutAt(place, cut);
        jacobi.start(cut.side);
        for (std::uint32_t line = 0; line < cut.lines; ++line) {
            load(cut, line, v, at);
            jacobi.add(v);
        }
        jacobi.diagonalise(double{threshold} * threshold);
        // A value that is not finite is passed on.
        unsigned rank = 0;
        for (unsigned index = 0; index < cut.side; ++index) {
            if (const bool vanishes = jacobi.value(index) <= double{threshold} * threshold; !vanishes) {
                for (unsigned i = 0; i < cut.side; ++i) {
                    kept[rank][i] = jacobi.entry(index, i);
                }
                gains[rank++] = share * static_cast<float>(1 - threshold / sqrt(jacobi.value(index)));
            }
        }
        for (std::uint32_t line = 0; line < cut.lines && rank > 0; ++line) {
            load(cut, line, v, at);
            sum = {};
            for (unsigned index = 0; index < rank; ++index) {
                project(kept[index], gains[index], v, cut.side, sum);
            }
            const std::size_t start = startOf(cut, line);
            for (unsigned i = 0; i < cut.side; ++i) {
                at(out, start + cut.offsets[i]) = at(out, start + cut.offsets[i]) + sum[i];
            }
        }
    }

private:
    [[nodiscard]] VOLUTE_ITEM bool runsOverFrames() const { return series[3] <= Jacobi::mostSide; }
    [[nodiscard]] VOLUTE_ITEM std::size_t voxelOffset(const Box& size, std::uint32_t voxel) const {
        return voxel % size[0] + voxel / size[0] % size[1] * strideOf(series, 1) +
               voxel / size[0] / size[1] * strideOf(series, 2);
    }
    [[nodiscard]] VOLUTE_ITEM std::size_t startOf(const Cut& cut, std::uint32_t line) const {
        return cut.corner + (runsOverFrames() ? voxelOffset(cut.size, line) : line * strideOf(series, 3));
    }

    VOLUTE_ITEM void cutAt(const Place& place, Cut& cut) const {
        cut.corner = 0;
        VOLUTE_UNROLLED
        for (unsigned axis = 0; axis < 3; ++axis) {
            const std::uint32_t first = place.along[axis] > 0 ? place.along[axis] * patch[axis] - shift[axis] : 0;
            const std::uint32_t end = (place.along[axis] + 1) * patch[axis] - shift[axis];
            cut.size[axis] = (end < series[axis] ? end : series[axis]) - first;
            cut.corner += first * strideOf(series, axis);
        }
        const std::uint32_t voxels = cut.size[0] * cut.size[1] * cut.size[2];
        cut.side = runsOverFrames() ? series[3] : voxels;
        cut.lines = runsOverFrames() ? voxels : series[3];
        for (std::uint32_t i = 0; i < cut.side; ++i) {
            cut.offsets[i] = runsOverFrames() ? i * strideOf(series, 3) : voxelOffset(cut.size, i);
        }
    }

    template <class Memory>
    VOLUTE_ITEM void load(const Cut& cut, std::uint32_t line, Jacobi::Vector& v, Memory at) const {
        const std::size_t start = startOf(cut, line);
        for (unsigned i = 0; i < cut.side; ++i) {
            v[i] = at(in, start + cut.offsets[i]);
        }
    }

    /// sum += gain · wᴴ (w v), for a row w
    VOLUTE_ITEM static void project(const Jacobi::Vector& w, float gain, const Jacobi::Vector& v, unsigned side,
                                    Jacobi::Vector& sum) {
        Value along{};
        for (unsigned i = 0; i < side; ++i) {
            along = along + w[i] * v[i];
        }
        for (unsigned i = 0; i < side; ++i) {
            sum[i] = sum[i] + conjugate(w[i]) * (along * gain);
        }
    }
};

} // namespace volute::items
