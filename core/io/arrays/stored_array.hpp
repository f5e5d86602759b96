#pragma once

#include "core/base/memory.hpp"
#include "core/base/names.hpp"
#include "core/base/types.hpp"

#include <cstdint>
#include <cstring>
#include <functional>

namespace volute {

enum class AxisRole : std::uint8_t { Sample, Readout, Coil, Slice, Echo, Frame, Average, Partition, Parts };
template <>
inline constexpr std::array enumNames<AxisRole>{"sample", "readout", "coil",      "slice",  "echo",
                                                "frame",  "average", "partition", "complex"};

/// What files call the two parts of a complex value, in lower case.
inline constexpr std::array<std::pair<std::string_view, std::string_view>, 4> partNames{
    {{"real", "imag"}, {"real", "imaginary"}, {"re", "im"}, {"r", "i"}}};

struct NumberType {
    enum class Kind : std::uint8_t { Float, Signed, Unsigned };
    Kind kind = Kind::Float;
    std::size_t bytes = 4;

    bool operator==(const NumberType&) const = default;
    [[nodiscard]] bool isSupported() const;
};

/// An array's values in the order and type of its file, and this machine's byte order.
struct StoredValues {
    enum class Parts : std::uint8_t { Real, Interleaved, Split };

    Array<std::byte> bytes;
    NumberType type;
    Parts parts = Parts::Real;
    std::size_t count = 0;

    void swapBytes();
    [[nodiscard]] std::complex<double> at(std::size_t index) const {
        if (parts == Parts::Interleaved) {
            return {number(2 * index), number(2 * index + 1)};
        }
        return {number(index), parts == Parts::Split ? number(count + index) : 0};
    }
    [[nodiscard]] Complex singleAt(std::size_t index) const {
        return parts == Parts::Interleaved && type == NumberType{}
                   ? Complex(as<float>(2 * index), as<float>(2 * index + 1))
                   : Complex(at(index));
    }

private:
    template <class T> [[nodiscard]] T as(std::size_t position) const {
        T value{};
        std::memcpy(&value, &bytes[position * sizeof value], sizeof value);
        return value;
    }
    [[nodiscard]] double number(std::size_t position) const {
        if (type.kind != NumberType::Kind::Float) {
            return integer(position);
        }
        return type.bytes == 4 ? as<float>(position) : as<double>(position);
    }
    [[nodiscard]] double integer(std::size_t position) const;
};

/// Where values lie in a file, one after the other and not packed.
struct PlainLayout {
    std::size_t offset = 0;
    NumberType type;
    bool bigEndian = false;
};

/// A numeric array in a file, known by its header until `load` is called.
struct StoredArray {
    enum class Format : std::uint8_t { Npy, Cfl, Mat5, Mat73, Npz, Hdf5, Riesling, Challenge, Text };

    Format format = Format::Npy;
    std::vector<std::string> files; ///< the first is the one to name in messages
    std::string name;               ///< empty in a file that holds one array
    std::vector<std::size_t> shape;
    bool firstAxisFastest = true;
    bool isComplex = false;
    std::function<StoredValues()> load;
    /// One for each axis, if the format fixes them.
    std::vector<AxisRole> roles;
    /// The most that `load` holds at once, for each number of the array.
    std::size_t loadingBytes = sizeof(double);
    /// Set if any part of the array can be read alone.
    std::optional<PlainLayout> plain;
    /// True or false for each value: a mask, and neither data nor weights.
    bool isLogical = false;
    /// Why it cannot be read, if it cannot. Its shape is then unknown.
    std::string obstacle;
    /// What of a table is not part of it, in words.
    std::string leftOut;

    /// A double, since a damaged header can claim more than an integer holds.
    [[nodiscard]] double count() const;
    [[nodiscard]] double bytesToLoad() const {
        return count() * static_cast<double>(loadingBytes * (isComplex ? 2 : 1));
    }
    /// FILE or FILE:NAME.
    [[nodiscard]] std::string label() const;
    /// The label, shape and type.
    [[nodiscard]] std::string describe() const;
    [[nodiscard]] std::string formatName() const;
};

/// Room for the array's values, with their parts side by side. Refuses what is beyond the limits: those of memory,
/// and those of expansion from a file of `fileBytes`.
StoredValues allocateValues(const StoredArray& array, NumberType type, std::optional<std::size_t> fileBytes);

/// The same without the room, for values that arrive by and by. Returns the bytes that they will take.
std::size_t requireRoomFor(const StoredArray& array, NumberType type, std::optional<std::size_t> fileBytes);

/// Sets how an array that lies plainly in its first file is loaded.
void setPlain(StoredArray& array, const PlainLayout& layout);

} // namespace volute
