#include "ui/job/results_panel.hpp"

#include "core/io/open_scan.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QFileInfo>
#include <QHeaderView>
#include <QInputDialog>
#include <QMenu>
#include <QScrollBar>
#include <QTreeWidget>

namespace volute::ui {
namespace {

bool isMissing(const OpenScan& scan) {
    return !QFileInfo::exists(QString::fromStdString(filesNamedBy(scan.input).front()));
}

} // namespace

ResultsPanel::ResultsPanel(Workspace& workspace, QWidget* parent)
    : QWidget(parent), workspace_(workspace), tree_(new QTreeWidget) {
    tree_->setObjectName("results");
    tree_->setColumnCount(2);
    tree_->setHeaderHidden(true);
    tree_->setFrameShape(QFrame::NoFrame);
    tree_->setRootIsDecorated(false);
    tree_->setItemsExpandable(false);
    tree_->setIndentation(8);
    tree_->setIconSize({13, 13});
    tree_->setTextElideMode(Qt::ElideRight);
    tree_->setSelectionMode(QAbstractItemView::NoSelection);
    tree_->setFocusPolicy(Qt::NoFocus);
    tree_->setContextMenuPolicy(Qt::CustomContextMenu);
    tree_->header()->setStretchLastSection(false);
    tree_->header()->setMinimumSectionSize(20);
    tree_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    tree_->header()->resizeSection(1, 20);
    QVBoxLayout* layout = column({tree_}, 2);
    layout->addLayout(row({}));
    setLayout(layout);
    Document& document = workspace.document();
    pin_ = addCommand("pin", tr("Pin this result to compare"), tr("Pin"),
                      tr("Keep this result, and show it beside the next ones (P)"),
                      [this, &document] { workspace_.compareWith(document.recipe()); });
    pin_->setShortcut(Qt::Key_P);
    sweep_ = addCommand("sweep", tr("Sweep lambda"), tr("Sweep λ"),
                        tr("Show the image with a tenth of this lambda up to ten times it, to pick one"),
                        [this] { workspace_.sweepLambda(); });
    addCommand("reference", tr("Compare with a NIfTI or DICOM image…"), tr("Reference…"),
               tr("Set a NIfTI file, or the series of a DICOM file, beside the image"), [this, &document] {
                   chooseFile(this, tr("Open a NIfTI file, or one file of a DICOM series"),
                              QFileInfo(QString::fromStdString(document.input())).path(), tr("All files (*)"), {},
                              [this](const QString& path) { workspace_.addReference(path.toStdString()); });
               });
    later_.setSingleShot(true);
    connect(&later_, &QTimer::timeout, this, &ResultsPanel::list);
    connect(&workspace, &Workspace::changed, this, [this, &document] {
        pin_->setEnabled(document.hasImage());
        sweep_->setEnabled(document.hasImage() && document.outcome()->report.recipe.method->takes("lambda"));
        later_.start();
    });
    connect(tree_, &QTreeWidget::itemPressed, this, [this] { ticked_ = false; });
    connect(tree_, &QTreeWidget::itemChanged, this, [this](const QTreeWidgetItem* item) {
        if (const Workspace::ResultPointer result = entryOf(item).result.lock()) {
            ticked_ = true;
            result->compared = item->checkState(0) == Qt::Checked;
            result->kept = result->kept || result->compared;
            workspace_.resultsEdited();
        }
    });
    connect(tree_, &QTreeWidget::itemClicked, this, &ResultsPanel::click);
    connect(tree_, &QWidget::customContextMenuRequested, this, &ResultsPanel::showMenu);
}

QAction* ResultsPanel::addCommand(const char* name, const QString& title, const QString& brief, const QString& tip,
                                  const std::function<void()>& act) {
    QAction* action = addAction(title, this, act);
    action->setIconText(brief);
    action->setToolTip(tip);
    auto* button = new QToolButton;
    button->setObjectName(name);
    button->setDefaultAction(action);
    button->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    layout()->itemAt(1)->layout()->addWidget(button);
    return action;
}

ResultsPanel::Entry ResultsPanel::entryOf(const QTreeWidgetItem* item) const {
    return item == nullptr ? Entry() : entries_.at(item->data(0, Qt::UserRole).toUInt());
}

void ResultsPanel::fillRow(QTreeWidgetItem& item, const OpenScan& scan, const Result& result) const {
    const Document& document = workspace_.document();

    item.setText(0, (result.warnings > 0 ? "⚠ " : "") + scan.nameOf(result));
    QFont lasting = font();
    lasting.setItalic(!result.kept);
    item.setFont(0, lasting);
    item.setCheckState(0, result.compared ? Qt::Checked : Qt::Unchecked);
    if (result.outcome && result.outcome->report.error) {
        item.setIcon(0, icon("error"));
    } else if (result.kept) {
        item.setIcon(0, icon(result.reference.empty() ? "pin" : "image"));
    }
    const QString fate =
        result.kept ? QString() : tr(" Newer results push it out, unless it has been ticked or pinned.");
    item.setToolTip(0,
                    tr("<b>%1</b><br>Tick it to set it beside the image.%2").arg(item.text(0).toHtmlEscaped(), fate));
    if (&scan == document.scan().get() && (document.isCurrent() ? result.outcome == document.outcome()
                                                                : scan.resultOf(document.recipe()).get() == &result)) {
        item.setBackground(0, palette().highlight());
        item.setBackground(1, palette().highlight());
    }
}

void ResultsPanel::list() {
    const QSignalBlocker blocker(tree_);
    const int scrolled = tree_->verticalScrollBar()->value();
    const std::size_t before = std::exchange(entries_, {}).size();
    tree_->clear();
    const auto addRow = [this](QTreeWidgetItem* item, const Entry& entry, const QString& removal) {
        item->setData(0, Qt::UserRole, static_cast<uint>(entries_.size()));
        item->setIcon(1, icon("cancel"));
        item->setToolTip(1, removal);
        entries_.push_back(entry);
        return item;
    };
    const QTreeWidgetItem* last = nullptr;
    for (const Workspace::ScanPointer& scan : workspace_.scans()) {
        QTreeWidgetItem* top = addRow(new QTreeWidgetItem(tree_, {scan->fileName()}), {scan}, tr("Close this scan"));
        top->setToolTip(0, "<p>" + asHtml(scan->input));
        if (isMissing(*scan)) {
            top->setIcon(0, icon("error"));
            top->setText(0, tr("%1 is missing: click to find it").arg(scan->fileName()));
        }
        QFont heading = font();
        heading.setBold(scan == workspace_.document().scan());
        top->setFont(0, heading);
        for (const Workspace::ResultPointer& result : scan->results) {
            fillRow(*addRow(new QTreeWidgetItem(top), {scan, result}, tr("Remove this result")), *scan, *result);
        }
        const QTreeWidgetItem* end = top->childCount() > 0 ? top->child(top->childCount() - 1) : top;
        last = heading.bold() ? end : last;
    }
    tree_->expandAll();
    tree_->verticalScrollBar()->setValue(scrolled);
    if (entries_.size() > before) {
        tree_->scrollToItem(last);
    }
}

void ResultsPanel::click(const QTreeWidgetItem* item, int column) {
    const Workspace::ScanPointer scan = entryOf(item).scan.lock();
    const Workspace::ResultPointer result = entryOf(item).result.lock();
    if (std::exchange(ticked_, false) || !scan) {
        return;
    }
    if (column == 1) {
        result ? workspace_.remove(result) : workspace_.close(scan);
    } else if (isMissing(*scan) && (!result || !result->picture())) {
        chooseFile(this, tr("Where is %1 now?").arg(scan->fileName()),
                   QFileInfo(QString::fromStdString(scan->input)).path(), tr("All files (*)"), {},
                   [this, scan](const QString& path) { workspace_.relocate(scan, path.toStdString()); });
    } else if (result && result->reference.empty()) {
        workspace_.use(result);
    } else {
        workspace_.show(scan);
    }
}

void ResultsPanel::showMenu(const QPoint& place) {
    const Entry entry = entryOf(tree_->itemAt(place));
    const Workspace::ScanPointer scan = entry.scan.lock();
    const Workspace::ResultPointer result = entry.result.lock();
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    if (result) {
        menu->addAction(tr("Rename…"), this, [this, scan, result] {
            auto* dialog = new QInputDialog(this);
            dialog->setAttribute(Qt::WA_DeleteOnClose);
            dialog->setLabelText(tr("A name for this result, or none to have it named by its options:"));
            dialog->setTextValue(scan->nameOf(*result));
            connect(dialog, &QInputDialog::textValueSelected, this, [this, result](const QString& name) {
                result->name = name.trimmed();
                result->kept = true;
                workspace_.resultsEdited();
            });
            dialog->open();
        });
        menu->addAction(tr("Remove"), this, [this, result] { workspace_.remove(result); });
    } else if (scan) {
        menu->addAction(tr("Give it the present options"), this,
                        [this, scan] {
                            const Recipe recipe = carriedOver(workspace_.document().recipe());
                            workspace_.show(scan);
                            workspace_.document().change(recipe, tr("Carry the options over"));
                        })
            ->setEnabled(scan != workspace_.document().scan());
        menu->addAction(tr("Close"), this, [this, scan] { workspace_.close(scan); });
    }
    menu->addSeparator();
    menu->addActions(actions());
    menu->popup(tree_->viewport()->mapToGlobal(place));
}

} // namespace volute::ui
