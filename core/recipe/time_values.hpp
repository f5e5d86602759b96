#pragma once

#include "core/gating/gating.hpp"
#include "core/methods/method.hpp"

// The text of the options for scans that move and change, in the manner of option_values.hpp.
namespace volute {

/// "heart=20,breathing=4", perhaps with soft, invert, from=SOURCE, pulse=BPM, beat=START[:END] and depths=EDGE:….
GatingChoice parseGating(const std::string& value);
std::string formatGating(const GatingChoice& choice);

/// "heart=1,space=0.2".
PenaltyWeights parsePenalties(const std::string& value);
std::string formatPenalties(const PenaltyWeights& weights);

enum class FitKind : std::uint8_t { None, T1, T1Star, T2Star, B0, Dictionary };
template <> inline constexpr std::array enumNames<FitKind>{"none", "t1", "t1star", "t2star", "b0", "dictionary"};

struct FitChoice {
    FitChoice() = default;
    explicit FitChoice(FitKind chosen, std::string name = {}) : kind(chosen), parameter(std::move(name)) {}

    FitKind kind = FitKind::None;
    /// The dictionary's array of the values that are mapped, if it has several.
    std::string parameter;

    bool operator==(const FitChoice&) const = default;
    [[nodiscard]] bool isRecovery() const { return kind == FitKind::T1 || kind == FitKind::T1Star; }
    [[nodiscard]] bool isOverEchoes() const { return kind == FitKind::T2Star || kind == FitKind::B0; }
};
/// A kind, or "dictionary:NAME".
FitChoice parseFit(const std::string& value);
std::string formatFit(const FitChoice& choice);

} // namespace volute
