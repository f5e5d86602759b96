#pragma once

#include "ui/model/document.hpp"
#include "ui/widgets/plot.hpp"

namespace volute::ui {

/// How far each readout disagrees with those that it overlaps. A click selects one.
class MisfitPlot : public Plot {
    Q_OBJECT

public:
    explicit MisfitPlot(Document& document);

private:
    void refresh();

    Document& document_;
};

} // namespace volute::ui
