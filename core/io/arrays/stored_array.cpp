#include "core/io/arrays/stored_array.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"

#include <algorithm>
#include <bit>

namespace volute {

static_assert(std::endian::native == std::endian::little, "the readers and writers assume a little-endian machine");

bool NumberType::isSupported() const {
    return bytes == 4 || bytes == 8 || (kind != Kind::Float && (bytes == 1 || bytes == 2));
}

double StoredValues::integer(std::size_t position) const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[position * type.bytes], type.bytes);
    const std::size_t unused = 64 - 8 * type.bytes;
    return type.kind == NumberType::Kind::Unsigned
               ? static_cast<double>(bits)
               : static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
}

double StoredArray::count() const {
    double product = 1;
    for (const std::size_t size : shape) {
        product *= static_cast<double>(size);
    }
    return product;
}

std::string StoredArray::label() const { return name.empty() ? files.front() : files.front() + ":" + name; }

std::string StoredArray::describe() const {
    return text("{} ({}{}", label(), join(shape, "x"), isComplex ? " complex)" : " real)");
}

std::string StoredArray::formatName() const {
    constexpr std::array names{"NPY", "BART cfl", "MAT v5",   "MAT v7.3",
                               "NPZ", "HDF5",     "RIESLING", "HDF5 of the ISMRM reproducibility challenge",
                               "text"};
    return names.at(static_cast<std::size_t>(format));
}

void StoredValues::swapBytes() {
    for (std::size_t first = 0; first < bytes.size(); first += type.bytes) {
        std::ranges::reverse(std::span(bytes).subspan(first, type.bytes));
    }
}

std::size_t requireRoomFor(const StoredArray& array, NumberType type, std::optional<std::size_t> fileBytes) {
    const double size = array.count() * static_cast<double>(type.bytes * (array.isComplex ? 2 : 1));
    if (fileBytes) {
        limits::requireExpansion(size, *fileBytes, array.label());
    }
    requireMemory(size, array.label() + ": reading it");
    // A small array is let in, so that the job's plan can go on to say what all of it needs.
    if (constexpr double small = 16 << 20; size > small && size > roomInBudget()) {
        throw refusal(text("{}: unpacking it alone needs {} of memory, which [[memory]] has no room for", array.label(),
                           describeBytes(size)),
                      "Raise [[memory]].");
    }
    return static_cast<std::size_t>(size);
}

StoredValues allocateValues(const StoredArray& array, NumberType type, std::optional<std::size_t> fileBytes) {
    return {Array<std::byte>(requireRoomFor(array, type, fileBytes)), type,
            array.isComplex ? StoredValues::Parts::Interleaved : StoredValues::Parts::Real,
            static_cast<std::size_t>(array.count())};
}

void setPlain(StoredArray& array, const PlainLayout& layout) {
    array.plain = layout;
    array.loadingBytes = layout.type.bytes;
    array.load = [described = array, layout] {
        const InputFile file(described.files.front());
        StoredValues values = allocateValues(described, layout.type, file.size());
        file.read(layout.offset, values.bytes);
        if (layout.bigEndian) {
            values.swapBytes();
        }
        return values;
    };
}

} // namespace volute
