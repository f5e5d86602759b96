#pragma once

#include "ui/model/view_state.hpp"

#include <QUndoStack>

namespace volute::ui {

/// A reconstruction of a scan, or an image from a file to compare those with.
struct Result {
    Recipe recipe;
    /// The file, in place of the recipe.
    std::string reference;
    /// The user's own.
    QString name;
    /// Results that are not kept give way to newer ones.
    bool kept = false;
    bool compared = false;
    bool overlaid = false;
    /// One of a sweep, which leaves the comparison when another of it is picked.
    bool swept = false;
    /// Null until it has been made.
    std::shared_ptr<const Outcome> outcome;
    /// What its last making showed, for the list.
    const Method* method = nullptr;
    std::size_t warnings = 0;
    /// One of its files has changed since, so it is no longer what its options give.
    bool outdated = false;

    void take(const std::shared_ptr<const Outcome>& made);
    [[nodiscard]] bool isShown() const { return compared || overlaid; }
    [[nodiscard]] Shown picture() const { return outcome ? outcome->picture : nullptr; }
};

/// What a workspace holds of one scan.
struct ScanWork {
    std::string input;
    Recipe recipe;
    std::vector<std::shared_ptr<Result>> results;
    ViewState view;
};

struct OpenScan : ScanWork {
    explicit OpenScan(ScanWork work = {});

    QUndoStack history;
    /// Of the last job that ended, whatever the options are now.
    std::shared_ptr<const Outcome> outcome;

    [[nodiscard]] QString fileName() const;
    /// Returns whether there was any to mark.
    bool markOutdated();
    /// The one that has this outcome, or null.
    [[nodiscard]] std::shared_ptr<Result> holderOf(const std::shared_ptr<const Outcome>& made) const;
    /// Null if there is none.
    [[nodiscard]] std::shared_ptr<Result> resultOf(const Recipe& options) const;
    /// That result, or a new one.
    std::shared_ptr<Result> resultFor(const Recipe& options);
    /// Lists an image among the results, and drops the oldest of those that are not kept.
    void record(const std::shared_ptr<const Outcome>& made);
    /// The user's name for it; or else its method, and the options that are not the same in all results.
    [[nodiscard]] QString nameOf(const Result& result) const;
};

/// The options that would suit another scan of the same protocol: none that tells of these readouts or this patient.
Recipe carriedOver(Recipe recipe);

/// "Matrix 64x64", for each option that differs.
QStringList describeChanges(const Recipe& recipe, const Recipe& from);

} // namespace volute::ui
