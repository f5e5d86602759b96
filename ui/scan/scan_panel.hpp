#pragma once

#include "ui/model/document.hpp"

#include <QTextBrowser>

namespace volute::ui {

/// What was read and decided, the header's fields, and which readouts were used or left out and why.
class ScanPanel : public QTextBrowser {
    Q_OBJECT

public:
    explicit ScanPanel(Document& document, QWidget* parent = nullptr);

private:
    void refresh();

    Document& document_;
};

} // namespace volute::ui
