#include "ui/scan/misfit_plot.hpp"

#include "ui/widgets/theme.hpp"

namespace volute::ui {

MisfitPlot::MisfitPlot(Document& document)
    : Plot("misfits", tr("readout"), tr("Misfit where readouts overlap (%)")), document_(document) {
    connect(&document, &Document::reportChanged, this, &MisfitPlot::refresh);
    connect(&document, &Document::selectionChanged, this, &MisfitPlot::refresh);
    connect(this, &Plot::picked, this, [this](double readout) {
        const auto gap = [readout](const QPointF& point) { return std::abs(point.x() - readout); };
        document_.select(Location{static_cast<std::size_t>(std::ranges::min(curves().front().points, {}, gap).x())});
    });
}

void MisfitPlot::refresh() {
    const Report* report = document_.report();
    Curve curve{.colour = colours::accent, .style = Style::Dots};
    for (double readout = 0; const float misfit : report != nullptr && report->consistency
                                                      ? std::span(report->consistency->readouts)
                                                      : std::span<const float>()) {
        curve.points.insert(curve.points.end(), std::isnan(misfit) ? 0 : 1, {readout++, 100 * misfit});
    }
    std::vector<Guide> guides{{0, Qt::Horizontal, colours::grid}, {10, Qt::Horizontal, Qt::transparent}};
    if (const auto& selection = document_.selection()) {
        guides.push_back(
            {static_cast<double>(document_.inspection()->prepared->scan.readoutAt(selection->position).fileIndex),
             Qt::Vertical, colours::selection});
    }
    setCurves({std::move(curve)}, std::move(guides));
    setPlaceholder(document_.isBusy()
                       ? QString()
                       : tr("No misfit is known. It needs samples, readouts that overlap, and the check."));
}

} // namespace volute::ui
