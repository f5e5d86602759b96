#pragma once

#include "ui/model/document.hpp"

#include <QSplitter>

class QGridLayout;
class QListWidget;
class QTextBrowser;

namespace volute::ui {

class CandidateList;

/// Whether it is about how the file was read, which the import dialog settles.
bool concernsImport(const Finding& finding);

/// The error, the warnings and the notes. Choosing one shows its place, and offers its remedies as buttons, or as
/// thumbnails where they read the scan another way.
class FindingsPanel : public QSplitter {
    Q_OBJECT

public:
    explicit FindingsPanel(Document& document, QWidget* parent = nullptr);

    /// As if the user had clicked the gravest.
    void chooseFirst();

    /// The thumbnails, for a dock of their own.
    [[nodiscard]] QWidget* readings() const;

signals:
    /// Whether the chosen finding has thumbnails.
    void readingsOffered(bool offered);
    void voxelChosen(const volute::Extent& voxel);
    void gatingRequested();
    void importRequested();
    void bundleRequested();

private:
    void list();
    void explain(int row);
    void offerFixes(const Finding& entry);
    void point(int row);
    void addButton(const QString& title, const std::function<void()>& action);

    Document& document_;
    /// An error stands first, without a code.
    std::vector<Finding> entries_;
    QListWidget* list_;
    QTextBrowser* details_;
    QGridLayout* buttons_;
    CandidateList* candidates_;
};

} // namespace volute::ui
