#pragma once

#include "core/base/error.hpp"
#include "core/base/memory.hpp"

#include <array>
#include <functional>
#include <map>
#include <span>

// The text files of a Philips export: the .list, which indexes the .data file, and the .sin, which has the protocol.
namespace volute::philips {

/// The columns of a vector's line, after its type.
enum Column : std::uint8_t {
    Mix,
    Dynamic,
    Cardiac,
    Echo,
    Location,
    Channel,
    Extra1,
    Extra2,
    Ky,
    Kz,
    Unused,
    Average,
    Sign,
    Rf,
    Grad,
    Encoding,
    SinceBeat,
    Beat,
    Bytes,
    Offset,
    Columns
};

/// One channel of one readout.
struct Vector {
    std::string_view type;
    std::array<std::int64_t, Columns> values;

    std::int64_t operator[](Column column) const { return values.at(column); }
};

/// Named values, each for a mix, an echo and a location.
class Settings {
public:
    using Place = std::array<std::int64_t, 3>;

    /// From a line's words: three numbers, a name, a colon and values. Passes over any other line.
    void add(std::span<const std::string_view> words);

    /// At this place, or else for its echo, or its mix, or wherever it comes first. None if it is absent.
    [[nodiscard]] std::vector<std::string> words(const std::string& name, const Place& place = {}) const;
    [[nodiscard]] double number(const std::string& name, double fallback, const Place& place = {},
                                std::size_t index = 0) const;
    [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }

private:
    std::map<std::string, std::map<Place, std::vector<std::string>>> values_;
};

struct ListFile {
    Settings settings;
    std::string scanName;
};

bool isListFile(const std::string& path);
/// Visits its vectors in order. Without a visitor, only its beginning is read.
ListFile readList(const std::string& path, const std::function<void(const Vector&)>& visit);

/// The .sin of the same name, or else the only one beside it that agrees with it; empty if there is none.
std::string findProtocol(const std::string& listPath, const Settings& list);
Settings readProtocol(const std::string& path);

} // namespace volute::philips
