#pragma once

#include "core/io/file/input_file.hpp"

#include <functional>
#include <optional>

// The binary encoding of the Yardl toolkit, in which MRD version 2 is written. A file begins with its own schema, and
// is decoded by that alone.
namespace volute::yardl {

inline constexpr std::string_view magic = "yardl";

/// A decoded value. An optional that is absent has no type, and any other union is the case that it holds.
struct Value {
    /// The name of its record, enumeration or primitive; or "vector", "array" or "map".
    std::string_view type;
    /// Its name in the record round it.
    std::string_view field;
    double number = 0;
    /// The number as an integer, with all its bits.
    std::uint64_t bits = 0;
    /// Of a string, or an enumeration's symbol.
    std::string text;
    /// A record's fields, or the items of a vector or of a small array.
    std::vector<Value> parts;
    /// Of an array: its sizes, with the last fastest, the type of its items, and where those lie in the file.
    std::vector<std::size_t> shape;
    std::string_view itemType;
    std::size_t offset = 0;

    explicit operator bool() const { return !type.empty(); }
    /// A value without a type if there is no such field or item.
    const Value& operator[](std::string_view name) const;
    [[nodiscard]] const Value& item(std::size_t index) const;
    [[nodiscard]] bool hasField(std::string_view name) const;
};

struct Ending {
    std::string protocol;
    std::size_t bytesLeft;
};

/// Visits the value of each step of the file's protocol, and each item of a step that is a stream, with the step's name
/// and the place that has been reached.  Arrays of integers keep their items, up to
/// `mostItems`.
Ending decode(const InputFile& file, std::size_t mostItems,
              const std::function<void(std::string_view, const Value&, std::size_t)>& visit);

} // namespace volute::yardl
