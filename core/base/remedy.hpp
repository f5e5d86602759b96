#pragma once

#include <functional>
#include <string>
#include <vector>

namespace volute {

// A message mentions an option as [[name]] or [[name value]], in a Remedy's literal or in the format of `text`. Each
// front end then words it in its own way: as a flag, or by the label of a control.

/// Options by their names, with values as a recipe has them.
using Settings = std::vector<std::pair<std::string, std::string>>;

/// Options to set on top of the job's own. A fix keeps every sound readout.
struct Fix {
    Settings options;
    /// By default, the options' own labels and values.
    std::string label;
};

inline Fix setting(const std::string& option, const std::string& value) { return {{{option, value}}}; }

/// What to do about a finding or an error.
struct Remedy {
    Remedy(const char* literal = "", std::vector<Fix> ways = {});
    Remedy(std::string advice, std::vector<Fix> ways = {}) : text(std::move(advice)), fixes(std::move(ways)) {}

    std::string text;
    /// The best first.
    std::vector<Fix> fixes;
};

/// Turns the brackets into control characters, so that a user's own text never passes for a mention.
std::string markMentions(std::string literal);
bool mentionsOption(std::string_view message);
/// Replaces each mention by wording(name, value). The value may be empty.
std::string reworded(std::string_view message,
                     const std::function<std::string(const std::string&, const std::string&)>& wording);

} // namespace volute
