#pragma once

#include "ui/model/document.hpp"

#include <QWidget>

class QLabel;
class QPushButton;

namespace volute::ui {

class Plot;

/// The selected readout's k(t) and each coil's signal, and a way to leave it out.
class ReadoutPanel : public QWidget {
    Q_OBJECT

public:
    explicit ReadoutPanel(Document& document, QWidget* parent = nullptr);

private:
    void showSelection();
    void showSignal(const Array<Complex>& values, std::size_t firstSample, const Document::Selection& selection,
                    std::optional<double> marked);

    Document& document_;
    QLabel* name_;
    QPushButton* leaveOut_;
    Plot* path_;
    Plot* signal_;
    /// Only one reading is under way at a time, so that scrubbing does not queue them up.
    bool reading_ = false;
    bool movedOn_ = false;
};

/// The option and its value that leave this readout out as well.
std::pair<std::string, std::string> leavingOut(std::size_t readout, const Recipe& recipe);

} // namespace volute::ui
