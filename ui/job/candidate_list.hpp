#pragma once

#include "ui/model/document.hpp"

#include <QListWidget>

namespace volute::ui {

/// Other ways to read the scan, each with a gridded thumbnail. They are sorted as they come, with the likeliest first.
class CandidateList : public QListWidget {
    Q_OBJECT

public:
    CandidateList(const char* name, Document& document, int side, QWidget* parent = nullptr);

    /// One without options is the scan as it is read now, and stays last. Those that give no image are dropped. A
    /// list that only goes on from the last one keeps its thumbnails.
    void offer(const std::vector<Fix>& fixes);
    [[nodiscard]] bool isComplete() const { return awaited_ == 0; }
    /// The options of the best so far, if no check speaks against it.
    [[nodiscard]] std::optional<Settings> likeliest() const;
    void take(const QListWidgetItem* item);

signals:
    void advanced();

private:
    struct Look;

    void askForLooks();
    void showLook(std::size_t index, const Look& look);

    Document& document_;
    std::vector<Fix> fixes_;
    Recipe recipe_;
    std::size_t awaited_ = 0;
    /// Whether the worker has been asked for the next.
    bool isAsked_ = false;
    unsigned offers_ = 0;
    /// Until then, the selection follows the likeliest.
    bool userHasChosen_ = false;
};

} // namespace volute::ui
