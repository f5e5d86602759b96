#pragma once

#include "ui/model/workspace.hpp"
#include "ui/widgets/banner.hpp"

namespace volute::ui {

/// How the present options fare, for as long as that is true: their error, their warnings, or that they have none.
class VerdictBanner : public Banner {
    Q_OBJECT

public:
    explicit VerdictBanner(Workspace& workspace, QWidget* parent = nullptr);

private:
    void refresh();

    Document& document_;
    /// Where the options came from, until the user changes one.
    QString remark_;
};

} // namespace volute::ui
