#include "core/io/raw/bruker/parameters.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/text_file.hpp"

#include <utility>

namespace volute::bruker {
namespace {

/// A string wraps over lines, and escapes its own brackets. Leaves `at` after it.
std::string stringAt(std::string_view value, std::size_t& at) {
    std::string contents;
    for (++at; at < value.size() && value[at] != '>'; ++at) {
        at += value[at] == '\\' && at + 1 < value.size() ? 1 : 0;
        contents.append(value[at] == '\n' ? 0 : 1, value[at]);
    }
    ++at;
    return contents;
}

} // namespace

Parameters::Parameters(std::string path) : path_(std::move(path)) {
    const std::string contents = readTextFile(path_, limits::scanHeaderBytes);
    std::string* value = nullptr;
    bool hasEnded = false;
    for (std::size_t begin = 0; begin < contents.size();) {
        const std::size_t end = std::min(contents.find('\n', begin), contents.size());
        std::string_view line = std::string_view(contents).substr(begin, end - begin);
        line.remove_suffix(line.ends_with('\r') ? 1 : 0);
        begin = end + 1;
        if (const std::size_t sign = line.find('='); line.starts_with("##") && sign != std::string_view::npos) {
            hasEnded = hasEnded || line.starts_with("##END");
            value = line.starts_with("##$") ? &values_[std::string(line.substr(3, sign - 3))] : nullptr;
            line = trim(line.substr(sign + 1));
            // An array's sizes have blanks inside their brackets, and a structure has none.
            line.remove_prefix(line.starts_with("( ") ? std::min(line.find(')'), line.size() - 1) + 1 : 0);
        }
        if (value != nullptr && !line.starts_with("$$")) {
            value->append(line).append("\n");
        }
    }
    if (values_.empty() || !hasEnded) {
        throw wrong(values_.empty() ? "it holds no ParaVision parameters" : "it is truncated, and has no ##END");
    }
}

std::vector<std::string> Parameters::words(const std::string& name) const {
    constexpr const char* separators = " \t\n(),";
    const std::string_view value = has(name) ? std::string_view(values_.at(name)) : "";
    std::vector<std::string> found;
    // ParaVision 360 writes n equal values as @n*(value).
    std::size_t repeats = 1;
    for (std::size_t at = value.find_first_not_of(separators); at < value.size();
         at = value.find_first_not_of(separators, at)) {
        std::string next;
        if (value[at] == '<') {
            next = stringAt(value, at);
        } else {
            const std::size_t end = value.find_first_of(separators, at);
            next = value.substr(at, end - at);
            at = end;
            if (next.size() > 2 && next.starts_with('@') && next.ends_with('*')) {
                repeats = parseCount(next.substr(1, next.size() - 2)).value_or(1);
                continue;
            }
        }
        limits::require(static_cast<double>(found.size()) +
                            static_cast<double>(repeats) * std::ceil(static_cast<double>(next.size() + 1) / 64),
                        limits::parameterValues, path_, "values of " + name);
        found.insert(found.end(), std::exchange(repeats, 1), next);
    }
    return found;
}

std::string Parameters::word(const std::string& name) const {
    const std::vector<std::string> all = words(name);
    return all.empty() ? "" : all.front();
}

std::vector<double> Parameters::numbers(const std::string& name) const {
    return mapped<std::vector<double>>(words(name), [&](const std::string& written) {
        if (const auto value = parseReal(written); value && std::abs(*value) < 1e12) {
            return *value;
        }
        throw wrong(text("'{}' in {} is not a usable number", written.substr(0, 40), name));
    });
}

double Parameters::number(const std::string& name, double fallback, std::size_t index) const {
    const std::vector<double> all = numbers(name);
    return index < all.size() ? all[index] : fallback;
}

std::size_t Parameters::count(const std::string& name, std::optional<std::size_t> fallback, std::size_t index) const {
    const double value = number(name, static_cast<double>(fallback.value_or(0)), index);
    if (value < 1 || value != std::floor(value) || value > limits::samples) {
        throw wrong(has(name) ? text("{} is not a valid count", name) : text("it has no {}", name));
    }
    return static_cast<std::size_t>(value);
}

Error Parameters::wrong(const std::string& cause) const {
    return refusal(text("{}: {}", path_, cause), "Copy the scan's whole folder again.");
}

} // namespace volute::bruker
