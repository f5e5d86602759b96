#pragma once

#include "core/compute/backend.hpp"
#include "core/compute/items/variation.hpp"

// The item kernels on buffers. Each function checks its sizes, so that a wrong buffer is an exception.
namespace volute {

enum class Factor : std::uint8_t { Plain, Conjugate };

/// Adds from the second term of a sum on.
constexpr Store storeTerm(std::size_t term) { return term == 0 ? Store::Replace : Store::Add; }

struct Term {
    double factor;
    Input values;
};
/// out = Σ factor · values, of up to five terms and in one pass. `out` may be one of them.
void sumOf(Backend& backend, std::initializer_list<Term> terms, Output out);

/// out[i, lane] = block[i, lane] · factors[i]. `out` may be `block`.
void scaleRows(Backend& backend, Input block, Input factors, Output out, Factor factor = Factor::Plain,
               Store store = Store::Replace);
/// out[i] = Σ conj(left[i, lane]) · right[i, lane]
void dotRows(Backend& backend, Input left, Input right, Output out, Store store = Store::Replace);
/// out[i] = 1 / sqrt(squares[i]); or 0 where that is 0, or where the real part of gate[i] is below `level`.
void inverseRoot(Backend& backend, RealInput squares, Input gate, float level, RealOutput out);

/// From a caller's layout into a block, with zeros in any further lanes; and back.
void packLanes(Backend& backend, const StridedInput& array, Output block);
void unpackLanes(Backend& backend, Input block, const StridedOutput& array);

Buffer<Complex> zeros(Backend& backend, std::size_t count);

/// A real matrix that acts along one axis of an array. Zeros at either end of a row cost nothing.
class AxisMatrix {
public:
    /// `entries` is [row][column].
    AxisMatrix(Backend& backend, const Array<float>& entries, std::size_t rows);

    [[nodiscard]] std::size_t rows() const { return rows_; }
    [[nodiscard]] std::size_t columns() const { return entries_.size() / rows_; }
    [[nodiscard]] AxisMatrix transposed(Backend& backend) const;
    /// out[a, row, b] = Σ entries[row, column] · in[a, column, b], for b below `stride`.
    void apply(Backend& backend, Input in, std::size_t stride, Output out) const;

private:
    std::size_t rows_;
    Buffer<float> entries_;
    Buffer<std::uint32_t> bands_;
};

// See items/haar.hpp. `cells` holds 4 series in 2D and 8 in 3D.
void haarSmooth(Backend& backend, const Shape& shape, std::size_t step, Input fine, Output coarse);
/// Replaces `fine` by its details, soft-thresholded, on top of `coarse`.
void haarShrink(Backend& backend, const Shape& shape, std::size_t step, float threshold, Input coarse, Output cells,
                Output fine);

/// Along one axis of time, the frame that follows each frame. One that has none names itself.
using NextFrames = std::vector<std::uint32_t>;

/// The steps of items/variation.hpp, for a series with up to four axes of time.
class Variation {
public:
    Variation(Backend& backend, const Shape& shape, const std::vector<NextFrames>& times);

    /// Of space and time. The dual holds so many series.
    [[nodiscard]] std::size_t axes() const { return axes_; }
    void ascend(Input image, float step, float spaceRadius, std::span<const float> timeRadii, Output dual) const;
    void descend(Input given, Input dual, Output image) const;

private:
    Backend* backend_;
    Shape shape_;
    std::size_t axes_;
    Buffer<items::Adjacent> frames_;
};

/// The patches of the low-rank penalty: the largest for which items/low_rank.hpp can take so many frames.
Extent lowRankPatch(const Shape& shape);
/// Adds share times the series with each patch's singular values lowered. The patches start `shift` before the image.
void shrinkPatches(Backend& backend, const Shape& shape, const Extent& shift, float threshold, float share,
                   Input series, Output sum);

struct Inverses {
    enum class Verdict : std::uint8_t { Good, IllConditioned, Singular };

    /// Always finite: those of singular matrices are zero.
    Buffer<Complex> values;
    /// In the row-sum norm. Infinite for a matrix that is not finite, or is singular in single precision.
    Array<float> conditions;

    /// Ill-conditioned from 1e5 on, where two digits of single precision are left.
    [[nodiscard]] Verdict verdict(std::size_t matrix) const {
        if (std::isinf(conditions.at(matrix))) {
            return Verdict::Singular;
        }
        return conditions[matrix] >= 1e5F ? Verdict::IllConditioned : Verdict::Good;
    }
};

/// `matrices` is [matrix][row][column].
Inverses invertMatrices(Backend& backend, Input matrices, std::size_t side);

} // namespace volute
