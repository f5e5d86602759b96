#pragma once

#include "ui/image/scene.hpp"

class QTreeWidget;

namespace volute::ui {

/// For the learned method: each layer's sites and largest value, and ways to see what the network did.
class NetworkPanel : public QWidget {
    Q_OBJECT

public:
    explicit NetworkPanel(Scene& scene, QWidget* parent = nullptr);

private:
    void showLayers(const Report& report);

    QTreeWidget* layers_;
};

} // namespace volute::ui
