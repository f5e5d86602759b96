#pragma once

#include "core/base/error.hpp"

#include <map>
#include <optional>
#include <vector>

namespace volute::bruker {

/// A ParaVision parameter file, which is JCAMP-DX.
class Parameters {
public:
    Parameters() = default;
    explicit Parameters(std::string path);

    [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
    /// All its values in order, with those of structures too. Strings lose their brackets. None if it is absent.
    [[nodiscard]] std::vector<std::string> words(const std::string& name) const;
    /// The first; empty if it is absent.
    [[nodiscard]] std::string word(const std::string& name) const;
    /// Refuses any value that is not a number.
    [[nodiscard]] std::vector<double> numbers(const std::string& name) const;
    [[nodiscard]] double number(const std::string& name, double fallback, std::size_t index = 0) const;
    /// A whole number from 1 on. Without a fallback, it must be there.
    [[nodiscard]] std::size_t count(const std::string& name, std::optional<std::size_t> fallback = {},
                                    std::size_t index = 0) const;

    [[nodiscard]] Error wrong(const std::string& cause) const;

private:
    std::string path_;
    std::map<std::string, std::string> values_;
};

/// The parameter files of one scan. That of its image may be empty.
struct Protocol {
    Parameters acqp;
    Parameters method;
    Parameters image;
};

} // namespace volute::bruker
