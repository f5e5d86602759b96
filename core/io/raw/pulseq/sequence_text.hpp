#pragma once

#include "core/base/error.hpp"
#include "core/base/memory.hpp"

#include <functional>
#include <map>
#include <span>
#include <unordered_map>

namespace volute::pulseq {

/// The words of one line.
using Row = std::span<const std::string_view>;

/// A sequence file as sections of rows, with its shapes.
class SequenceText {
public:
    explicit SequenceText(std::string path);
    SequenceText(const SequenceText&) = delete;

    /// Visits the rows of a section that are not comments. `words` is what each must have, unless it is 0.
    void forEachRow(const std::string& section, std::size_t words, const std::function<void(Row)>& visit) const;

    [[nodiscard]] double real(std::string_view word) const;
    /// A time that is not negative, from so many seconds a unit.
    [[nodiscard]] double seconds(std::string_view word, double unit) const;
    [[nodiscard]] std::size_t whole(std::string_view word) const;
    /// Names the line that the word is on.
    [[nodiscard]] Error wrong(std::string_view word, const std::string& cause) const;

    /// From version 1.4 on, a shape that has as many numbers as samples is not packed.
    void readShapes(bool mayBePlain);
    [[nodiscard]] const Array<double>& shape(std::string_view id) const;

private:
    std::string path_;
    std::string contents_;
    std::map<std::string, std::vector<std::string_view>> sections_;
    std::unordered_map<std::size_t, Array<double>> shapes_;
};

} // namespace volute::pulseq
