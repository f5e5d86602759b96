#pragma once

#include "ui/model/open_scan.hpp"
#include "ui/model/worker.hpp"

#include <QTimer>

namespace volute::ui {

/// The scan that is being worked on: its options with their history, and what they gave. Every view shows this, and
/// changes go through it.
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

    /// Never null; without an input while nothing is open.
    [[nodiscard]] const std::shared_ptr<OpenScan>& scan() const { return scan_; }
    [[nodiscard]] const std::string& input() const { return scan_->input; }
    [[nodiscard]] const Recipe& recipe() const { return scan_->recipe; }
    /// With the method that was chosen for it, as far as that is known.
    [[nodiscard]] Recipe settledRecipe() const;
    /// Each may be null. The report is that of the running job, or else of the present options.
    [[nodiscard]] const std::shared_ptr<const Outcome>& outcome() const { return scan_->outcome; }
    [[nodiscard]] const Report* report() const;
    [[nodiscard]] const std::shared_ptr<const Inspection>& inspection() const { return inspection_; }
    [[nodiscard]] const std::optional<Selection>& selection() const { return selection_; }
    /// Which of the job's images is on show.
    [[nodiscard]] std::size_t shownImage() const { return shownImage_; }
    [[nodiscard]] bool isBusy() const { return busy_; }
    /// Whether the outcome is that of the present options.
    [[nodiscard]] bool isCurrent() const { return !busy_ && outcome() && outcome()->recipe == recipe(); }
    [[nodiscard]] bool hasImage() const { return isCurrent() && outcome()->picture; }
    Worker& worker() { return worker_; }

    /// Turns to that scan, and reconstructs it unless its image is known.
    void show(std::shared_ptr<OpenScan> scan);
    /// Changes with the same `gesture`, unless that is -1, are undone as one.
    void change(const Recipe& recipe, const QString& title, int gesture = -1);
    /// Each pair is an option and its value. One that is not valid changes nothing, is reported, and gives false.
    bool set(const Settings& settings, int gesture = -1);
    void reload();
    void cancel();
    void select(const Selection& selection);
    /// Does nothing for a place without a readout.
    void select(const Location& place);
    void setShownImage(std::size_t image);

    /// It gives the bits of the image on show.
    [[nodiscard]] std::string commandLine() const;

signals:
    /// Another scan, or none.
    void opened();
    void recipeChanged();
    void busyChanged();
    void reportChanged();
    /// There is one.
    void outcomeChanged();
    void inspectionChanged();
    void selectionChanged();
    void shownImageChanged();
    void problem(const volute::Error& error);
    /// Options were set, so an earlier problem with them is past.
    void accepted();

private:
    class Change;

    void apply(const Recipe& recipe);
    /// Unless the image is known.
    void bringUpToDate();
    void start(bool afresh);
    void finish(const std::shared_ptr<const Outcome>& outcome);
    void announce();
    void inspect(const std::shared_ptr<const Inspection>& inspection);

    std::shared_ptr<OpenScan> scan_ = std::make_shared<OpenScan>();
    std::shared_ptr<const Report> running_;
    /// Stages may follow each other far faster than panels can be redrawn.
    QTimer gathering_;
    std::shared_ptr<const Inspection> inspection_;
    std::optional<Selection> selection_;
    /// A place that was chosen before its scan had been inspected.
    std::optional<Location> awaited_;
    std::size_t shownImage_ = 0;
    bool inspectionIsStale_ = false;
    bool busy_ = false;
    Worker worker_;
};

} // namespace volute::ui
