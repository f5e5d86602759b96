#include "ui/model/document.hpp"

#include "core/recipe/option.hpp"
#include "core/recipe/shell_command.hpp"
#include "ui/widgets/theme.hpp"

#include <filesystem>

namespace volute::ui {

class Document::Change final : public QUndoCommand {
public:
    Change(Document& document, Recipe after, const QString& title, int gesture)
        : QUndoCommand(title), document_(document), before_(document.recipe()), after_(std::move(after)),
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
    connect(&worker_, &Worker::finished, this, &Document::finish);
    connect(&worker_, &Worker::inspected, this, &Document::inspect);
    connect(&worker_, &Worker::failed, this, &Document::problem);
    connect(&worker_, &Worker::reported, this, [this](const std::shared_ptr<const Report>& report) {
        running_ = report;
        if (!gathering_.isActive()) {
            gathering_.start();
        }
    });
    gathering_.setSingleShot(true);
    gathering_.setInterval(60);
    connect(&gathering_, &QTimer::timeout, this, [this] {
        if (busy_) {
            emit reportChanged();
        }
    });
}

const Report* Document::report() const {
    if (busy_) {
        return running_.get();
    }
    return isCurrent() ? &outcome()->report : nullptr;
}

Recipe Document::settledRecipe() const {
    Recipe settled = recipe();
    const auto asksAlike = [&](const Recipe& asked) {
        return asked.method == settled.method && asked.choosesMethod == settled.choosesMethod &&
               asked.fit == settled.fit;
    };
    const Report* known = outcome() && asksAlike(outcome()->recipe) ? &outcome()->report : report();
    if (known != nullptr && !known->recipe.choosesMethod) {
        settled.method = known->recipe.method;
        settled.choosesMethod = false;
    }
    return settled;
}

void Document::show(std::shared_ptr<OpenScan> scan) {
    worker_.start({}, {}, true);
    scan_ = std::move(scan);
    busy_ = false;
    running_.reset();
    awaited_.reset();
    selection_.reset();
    shownImage_ = 0;
    inspect(nullptr);
    emit opened();
    emit recipeChanged();
    if (input().empty()) {
        emit busyChanged();
        emit reportChanged();
    } else {
        bringUpToDate();
    }
}

void Document::change(const Recipe& recipe, const QString& title, int gesture) {
    if (recipe != scan_->recipe) {
        scan_->history.push(new Change(*this, recipe, title, gesture));
    }
}

bool Document::set(const Settings& settings, int gesture) {
    Recipe changed = recipe();
    try {
        for (const auto& [name, value] : settings) {
            const Option& option = recipeOption(name);
            option.set(changed, value.empty() ? option.get({}) : value);
        }
    } catch (const Error& error) {
        emit problem(error);
        return false;
    }
    change(changed, asText(recipeOption(settings.front().first).label), gesture);
    emit accepted();
    return true;
}

void Document::apply(const Recipe& recipe) {
    scan_->recipe = recipe;
    running_.reset();
    emit recipeChanged();
    bringUpToDate();
}

void Document::bringUpToDate() {
    scan_->markOutdated();
    const std::shared_ptr<Result> known = scan_->resultOf(recipe());
    if (!known || !known->picture()) {
        start(false);
        return;
    }
    scan_->outcome = known->outcome;
    worker_.recall(input(), recipe());
    inspectionIsStale_ = true;
    announce();
}

void Document::reload() { start(true); }

void Document::start(bool afresh) {
    if (input().empty()) {
        return;
    }
    worker_.start(input(), recipe(), afresh);
    awaited_.reset();
    running_.reset();
    inspectionIsStale_ = busy_ = true;
    emit busyChanged();
    emit reportChanged();
}

void Document::cancel() {
    worker_.cancel();
    busy_ = false;
    emit busyChanged();
    emit reportChanged();
}

void Document::finish(const std::shared_ptr<const Outcome>& outcome) {
    scan_->outcome = outcome;
    const auto& solver = outcome->report.solver;
    if (!outcome->picture || !solver || !solver->stoppedEarly) {
        if (outcome->picture) {
            scan_->record(outcome);
        }
        announce();
        return;
    }
    // A kept iterate becomes the number of iterations. Images that were solved before it must then be solved again.
    Outcome counted = *outcome;
    counted.recipe.iterations = outcome->report.recipe.iterations;
    if (solver->iterations == counted.recipe.iterations) {
        scan_->record(std::make_shared<const Outcome>(counted));
    }
    counted.recipe == recipe() ? announce() : change(counted.recipe, tr("Keep an iterate"));
}

void Document::announce() {
    busy_ = false;
    running_.reset();
    const std::shared_ptr<OpenScan> announced = scan_;
    emit outcomeChanged();
    // Whoever heard that may have turned to another scan.
    if (scan_ == announced) {
        emit busyChanged();
        emit reportChanged();
    }
}

void Document::setShownImage(std::size_t image) {
    if (std::exchange(shownImage_, image) != image) {
        emit shownImageChanged();
    }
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
    Recipe recipe = settledRecipe();
    if (isCurrent() && outcome()->report.device) {
        recipe.device = outcome()->report.recipe.device;
    }
    // So that it runs in any folder.
    const auto absolute = [](const std::string& path) { return std::filesystem::absolute(path).string(); };
    return commandLineFor(absolute(input()), withPaths(recipe, absolute), "image.nii.gz");
}

} // namespace volute::ui
