#pragma once

#include "ui/image/scene.hpp"

#include <QListWidget>

namespace volute::ui {

/// The plane on show in each of the file's coils. One that loses its tick is left out of the job.
class CoilMosaic : public QListWidget {
    Q_OBJECT

public:
    explicit CoilMosaic(Scene& scene, QWidget* parent = nullptr);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void showScene();
    void toggle(int coil);

    Scene& scene_;
};

} // namespace volute::ui
