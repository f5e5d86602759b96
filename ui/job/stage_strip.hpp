#pragma once

#include "ui/model/document.hpp"

#include <QWidget>

class QLabel;

namespace volute::ui {

/// The pipeline's stages with their time and values. The first with a bad value is marked.
class StageStrip : public QWidget {
    Q_OBJECT

public:
    explicit StageStrip(Document& document, QWidget* parent = nullptr);

private:
    void showReport(const Report& report);

    std::vector<std::pair<std::string, QLabel*>> cells_;
};

} // namespace volute::ui
