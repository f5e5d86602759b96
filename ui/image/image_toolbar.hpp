#pragma once

#include "ui/image/scene.hpp"

class QActionGroup;
class QComboBox;

namespace volute::ui {

/// The choices above an image: what is shown, how, and what the mouse does. Its actions are for menus too.
class ImageToolbar : public QWidget {
    Q_OBJECT

public:
    explicit ImageToolbar(Scene& scene, QWidget* parent = nullptr);

    [[nodiscard]] Tool tool() const;
    /// Zoom and contrast.
    void resetView();

signals:
    void toolChosen(volute::ui::Tool tool);
    void gatingRequested();

private:
    QAction* addTool(const char* name, const QString& title, const QKeySequence& keys);
    /// The plane that was last clicked.
    void turn(int quarters, bool mirrors);
    void showScene();

    Scene& scene_;
    QActionGroup* tools_;
    QAction* smooth_;
    QAction* remove_;
    QComboBox* comparison_;
    QComboBox* arrangement_;
    QComboBox* source_;
    QComboBox* part_;
    std::vector<Source> offered_;
};

} // namespace volute::ui
