#include "ui/job/network_panel.hpp"

#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QHeaderView>
#include <QPushButton>
#include <QTreeWidget>

namespace volute::ui {

NetworkPanel::NetworkPanel(Scene& scene, QWidget* parent) : QWidget(parent), layers_(new QTreeWidget) {
    layers_->setObjectName("layers");
    layers_->setHeaderLabels({tr("Layer"), tr("Sites"), tr("Channels"), tr("Largest")});
    layers_->setRootIsDecorated(false);
    layers_->setFrameShape(QFrame::NoFrame);
    layers_->header()->setStretchLastSection(false);
    layers_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    layers_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    QPushButton* additions = pushButton("showAdditions", tr("Overlay its additions"),
                                        tr("What the network changed that no sample confirms"));
    QPushButton* mask = pushButton("showMask", tr("Show the mask"),
                                   tr("Where the network works. Elsewhere the image is that of wavelet."));
    QPushButton* compare =
        pushButton("compareWithWavelet", tr("Compare with wavelet"),
                   tr("Reconstruct with the default wavelet method too, and show both with their residuals"));
    QHBoxLayout* layout = row({layers_});
    layout->addLayout(column({additions, mask, compare}));
    setLayout(layout);
    const auto toggle = [&scene](Source& choice, Source source) {
        choice = choice == source ? Source::Image : source;
        scene.update();
    };
    connect(additions, &QPushButton::clicked, this,
            [&scene, toggle] { toggle(scene.view().overlay, Source::Unconfirmed); });
    connect(mask, &QPushButton::clicked, this, [&scene, toggle] { toggle(scene.view().source, Source::Support); });
    connect(compare, &QPushButton::clicked, this, [&scene] {
        Recipe recipe = scene.document().recipe();
        recipe.method = &waveletMethod;
        recipe.lambda.reset();
        recipe.iterations.reset();
        scene.view().source = Source::Image;
        scene.workspace().compareWith(recipe);
    });
    const Document& document = scene.document();
    connect(&document, &Document::outcomeChanged, this, [this, &document] { showLayers(document.outcome()->report); });
    connect(&document, &Document::busyChanged, this, [this, &document] {
        setEnabled(document.isCurrent() && document.outcome()->beside.contains(Source::Support));
    });
}

void NetworkPanel::showLayers(const Report& report) {
    layers_->clear();
    if (!report.solver) {
        return;
    }
    for (const LayerStatistics& layer : report.solver->layers) {
        auto* item = new QTreeWidgetItem(
            layers_, {QString("%1  %2").arg(layers_->topLevelItemCount() + 1).arg(asText(layer.operation)),
                      QString::number(layer.sites), QString::number(layer.channels),
                      QString::number(layer.values.largest, 'g', 3)});
        item->setToolTip(0, "<p>" + asHtml(layer.name));
    }
}

} // namespace volute::ui
