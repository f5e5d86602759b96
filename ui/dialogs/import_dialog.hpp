#pragma once

#include "ui/image/plane_canvas.hpp"
#include "ui/model/document.hpp"

#include <QDialog>

class QComboBox;
class QTextBrowser;

namespace volute::ui {

/// How a file is read: its arrays, their axes, the unit, the matrix and the field of view, with the evidence for each
/// and a gridded preview.
class ImportDialog : public QDialog {
    Q_OBJECT

public:
    ImportDialog(const std::string& input, const Recipe& recipe, QWidget* parent);

    [[nodiscard]] const std::string& input() const { return preview_.input(); }
    [[nodiscard]] Recipe recipe() const;

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void listArrays();
    /// The array files in the same folder, as candidates for the trajectory.
    void listNeighbours();
    void showOutcome();
    void showEvidence(const std::optional<Error>& error);

    Recipe given_;
    Document preview_;
    QString arrays_;
    QComboBox* data_;
    QTextBrowser* evidence_;
    PlaneCanvas* canvas_;
    Contrast contrast_;
};

} // namespace volute::ui
