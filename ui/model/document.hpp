#pragma once

#include "ui/model/worker.hpp"

#include <QUndoStack>

namespace volute::ui {

/// One scan, its options with their history, and what they gave. Every view shows this, and changes go through it.
class Document : public QObject {
    Q_OBJECT

public:
    /// A sample that the inspectors point at, in the inspected scan's flat list.
    struct Selection {
        std::size_t position = 0;
        std::optional<std::size_t> coil;
        /// Whether it is that very sample, and not just its readout.
        bool exact = false;
    };

    explicit Document(QObject* parent = nullptr);

    [[nodiscard]] const std::string& input() const { return input_; }
    [[nodiscard]] const Recipe& recipe() const { return recipe_; }
    /// Each may be null.
    [[nodiscard]] const std::shared_ptr<const Outcome>& outcome() const { return outcome_; }
    [[nodiscard]] const std::shared_ptr<const Inspection>& inspection() const { return inspection_; }
    [[nodiscard]] const std::optional<Selection>& selection() const { return selection_; }
    [[nodiscard]] bool isBusy() const { return busy_; }
    /// Whether the outcome is that of the present options.
    [[nodiscard]] bool isCurrent() const { return !busy_ && outcome_ && outcome_->recipe == recipe_; }
    Worker& worker() { return worker_; }
    QUndoStack& history() { return history_; }

    void open(const std::string& input, const Recipe& recipe);
    /// Changes with the same `gesture`, unless that is -1, are undone as one.
    void change(const Recipe& recipe, const QString& title, int gesture = -1);
    /// Each pair is an option and its value. One that is not valid changes nothing, and is reported.
    void set(const Settings& settings, int gesture = -1);
    void reload();
    void cancel();
    void select(const Selection& selection);
    /// Does nothing for a place without a readout.
    void select(const Location& place);

    /// It gives the bits of the image on show.
    [[nodiscard]] std::string commandLine() const;

signals:
    void opened();
    void recipeChanged();
    void busyChanged();
    void outcomeChanged();
    void inspectionChanged();
    void selectionChanged();
    void problem(const volute::Error& error);

private:
    class Change;

    void apply(const Recipe& recipe);
    void start(bool afresh);
    void finish(const std::shared_ptr<const Outcome>& outcome);
    void inspect(const std::shared_ptr<const Inspection>& inspection);

    std::string input_;
    Recipe recipe_;
    std::shared_ptr<const Outcome> outcome_;
    std::shared_ptr<const Inspection> inspection_;
    std::optional<Selection> selection_;
    /// A place that was chosen before its scan had been inspected.
    std::optional<Location> awaited_;
    bool inspectionIsStale_ = false;
    bool busy_ = false;
    QUndoStack history_;
    Worker worker_;
};

} // namespace volute::ui
