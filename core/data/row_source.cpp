#include "core/data/row_source.hpp"

#include <memory>
#include <numeric>

namespace volute {
namespace {

void copyLanes(std::span<const Complex> row, std::size_t first, std::size_t lanes, Complex* out) {
    std::fill(std::copy_n(&row[first], std::min(lanes, row.size() - first), out), out + lanes, Complex());
}

} // namespace

RowSource heldRows(Array<Complex> rows, std::size_t coils) {
    return [held = std::make_shared<const Array<Complex>>(std::move(rows)),
            coils](std::span<const std::size_t> samples, std::size_t firstCoil, std::size_t lanes, Complex* out) {
        for (std::size_t i = 0; i < samples.size(); ++i) {
            copyLanes(std::span(*held).subspan(samples[i] * coils, coils), firstCoil, lanes, out + i * lanes);
        }
    };
}

void forEachStretch(const RowSource& source, std::size_t count, std::size_t firstCoil, std::size_t lanes,
                    const std::function<void(std::size_t, std::span<const Complex>)>& visit) {
    Array<std::size_t> samples;
    Array<Complex> rows;
    for (std::size_t first = 0; first < count; first += samples.size()) {
        samples.resize(std::min(stretchSamples(lanes), count - first));
        std::iota(samples.begin(), samples.end(), first);
        rows.resize(samples.size() * lanes);
        source(samples, firstCoil, lanes, rows.data());
        visit(first, rows);
    }
}

Array<Complex> packLanes(std::span<const Complex> rows, std::size_t coils, std::size_t first, std::size_t lanes) {
    Array<Complex> block(rows.size() / coils * lanes);
    for (std::size_t row = 0; row < rows.size() / coils; ++row) {
        copyLanes(rows.subspan(row * coils, coils), first, lanes, &block[row * lanes]);
    }
    return block;
}

} // namespace volute
