#pragma once

#include "core/base/remedy.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace volute {

enum class Severity : std::uint8_t { Note, Warning };

/// A place in the input, counted from 0 in the order of the file.
struct Location {
    std::optional<std::size_t> readout;
    std::optional<std::size_t> coil;
    std::optional<std::size_t> sample;
};

/// What happened, how often, where first, and what to do. Codes are stable: see docs/findings.md.
struct Finding {
    Severity severity = Severity::Note;
    std::string code;
    std::string message;
    Remedy remedy;
    std::size_t count = 1;
    Location first;
    std::string stage; ///< filled in when the stage ends
};

class Findings {
public:
    void note(std::string code, std::string message, Remedy remedy = {}, std::size_t count = 1, Location first = {});
    void warn(std::string code, std::string message, Remedy remedy, std::size_t count = 1, Location first = {});

    /// Takes over another list. A code that is already here with the same message only gains its count.
    void merge(const Findings& other, const std::string& stage);

    [[nodiscard]] const std::vector<Finding>& all() const { return findings_; }
    [[nodiscard]] const Finding* find(const std::string& code) const;
    [[nodiscard]] std::size_t warningCount() const;

private:
    std::vector<Finding> findings_;
};

/// "readout 7, coil 2, sample 31"; empty when no part is known.
std::string describe(const Location& location);
std::string severityName(Severity severity);

} // namespace volute
