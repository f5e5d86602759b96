#pragma once

#include <QTextBrowser>

namespace volute {
struct Report;
}

namespace volute::ui {

/// Every finding with its place and remedy, warnings first.
class FindingsPanel : public QTextBrowser {
public:
    void showReport(const Report& report);
};

/// What was read and decided.
class ScanPanel : public QTextBrowser {
public:
    void showReport(const Report& report);
};

} // namespace volute::ui
