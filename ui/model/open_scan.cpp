#include "ui/model/open_scan.hpp"

#include "ui/widgets/theme.hpp"

#include <QFileInfo>

#include <ranges>

namespace volute::ui {
namespace {

QString lastPartOf(const std::string& path) {
    return asText(QFileInfo(QString::fromStdString(path)).fileName().toStdString());
}

} // namespace

OpenScan::OpenScan(ScanWork work) : ScanWork(std::move(work)) { history.setUndoLimit(200); }

QString OpenScan::fileName() const { return lastPartOf(input); }

std::shared_ptr<Result> OpenScan::resultOf(const Recipe& options) const {
    const auto found = std::ranges::find_if(
        results, [&](const auto& result) { return result->reference.empty() && result->recipe == options; });
    return found == results.end() ? nullptr : *found;
}

std::shared_ptr<Result> OpenScan::resultFor(const Recipe& options) {
    const std::shared_ptr<Result> found = resultOf(options);
    return found ? found : results.emplace_back(std::make_shared<Result>(Result{options}));
}

void OpenScan::record(const std::shared_ptr<const Outcome>& made) {
    constexpr std::size_t mostPassing = 4;
    constexpr std::size_t mostPassingValues = std::size_t{1} << 26;
    const std::shared_ptr<Result> newest = resultFor(made->recipe);
    newest->outcome = made;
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
    const QStringList differences = describeOptions(result.recipe, [&](const Option& option) {
        const bool isUsed = option.isUsed(result.picture() ? result.outcome->report.recipe : result.recipe);
        return option.name != "method" && isUsed && std::ranges::any_of(results, [&](const auto& other) {
                   return other->reference.empty() && option.get(other->recipe) != option.get(result.recipe);
               });
    });
    QString method =
        asText(recipeOption("method").get(result.picture() ? result.outcome->report.recipe : result.recipe));
    method += result.recipe.choosesMethod && result.picture() ? QObject::tr(" (auto)") : QString();
    return (QStringList{method} + differences).join(", ");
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

QStringList describeOptions(const Recipe& recipe, const std::function<bool(const Option&)>& differs) {
    QStringList parts;
    for (const Option& option : recipeOptions()) {
        if (const std::string value = option.get(recipe); value != option.get({}) && differs(option)) {
            parts << (option.name == "lambda" ? "λ" : asText(option.label)) + " " +
                         (option.namesFile(value) ? lastPartOf(value) : asText(value));
        }
    }
    return parts;
}

} // namespace volute::ui
