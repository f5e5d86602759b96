#pragma once

#include "ui/model/document.hpp"

#include <QWidget>

class QTreeWidget;

namespace volute::ui {

/// The layers of the learned method's network, and the ways to check its result.
class NetworkPanel : public QWidget {
    Q_OBJECT

public:
    explicit NetworkPanel(Document& document, QWidget* parent = nullptr);

signals:
    void maskRequested();
    void comparisonRequested();

private:
    void showLayers(const Report& report);

    QTreeWidget* layers_;
};

} // namespace volute::ui
