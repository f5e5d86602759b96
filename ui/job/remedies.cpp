#include "ui/job/remedies.hpp"

#include "ui/scan/readout_panel.hpp"
#include "ui/widgets/theme.hpp"

#include <QRegularExpression>

namespace volute::ui {
namespace {

using Settings = std::vector<std::pair<std::string, std::string>>;

bool isValid(const std::string& name, const std::string& value) {
    try {
        Recipe tried;
        recipeOption(name).set(tried, value);
        return value != "error" && !recipeOption(name).namesArray(value);
    } catch (const Error&) {
        return false;
    }
}

/// Options that follow one another are one remedy.
std::vector<Settings> namedIn(const std::string& advice) {
    static const QRegularExpression flag(R"(--([a-z-]+) ([\w-]+(?:\.\d\w*)?))");
    std::vector<Settings> found;
    qsizetype lastEnd = -2;
    for (const QRegularExpressionMatch& match : flag.globalMatch(QString::fromStdString(advice))) {
        const std::pair setting(match.captured(1).toStdString(), match.captured(2).toStdString());
        if (isValid(setting.first, setting.second)) {
            (match.capturedStart() == lastEnd + 1 ? found.back() : found.emplace_back()).push_back(setting);
            lastEnd = match.capturedEnd();
        }
    }
    return found;
}

Settings suggestedFor(const Finding& finding, const Recipe& recipe) {
    static const std::multimap<std::string, std::pair<std::string, std::string>> known{
        {"units-guessed", {"traj-units", "radians"}},
        {"units-guessed", {"traj-units", "cycles-per-pixel"}},
        {"units-guessed", {"traj-units", "cycles-per-fov"}},
        {"units-doubtful", {"traj-units", "auto"}},
        {"out-of-range", {"out-of-range", "rescale"}},
        {"out-of-range", {"out-of-range", "wrap"}},
        {"bad-weight", {"density", "pipe"}},
        {"coverage-gap", {"method", "wavelet"}},
        {"duplicate-coil", {"method", "sense"}},
        {"gpu-failed", {"device", "cpu"}},
        {"stopped-early", {"iterations", ""}}};
    Settings settings;
    for (auto [entry, end] = known.equal_range(finding.code); entry != end; ++entry) {
        settings.push_back(entry->second);
    }
    if (finding.code.empty() && recipe.density == DensityMethod::None) {
        settings.emplace_back("density", "auto");
    }
    return settings;
}

} // namespace

std::vector<Remedy> remediesFor(const Finding& finding, const Recipe& recipe) {
    std::vector<Settings> all = namedIn(finding.remedy);
    std::ranges::for_each(suggestedFor(finding, recipe), [&](const auto& setting) { all.push_back({setting}); });
    std::vector<Remedy> remedies;
    for (Settings& settings : all) {
        const auto& [name, value] = settings.front();
        if (recipeOption(name).get(recipe) != value) {
            QString title = asText(recipeOption(name).label + ": " + (value.empty() ? "default" : value));
            remedies.push_back({std::move(title), std::move(settings)});
        }
    }
    const bool inOneReadout = finding.code == "spike" || finding.code.starts_with("non-finite");
    if (const auto readout = finding.first.readout; readout && inOneReadout) {
        remedies.push_back({QObject::tr("Leave out readout %1").arg(*readout), {leavingOut(*readout, recipe)}});
    }
    return remedies;
}

bool concernsImport(const Finding& finding) {
    const std::string& code = finding.code;
    return code.starts_with("units") || code.starts_with("axes") || code.starts_with("third-column") ||
           code == "matrix-inferred" || code == "odd-header" || code == "trajectory-doubtful";
}

} // namespace volute::ui
