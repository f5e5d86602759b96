#include "core/recipe/time_values.hpp"

#include "core/recipe/option_values.hpp"

namespace volute {
namespace {

/// NAME or NAME=VALUE, with commas between them. Refuses a name that is not among these, or comes twice.
std::map<std::string, std::string> namedValues(const std::string& value, const std::vector<std::string>& names,
                                               const char* example) {
    std::map<std::string, std::string> given;
    for (const std::string& piece : split(lowercase(value), ",")) {
        const std::vector<std::string> sides = split(piece, "=");
        if (sides.size() > 2 || std::ranges::count(names, sides[0]) == 0 ||
            !given.emplace(sides[0], sides.size() == 2 ? sides[1] : "").second) {
            throw refusal(text("'{}' is unknown, or is given twice", piece),
                          text("Write it as {}, with each of these at most once: {}.", example, join(names, ", ")));
        }
    }
    return given;
}

void requireEdgesFit(const GatingChoice& choice) {
    const std::vector<double>& beat = choice.beat;
    if (!beat.empty() && (choice.heart == 0 || beat.size() != (choice.heart == 1 ? 2 : 1) || beat.front() == 1 ||
                          (beat.size() == 2 && beat[0] == beat[1]))) {
        throw refusal(
            "beat does not fit the heart's bins",
            "Give where the first of several bins starts, as in heart=20,beat=0.1, or where a single one starts "
            "and ends, as in heart=1,beat=0.6:0.9.");
    }
    const std::vector<double>& depths = choice.depths;
    if (!depths.empty() && (choice.breathing == 0 || depths.size() != choice.breathing + 1 ||
                            std::ranges::adjacent_find(depths, std::greater_equal{}) != depths.end())) {
        throw refusal("depths does not fit the breathing's bins",
                      "Give their rising edges, one more than there are bins, as in breathing=2,depths=0:0.4:0.9.");
    }
}

} // namespace

GatingChoice parseGating(const std::string& value) {
    constexpr const char* example = "heart=20,breathing=4";
    GatingChoice choice;
    if (lowercase(trim(value)) == "none") {
        return choice;
    }
    for (const auto& [name, given] :
         namedValues(value, {"heart", "breathing", "soft", "invert", "from", "pulse", "beat", "depths"}, example)) {
        if (name == "from") {
            choice.source = parseChoice<GatingSource>(given == "center" ? "centre" : given);
        } else if (name == "pulse") {
            choice.pulse = numberBetween(10, 1000)(given);
        } else if (name == "beat" || name == "depths") {
            (name == "beat" ? choice.beat : choice.depths) =
                mapped<std::vector<double>>(split(given, ":"), numberBetween(0, 1));
        } else if (name == "heart" || name == "breathing") {
            (name == "heart" ? choice.heart : choice.breathing) =
                given.empty() ? 1 : countBetween(given, 1, GatingChoice::mostBins);
        } else if (given.empty()) {
            (name == "soft" ? choice.soft : choice.inverts) = true;
        } else {
            throw refusal(text("{} takes no value", name), text("Write it alone, as in {},{}.", example, name));
        }
    }
    if (!choice.isOn()) {
        throw refusal(text("'{}' names neither the heart nor the breathing", value), text("Write it as {}.", example));
    }
    requireEdgesFit(choice);
    return choice;
}

std::string formatGating(const GatingChoice& choice) {
    std::vector<std::string> pieces{choice.heart > 0 ? text("heart={}", choice.heart) : "",
                                    choice.breathing > 0 ? text("breathing={}", choice.breathing) : "",
                                    choice.soft ? "soft" : "",
                                    choice.inverts ? "invert" : "",
                                    choice.source != GatingSource::Auto ? "from=" + nameOf(choice.source) : "",
                                    choice.pulse ? "pulse=" + exact(*choice.pulse) : "",
                                    choice.beat.empty() ? "" : "beat=" + join(choice.beat, ":", exact),
                                    choice.depths.empty() ? "" : "depths=" + join(choice.depths, ":", exact)};
    std::erase(pieces, "");
    return join(pieces, ",");
}

PenaltyWeights parsePenalties(const std::string& value) {
    std::vector<std::string> names(spacePenalties.begin(), spacePenalties.end());
    std::ranges::copy(allNames<TimeKind>(), std::back_inserter(names));
    PenaltyWeights weights;
    for (const auto& [name, given] : namedValues(value, names, "heart=1,space=0.2")) {
        weights[name] = given.empty() ? 1 : numberBetween(0, 1e4)(given);
    }
    return weights;
}

std::string formatPenalties(const PenaltyWeights& weights) {
    return join(weights, ",", [](const auto& entry) { return entry.first + "=" + exact(entry.second); });
}

FitChoice parseFit(const std::string& value) {
    constexpr std::string_view named = "dictionary:";
    const std::string_view given = trim(value);
    if (lowercase(given).starts_with(named)) {
        return FitChoice(FitKind::Dictionary, std::string(trim(given.substr(named.size()))));
    }
    return FitChoice{
        parseChoice<FitKind>(given.ends_with('*') ? std::string(given.substr(0, given.size() - 1)) + "star" : value)};
}

std::string formatFit(const FitChoice& choice) {
    return nameOf(choice.kind) + (choice.parameter.empty() ? "" : ":" + choice.parameter);
}

} // namespace volute
