#pragma once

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

    Document& document_;
    QLabel* cause_;
    QLabel* progress_;
    CandidateList* candidates_;
    QPushButton* use_;
    bool searches_ = false;
};

} // namespace volute::ui
