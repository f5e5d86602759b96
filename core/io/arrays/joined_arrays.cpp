#include "core/io/arrays/array_file.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/arrays/axis_matching.hpp"

#include <algorithm>

namespace volute {
namespace {

StoredValues allocateDoubles(const StoredArray& array) {
    return allocateValues(array, {NumberType::Kind::Float, sizeof(double)}, std::nullopt);
}

/// Along a new axis that is slowest in memory.
StoredArray stacked(const std::vector<StoredArray>& pieces) {
    StoredArray array = pieces.front();
    array.name = join(pieces, "+", &StoredArray::name);
    array.shape.insert(array.firstAxisFastest ? array.shape.end() : array.shape.begin(), pieces.size());
    array.plain.reset();
    array.loadingBytes = sizeof(double) + divideUp(array.loadingBytes, pieces.size());
    array.load = [pieces, described = array] {
        StoredValues values = allocateDoubles(described);
        std::byte* next = values.bytes.data();
        for (const StoredArray& piece : pieces) {
            const StoredValues loaded = piece.load();
            for (std::size_t i = 0; i < loaded.count; ++i, next += sizeof(double)) {
                const double value = loaded.at(i).real();
                std::memcpy(next, &value, sizeof value);
            }
        }
        return values;
    };
    return array;
}

/// The arrays whose names are the first's with its word, at the start or the end, replaced by each of the others.
std::vector<StoredArray> siblings(const StoredArray& first, const std::vector<StoredArray>& arrays,
                                  const std::vector<std::string_view>& words) {
    const std::string name = lowercase(first.name);
    const std::size_t leaf = name.find_last_of("./") + 1;
    for (const std::size_t at : {name.size() - std::min(name.size(), words[0].size()), leaf}) {
        if (name.compare(at, words[0].size(), words[0]) != 0) {
            continue;
        }
        std::vector<StoredArray> found;
        for (const std::string_view word : words) {
            const auto sibling = std::ranges::find_if(arrays, [&](const StoredArray& other) {
                return !other.isComplex && other.shape == first.shape &&
                       other.firstAxisFastest == first.firstAxisFastest &&
                       lowercase(other.name) == std::string(name).replace(at, words[0].size(), word);
            });
            if (sibling == arrays.end()) {
                break;
            }
            found.push_back(*sibling);
        }
        if (found.size() > 1) {
            return found;
        }
    }
    return {};
}

} // namespace

StoredArray complexAlong(const StoredArray& array, std::size_t position) {
    const ArrayAxes axes = axesOf(array);
    const std::size_t stride = std::ranges::find(axes, position, &ArrayAxis::position)->stride;
    StoredArray joined = array;
    joined.shape[position] = 1;
    joined.isComplex = true;
    if (stride > 1) {
        joined.plain.reset();
        joined.loadingBytes *= static_cast<double>(2 * stride) == array.count() ? 1 : 2;
    }
    joined.load = [load = array.load, stride] {
        StoredValues values = load();
        values.count /= 2;
        values.parts = stride == values.count ? StoredValues::Parts::Split : StoredValues::Parts::Interleaved;
        if (stride == 1 || stride == values.count) {
            return values;
        }
        const Array<std::byte> stored = values.bytes;
        const std::size_t size = values.type.bytes;
        for (std::size_t i = 0; i < 2 * values.count; ++i) {
            const std::size_t source = i / 2 / stride * 2 * stride + i % 2 * stride + i / 2 % stride;
            std::copy_n(&stored[source * size], size, &values.bytes[i * size]);
        }
        return values;
    };
    return joined;
}

std::vector<StoredArray> joinPieces(std::vector<StoredArray> arrays) {
    std::vector<std::vector<std::string_view>> families{{"kx", "ky", "kz"}};
    for (const auto& [real, imaginary] : partNames) {
        families.push_back({real, imaginary});
    }
    // The search is quadratic, so among very many arrays it is kept to those that can matter.
    const double smallest = arrays.size() > limits::largeArraysInFile ? limits::fewestValues : 2;
    for (const std::vector<std::string_view>& words : families) {
        for (const StoredArray& first : std::vector(arrays)) {
            const std::vector<StoredArray> pieces =
                first.count() >= smallest ? siblings(first, arrays, words) : std::vector<StoredArray>{};
            if (pieces.empty()) {
                continue;
            }
            std::erase_if(arrays, [&](const StoredArray& array) {
                return std::ranges::count(pieces, array.name, &StoredArray::name) > 0;
            });
            StoredArray whole = stacked(pieces);
            if (words.front() != "kx") {
                whole = complexAlong(whole, whole.firstAxisFastest ? first.shape.size() : 0);
                whole.shape = first.shape;
            }
            arrays.push_back(std::move(whole));
        }
    }
    return arrays;
}

} // namespace volute
