#include "ui/model/document.hpp"

#include "core/recipe/option.hpp"
#include "core/recipe/shell_command.hpp"
#include "ui/widgets/theme.hpp"

#include <filesystem>

namespace volute::ui {

class Document::Change final : public QUndoCommand {
public:
    Change(Document& document, Recipe after, const QString& title, int gesture)
        : QUndoCommand(title), document_(document), before_(document.recipe_), after_(std::move(after)),
          gesture_(gesture) {}

    void undo() override { document_.apply(before_); }
    void redo() override { document_.apply(after_); }
    [[nodiscard]] int id() const override { return gesture_; }
    bool mergeWith(const QUndoCommand* other) override {
        after_ = static_cast<const Change*>(other)->after_;
        return true;
    }

private:
    Document& document_;
    Recipe before_;
    Recipe after_;
    int gesture_;
};

Document::Document(QObject* parent) : QObject(parent) {
    history_.setUndoLimit(200);
    connect(&worker_, &Worker::finished, this, &Document::finish);
    connect(&worker_, &Worker::inspected, this, &Document::inspect);
    connect(&worker_, &Worker::failed, this, &Document::problem);
}

void Document::open(const std::string& input, const Recipe& recipe) {
    input_ = input;
    recipe_ = recipe;
    outcome_.reset();
    selection_.reset();
    history_.clear();
    inspect(nullptr);
    emit opened();
    emit recipeChanged();
    start(true);
}

void Document::change(const Recipe& recipe, const QString& title, int gesture) {
    if (recipe != recipe_) {
        history_.push(new Change(*this, recipe, title, gesture));
    }
}

void Document::set(const Settings& settings, int gesture) {
    Recipe changed = recipe_;
    try {
        for (const auto& [name, value] : settings) {
            const Option& option = recipeOption(name);
            option.set(changed, value.empty() ? option.get({}) : value);
        }
    } catch (const Error& error) {
        emit problem(error);
        return;
    }
    change(changed, asText(recipeOption(settings.front().first).label), gesture);
}

void Document::apply(const Recipe& recipe) {
    recipe_ = recipe;
    emit recipeChanged();
    if (!isCurrent()) {
        start(false);
    } else {
        emit outcomeChanged();
    }
}

void Document::reload() { start(true); }

void Document::start(bool afresh) {
    if (input_.empty()) {
        return;
    }
    // An option that the method has no use for keeps its value for when it has, and is hidden until then.
    Recipe used = recipe_;
    for (const Option& option : recipeOptions()) {
        if (!option.isUsed(recipe_)) {
            option.set(used, option.get({}));
        }
    }
    worker_.start(input_, used, afresh);
    awaited_.reset();
    inspectionIsStale_ = busy_ = true;
    emit busyChanged();
}

void Document::cancel() {
    worker_.cancel();
    busy_ = false;
    emit busyChanged();
}

void Document::finish(const std::shared_ptr<const Outcome>& outcome) {
    Outcome result = *outcome;
    result.recipe = recipe_;
    const auto& solver = result.report.solver;
    const bool kept = result.picture && solver && solver->stoppedEarly;
    // A kept iterate becomes the number of iterations. Images that were solved before it must then be solved again.
    if (kept && solver && solver->iterations == result.report.recipe.iterations) {
        result.recipe.iterations = result.report.recipe.iterations;
    }
    outcome_ = std::make_shared<const Outcome>(std::move(result));
    busy_ = false;
    if (kept) {
        Recipe counted = recipe_;
        counted.iterations = outcome_->report.recipe.iterations;
        change(counted, tr("Keep an iterate"));
    }
    emit outcomeChanged();
    emit busyChanged();
}

void Document::inspect(const std::shared_ptr<const Inspection>& inspection) {
    inspectionIsStale_ = false;
    if (inspection != inspection_) {
        std::optional<Location> place;
        if (selection_ && inspection_) {
            place = inspection_->prepared->scan.locate(selection_->position);
            place->coil = selection_->coil;
            place->sample = selection_->exact ? place->sample : std::nullopt;
        }
        awaited_ = awaited_ ? awaited_ : place;
        inspection_ = inspection;
        selection_.reset();
        emit inspectionChanged();
        emit selectionChanged();
    }
    if (const auto place = std::exchange(awaited_, std::nullopt); place && inspection_) {
        select(*place);
    }
}

void Document::select(const Selection& selection) {
    selection_ = selection;
    emit selectionChanged();
}

void Document::select(const Location& place) {
    if (inspectionIsStale_ || !inspection_ || !place.readout) {
        awaited_ = place;
        return;
    }
    const std::vector<Readout>& readouts = inspection_->prepared->scan.readouts;
    const auto readout = std::ranges::lower_bound(readouts, *place.readout, {}, &Readout::fileIndex);
    if (readout != readouts.end() && readout->fileIndex == place.readout) {
        const std::size_t sample =
            std::max(place.sample.value_or(0), readout->discardedBefore) - readout->discardedBefore;
        select(
            Selection{readout->first + std::min(sample, readout->samples - 1), place.coil, place.sample.has_value()});
    }
}

std::string Document::commandLine() const {
    Recipe recipe = recipe_;
    if (isCurrent() && outcome_->report.device) {
        recipe.device = outcome_->report.recipe.device;
    }
    // So that it runs in any folder.
    const auto absolute = [](const std::string& path) { return std::filesystem::absolute(path).string(); };
    return commandLineFor(absolute(input_), withPaths(recipe, absolute), "image.nii.gz");
}

} // namespace volute::ui
