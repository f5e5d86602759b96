#include "ui/job/candidate_list.hpp"

#include "core/pipeline/previews.hpp"
#include "ui/image/plane_canvas.hpp"
#include "ui/widgets/theme.hpp"

#include <QPainter>

namespace volute::ui {
namespace {

constexpr int indexRole = Qt::UserRole;
constexpr int doubtRole = Qt::UserRole + 1;
constexpr int plausibleRole = Qt::UserRole + 2;

class CandidateItem final : public QListWidgetItem {
public:
    using QListWidgetItem::QListWidgetItem;

    bool operator<(const QListWidgetItem& other) const override {
        const auto rank = [](const QListWidgetItem& item) {
            return std::pair(std::round(200 * item.data(doubtRole).toDouble()), item.data(indexRole).toInt());
        };
        return rank(*this) < rank(other);
    }
};

QIcon tileOf(const QImage& pixels, const QSizeF& shape, const QSize& size) {
    QPixmap tile(size);
    tile.fill(colours::canvas);
    QRectF target({}, shape.scaled(size, Qt::KeepAspectRatio));
    target.moveCenter(QRectF(tile.rect()).center());
    QPainter painter(&tile);
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    painter.drawImage(target, pixels);
    painter.end();
    QIcon icon(tile);
    icon.addPixmap(tile, QIcon::Selected);
    return icon;
}

QString verdictOn(const Report& report) {
    const std::size_t warnings = report.findings.warningCount();
    const QString warned =
        warnings > 0 ? "⚠ " + asText(counted(warnings, "warning")) : QObject::tr("cannot be checked");
    const double misfit = report.consistency.value_or(Consistency()).misfit;
    return std::isnan(misfit) ? warned
                              : QObject::tr("misfit %1%%2").arg(qRound(100 * misfit)).arg(warnings > 0 ? " ⚠" : "");
}

} // namespace

struct CandidateList::Look {
    /// Null if there is no image.
    QImage pixels;
    QSizeF shape;
    double doubt = 0;
    bool isRefuted = false;
    QString verdict;
    QString details;

    static Look of(const std::string& input, Recipe recipe, const Fix& fix, Observer& observer) {
        std::ranges::for_each(fix.options,
                              [&](const auto& option) { recipeOption(option.first).set(recipe, option.second); });
        const Preview preview = previewOf(input, recipe, observer);
        if (!preview.image) {
            return {};
        }
        const Placed placed = placeAlone(*preview.image, preview.image->slices() / 2);
        const Plane plane = planeOf(
            placed, cutAcross(placed, dimensionsOf(placed.size) == 3 ? normalAxes(placed)[0] : 2, placed.centre()),
            ShownPart::Magnitude);
        Look look{colouredPlane(plane, {0, preview.image->displayWhite()}), extentOf(plane).size(), preview.doubt(),
                  preview.isRefuted(), verdictOn(preview.report)};
        for (const Finding& finding : preview.report.findings.all()) {
            look.details += finding.severity == Severity::Warning ? "<p>" + asHtml(finding.message) : QString();
        }
        return look;
    }
};

CandidateList::CandidateList(const char* name, Document& document, int side, QWidget* parent)
    : QListWidget(parent), document_(document) {
    setObjectName(name);
    setViewMode(IconMode);
    setMovement(Static);
    setResizeMode(Adjust);
    setFrameShape(NoFrame);
    setIconSize({side, side});
    setGridSize({side * 4 / 3, side + 3 * fontMetrics().height() + 10});
    setWordWrap(true);
    setTextElideMode(Qt::ElideMiddle);
    viewport()->setCursor(Qt::PointingHandCursor);
    connect(this, &QListWidget::itemPressed, this, [this] { userHasChosen_ = true; });
    connect(&document.worker(), &Worker::dropped, this, [this] { isAsked_ = false; });
}

void CandidateList::offer(const std::vector<Fix>& fixes) {
    if (document_.recipe() != recipe_ ||
        std::ranges::mismatch(fixes_, fixes, {}, &Fix::options, &Fix::options).in1 != fixes_.end()) {
        ++offers_;
        fixes_.clear();
        recipe_ = document_.recipe();
        awaited_ = 0;
        userHasChosen_ = isAsked_ = false;
        clear();
    }
    for (const Fix& fix : std::span(fixes).subspan(fixes_.size())) {
        auto* item = new CandidateItem(tileOf({}, {}, iconSize()), asText(fix.label) + "\n…", this);
        item->setData(indexRole, static_cast<int>(fixes_.size()));
        item->setData(doubtRole, 1e9);
        fixes_.push_back(fix);
        ++awaited_;
    }
    setCurrentRow(std::max(currentRow(), 0));
    askForLooks();
}

std::optional<Settings> CandidateList::likeliest() const {
    return count() > 0 && item(0)->data(plausibleRole).toBool()
               ? std::optional(fixes_[item(0)->data(indexRole).toUInt()].options)
               : std::nullopt;
}

// One at a time, so that whatever else is asked of the worker has its turn.
void CandidateList::askForLooks() {
    if (awaited_ == 0 || !document_.isCurrent() || std::exchange(isAsked_, true)) {
        return;
    }
    const std::size_t index = fixes_.size() - awaited_;
    document_.worker().ask(
        this,
        [input = document_.input(), recipe = usedPartOf(recipe_), fix = fixes_[index]](
            Session& /*session*/, Observer& observer) { return Look::of(input, recipe, fix, observer); },
        [this, index, offer = offers_](const Look& look) {
            if (offer == offers_) {
                isAsked_ = false;
                --awaited_;
                showLook(index, look);
                askForLooks();
            }
        });
}

void CandidateList::showLook(std::size_t index, const Look& look) {
    QListWidgetItem* item = itemFromIndex(
        model()->match(model()->index(0, 0), indexRole, static_cast<int>(index), 1, Qt::MatchExactly).at(0));
    if (look.pixels.isNull()) {
        delete item;
    } else {
        item->setIcon(tileOf(look.pixels, look.shape, iconSize()));
        item->setText(asText(fixes_[index].label) + "\n" + look.verdict);
        item->setToolTip("<b>" + asHtml(fixes_[index].label) + "</b>" + look.details);
        item->setData(plausibleRole, !look.isRefuted);
        item->setData(doubtRole, fixes_[index].options.empty() ? 1e10 : look.doubt);
    }
    sortItems();
    if (!userHasChosen_) {
        setCurrentRow(0);
    }
    emit advanced();
}

void CandidateList::take(const QListWidgetItem* item) {
    if (const Settings options = item != nullptr ? fixes_.at(item->data(indexRole).toUInt()).options : Settings();
        !options.empty()) {
        // The list is made anew, which must wait until the click is over.
        QMetaObject::invokeMethod(this, [this, options] { document_.set(options); }, Qt::QueuedConnection);
    }
}

} // namespace volute::ui
