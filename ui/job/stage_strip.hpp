#pragma once

#include "ui/model/document.hpp"

#include <QWidget>

class QLabel;

namespace volute::ui {

/// Each stage's time and range of values, as they become known. The one that runs is blue, one with a warning amber,
/// and one that failed red.
class StageStrip : public QWidget {
    Q_OBJECT

public:
    explicit StageStrip(Document& document, QWidget* parent = nullptr);

private:
    void refresh();

    Document& document_;
    std::vector<std::pair<std::string, QLabel*>> cells_;
};

} // namespace volute::ui
