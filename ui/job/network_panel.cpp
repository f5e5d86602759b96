#include "ui/job/network_panel.hpp"

#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QHeaderView>
#include <QPushButton>
#include <QTreeWidget>

namespace volute::ui {

NetworkPanel::NetworkPanel(Document& document, QWidget* parent) : QWidget(parent), layers_(new QTreeWidget) {
    layers_->setObjectName("layers");
    layers_->setHeaderLabels({tr("Layer"), tr("Sites"), tr("Channels"), tr("Largest")});
    layers_->setRootIsDecorated(false);
    layers_->setFrameShape(QFrame::NoFrame);
    layers_->header()->setStretchLastSection(false);
    layers_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    layers_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    auto* mask = new QPushButton(tr("Show the mask"));
    mask->setObjectName("showMask");
    mask->setToolTip(tr("Where the network works. Elsewhere the image is that of wavelet."));
    auto* compare = new QPushButton(tr("Compare with wavelet"));
    compare->setObjectName("compareWithWavelet");
    compare->setToolTip(tr("Reconstruct with the default wavelet method too, and show both with their residuals"));
    QVBoxLayout* layout = column({layers_});
    layout->addLayout(row({mask, compare}));
    setLayout(layout);
    connect(mask, &QPushButton::clicked, this, &NetworkPanel::maskRequested);
    connect(compare, &QPushButton::clicked, this, &NetworkPanel::comparisonRequested);
    connect(&document, &Document::outcomeChanged, this, [this, &document] { showLayers(document.outcome()->report); });
    connect(&document, &Document::busyChanged, this,
            [this, &document] { setEnabled(document.isCurrent() && document.outcome()->support); });
}

void NetworkPanel::showLayers(const Report& report) {
    layers_->clear();
    if (!report.solver) {
        return;
    }
    for (const LayerStatistics& layer : report.solver->layers) {
        layers_->addTopLevelItem(
            new QTreeWidgetItem({asText(layer.name), QString::number(layer.sites), QString::number(layer.channels),
                                 QString::number(layer.values.largest, 'g', 3)}));
    }
}

} // namespace volute::ui
