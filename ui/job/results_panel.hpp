#pragma once

#include "ui/model/workspace.hpp"

#include <QTimer>
#include <QWidget>

class QTreeWidget;
class QTreeWidgetItem;

namespace volute::ui {

/// The open scans and their results. A click turns to one, and a tick sets it beside the image. Its actions are for
/// menus too.
class ResultsPanel : public QWidget {
    Q_OBJECT

public:
    explicit ResultsPanel(Workspace& workspace, QWidget* parent = nullptr);

private:
    /// The result is empty in a scan's own row.
    struct Entry {
        std::weak_ptr<OpenScan> scan;
        std::weak_ptr<Result> result;
    };

    QAction* addCommand(const char* name, const QString& title, const QString& brief, const QString& tip,
                        const std::function<void()>& act);
    [[nodiscard]] Entry entryOf(const QTreeWidgetItem* item) const;
    void list();
    void fillRow(QTreeWidgetItem& item, const OpenScan& scan, const Result& result) const;
    void click(const QTreeWidgetItem* item, int column);
    void showMenu(const QPoint& place);

    Workspace& workspace_;
    QTreeWidget* tree_;
    QAction* pin_ = nullptr;
    QAction* sweep_ = nullptr;
    std::vector<Entry> entries_;
    /// The list is made anew only once a click in it is over.
    QTimer later_;
    bool ticked_ = false;
};

} // namespace volute::ui
