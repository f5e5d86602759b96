#pragma once

#include "core/pipeline/previews.hpp"
#include "ui/model/document.hpp"

#include <QWidget>

class QLabel;
class QPushButton;

namespace volute::ui {

class CandidateList;

/// In the image's place, for a scan that has no trajectory of its own: the files and the patterns that fit it.
class TrajectoryChooser : public QWidget {
    Q_OBJECT

public:
    explicit TrajectoryChooser(Document& document, QWidget* parent = nullptr);

signals:
    void importRequested();

private:
    void search();
    void showProgress();
    void tryPatterns();

    Document& document_;
    QLabel* cause_;
    QLabel* progress_;
    CandidateList* candidates_;
    QPushButton* use_;
    QPushButton* patterns_;
    /// Nothing while they are looked for.
    std::optional<TrajectoryChoices> choices_;
    bool triesPatterns_ = false;
};

} // namespace volute::ui
