#include "ui/model/open_scan.hpp"

#include "ui/widgets/theme.hpp"

#include <QFileInfo>

#include <ranges>

namespace volute::ui {
namespace {

QString lastPartOf(const std::string& path) {
    return asText(QFileInfo(QString::fromStdString(path)).fileName().toStdString());
}

QString describeValue(const Option& option, const std::string& value) {
    const QString label = option.name == "lambda" ? "λ " : asText(option.label) + " ";
    return (option.name == "gating" ? QString() : label) +
           (option.namesFile(value) ? lastPartOf(value) : asText(value));
}

} // namespace

void Result::take(const std::shared_ptr<const Outcome>& made) {
    outcome = made;

    method = made->picture && reference.empty() ? made->report.recipe.method : nullptr;
    warnings = made->report.findings.warningCount();
}

OpenScan::OpenScan(ScanWork work) : ScanWork(std::move(work)) { history.setUndoLimit(200); }

QString OpenScan::fileName() const {
    // Bruker's files have the same name in every scan's folder.
    const QFileInfo file(QString::fromStdString(input));
    return (file.suffix().isEmpty() && !input.empty() ? lastPartOf(file.path().toStdString()) + "/" : QString()) +
           lastPartOf(input);
}

bool OpenScan::markOutdated() {
    bool marked = false;
    for (const std::shared_ptr<Result>& result : results) {
        if (!result->outdated && result->outcome && !result->outcome->report.stamps.firstChanged().empty()) {
            marked = result->outdated = true;
        }
    }
    return marked;
}

std::shared_ptr<Result> OpenScan::holderOf(const std::shared_ptr<const Outcome>& made) const {
    const auto found = std::ranges::find(results, made, &Result::outcome);
    return found == results.end() || !made ? nullptr : *found;
}

std::shared_ptr<Result> OpenScan::resultOf(const Recipe& options) const {
    const auto found = std::ranges::find_if(results, [&](const auto& result) {
        return result->reference.empty() && !result->outdated && result->recipe == options;
    });
    return found == results.end() ? nullptr : *found;
}

std::shared_ptr<Result> OpenScan::resultFor(const Recipe& options) {
    const std::shared_ptr<Result> found = resultOf(options);
    return found ? found : results.emplace_back(std::make_shared<Result>(Result{options}));
}

void OpenScan::record(const std::shared_ptr<const Outcome>& made) {
    constexpr std::size_t mostPassing = 8;
    constexpr std::size_t mostPassingValues = std::size_t{1} << 26;
    markOutdated();
    std::erase_if(results, [](const auto& result) { return result->outdated && !result->kept && !result->isShown(); });
    const std::shared_ptr<Result> newest = resultFor(made->recipe);
    newest->take(made);
    std::size_t count = 0;
    std::size_t values = 0;
    for (std::shared_ptr<Result>& result : std::views::reverse(results)) {
        if (!result->kept && !result->isShown()) {
            values += result->picture() ? result->picture()->image.values.size() : 0;
            result = result != newest && (++count >= mostPassing || values > mostPassingValues) ? nullptr : result;
        }
    }
    std::erase(results, nullptr);
}

QString OpenScan::nameOf(const Result& result) const {
    if (!result.name.isEmpty() || !result.reference.empty()) {
        return result.name.isEmpty() ? lastPartOf(result.reference) : result.name;
    }
    Recipe own = result.recipe;
    own.method = result.method != nullptr ? result.method : own.method;
    QStringList parts{own.choosesMethod && result.method == nullptr ? "auto" : own.method->name};
    parts.front() += own.choosesMethod && result.method != nullptr ? QObject::tr(" (auto)") : QString();
    for (const Option& option : recipeOptions()) {
        if (option.name == "method" || !option.isUsed(own) || option.get(own) == option.get({})) {
            continue;
        }
        // Of named values such as the gating's, only those that are not in all.
        const char* separator = option.value.placeholder.find('=') != std::string::npos ? "," : "";
        const auto piecesIn = [&](const Recipe& options) { return split(option.get(options), separator); };
        std::vector<std::string> pieces = piecesIn(own);
        std::erase_if(pieces, [&](const std::string& piece) {
            return std::ranges::all_of(results, [&](const auto& other) {
                return !other->reference.empty() || std::ranges::count(piecesIn(other->recipe), piece) > 0;
            });
        });
        if (!pieces.empty()) {
            parts << describeValue(option, join(pieces, ", "));
        }
    }
    return (result.outdated ? QObject::tr("of the earlier file: ") : QString()) + parts.join(", ");
}

Recipe carriedOver(Recipe recipe) {
    for (const char* name : {"exclude-readouts", "exclude-coils", "motion", "bins", "readout-weights",
                             "phase-reference", "position", "orientation", "geometry-from", "maps-from", "noise-from",
                             "series-number", "series-description", "study-uid", "study-description"}) {
        recipeOption(name).set(recipe, "");
    }
    std::erase_if(recipe.files,
                  [](const auto& file) { return recipeOption(file.first).value.file == FileKind::OverImage; });
    return recipe;
}

QStringList describeChanges(const Recipe& recipe, const Recipe& from) {
    QStringList parts;
    for (const Option& option : recipeOptions()) {
        if (const std::string value = option.get(recipe); value != option.get(from)) {
            parts << describeValue(option, value);
        }
    }
    return parts;
}

} // namespace volute::ui
