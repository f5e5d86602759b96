#pragma once

#include "ui/model/document.hpp"

#include <QWidget>

namespace volute::ui {

/// Each readout's largest value in each coil, with bad data in its own colours. A click selects the sample.
class SignalMapView : public QWidget {
    Q_OBJECT

public:
    explicit SignalMapView(Document& document, QWidget* parent = nullptr);

    [[nodiscard]] QSize sizeHint() const override { return {260, 140}; }

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;

private:
    [[nodiscard]] QRectF area() const;
    void drawLabels(QPainter& painter, const Inspection& inspection) const;

    Document& document_;
};

} // namespace volute::ui
