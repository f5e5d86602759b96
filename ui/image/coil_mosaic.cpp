#include "ui/image/coil_mosaic.hpp"

#include "core/base/statistics.hpp"
#include "ui/widgets/theme.hpp"

#include <QPainter>

#include <numeric>

namespace volute::ui {
namespace {

bool isExcluded(const Recipe& recipe, std::size_t coil) {
    return std::ranges::any_of(recipe.excludedCoils, [coil](const IndexRange& range) { return range.contains(coil); });
}

double energyOf(std::span<const Complex> values) {
    return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus{}, squaredMagnitude);
}

/// On a scale of its own, so that a weak coil can be judged too.
QPixmap tileOf(const Plane& plane, Contrast contrast, bool isPhase, const QSize& size) {
    auto sizes = mapped<std::vector<float>>(plane.values, [](float value) { return std::abs(value); });
    if (const double white = quantile(sizes, 0.999); !isPhase && white > 0) {
        contrast.low *= white / contrast.high;
        contrast.high = white;
    }
    QPixmap tile(size);
    tile.fill(colours::canvas);
    QPainter painter(&tile);
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    QRectF target({}, extentOf(plane).size().scaled(size, Qt::KeepAspectRatio));
    target.moveCenter(QRectF(tile.rect()).center());
    painter.drawImage(target, colouredPlane(plane, contrast));
    return tile;
}

} // namespace

CoilMosaic::CoilMosaic(Scene& scene, QWidget* parent) : QListWidget(parent), scene_(scene) {
    setObjectName("coilMosaic");
    setViewMode(IconMode);
    setMovement(Static);
    setResizeMode(Adjust);
    setSelectionMode(NoSelection);
    setFrameShape(NoFrame);
    connect(&scene, &Scene::changed, this, &CoilMosaic::showScene);
    connect(this, &QListWidget::itemClicked, this, [this](const QListWidgetItem* item) { toggle(row(item)); });
}

void CoilMosaic::resizeEvent(QResizeEvent* event) {
    QListWidget::resizeEvent(event);
    showScene();
}

void CoilMosaic::toggle(int coil) {
    const Recipe& recipe = scene_.document().recipe();
    std::vector<std::size_t> excluded;
    for (std::size_t index = 0; std::cmp_less(index, count()); ++index) {
        excluded.insert(excluded.end(), isExcluded(recipe, index) != std::cmp_equal(index, coil) ? 1 : 0, index);
    }
    if (std::ssize(excluded) == count()) {
        emit scene_.document().problem(
            refusal("an image needs at least one coil", "Take another back before you leave this one out."));
        return;
    }
    scene_.document().set({{"exclude-coils", join(excluded, ",")}});
}

void CoilMosaic::showScene() {
    const Pane& pane = scene_.lead();
    if (scene_.view().source != Source::CoilMosaic) {
        clear();
        return;
    }
    for (int coil = 0; coil < count(); ++coil) {
        item(coil)->setCheckState(isExcluded(scene_.document().recipe(), static_cast<std::size_t>(coil)) ? Qt::Unchecked
                                                                                                         : Qt::Checked);
    }
    // While the job runs again, the old pictures stay.
    if (pane.layer.plane.values.empty() || !scene_.document().hasImage()) {
        return;
    }
    const Image& image = pane.picture->image;
    const auto coils = static_cast<int>(image.volumes());
    const QSize margin(34, fontMetrics().height() + 10);
    int side = 96;
    for (int columns = 1; columns <= coils; ++columns) {
        side = std::max(side, std::min((width() - 20) / columns - margin.width(),
                                       (height() - 4) / ((coils + columns - 1) / columns) - margin.height()));
    }
    setIconSize({side, side});
    setGridSize(iconSize() + margin);
    while (count() > coils) {
        delete item(coils);
    }
    const double whole = energyOf(image.values);
    const std::optional<Consistency>& consistency = scene_.document().outcome()->report.consistency;
    for (int index = 0; index < coils; ++index) {
        const auto coil = static_cast<std::size_t>(index);
        QListWidgetItem* tile = index < count() ? item(index) : new QListWidgetItem(this);
        const double energy = energyOf(image.volume(coil));
        const bool excluded = isExcluded(scene_.document().recipe(), coil);
        const double misfit = consistency && coil < consistency->coils.size() ? consistency->coils[coil] : qQNaN();
        const QString unused = excluded ? tr("left out") : tr("dead");
        tile->setFlags(Qt::ItemIsEnabled);
        tile->setForeground(excluded || energy == 0 ? colours::warning : colours::ink);
        tile->setCheckState(excluded ? Qt::Unchecked : Qt::Checked);
        tile->setIcon(tileOf(planeOf(placeAlone(image, coil), pane.cut, pane.part), *pane.layer.contrast,
                             pane.part == ShownPart::Phase, iconSize()));
        tile->setText(tr("Coil %1: %2")
                          .arg(coil)
                          .arg(energy > 0 && !excluded ? tr("%1%").arg(100 * energy / whole, 0, 'f', 1) : unused));
        tile->setToolTip(std::isnan(misfit)
                             ? QString()
                             : tr("Its readouts disagree by %1% where they overlap.").arg(qRound(100 * misfit)));
    }
}

} // namespace volute::ui
