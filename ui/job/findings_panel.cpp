#include "ui/job/findings_panel.hpp"

#include "core/recipe/wording.hpp"
#include "ui/job/candidate_list.hpp"
#include "ui/job/wording.hpp"
#include "ui/scan/runs.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QListWidget>
#include <QPushButton>
#include <QTextBrowser>

namespace volute::ui {

bool concernsImport(const Finding& finding) {
    const std::string& code = finding.code;
    return code.starts_with("units") || code.starts_with("axes") || code.starts_with("third-column") ||
           code == "matrix-inferred" || code == "odd-header" || code == "trajectory-doubtful";
}

FindingsPanel::FindingsPanel(Document& document, QWidget* parent)
    : QSplitter(parent), document_(document), list_(new QListWidget), details_(new QTextBrowser),
      buttons_(new QGridLayout), candidates_(new CandidateList("candidates", document, 100)) {
    list_->setObjectName("findings");
    list_->setIconSize({16, 16});
    list_->setSpacing(1);
    list_->setFrameShape(QFrame::NoFrame);
    list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    details_->setObjectName("findingDetails");
    details_->setFrameShape(QFrame::NoFrame);
    buttons_->setSpacing(4);
    auto* right = new QWidget;
    QVBoxLayout* layout = column({details_}, 0);
    layout->addLayout(buttons_);
    right->setLayout(layout);
    addWidget(list_);
    addWidget(right);
    candidates_->setToolTip(tr("Click the one that looks right."));
    setChildrenCollapsible(false);
    setContentsMargins(4, 0, 0, 4);
    setStretchFactor(1, 1);
    setSizes({190, 400});
    connect(candidates_, &QListWidget::itemClicked, candidates_, &CandidateList::take);
    connect(&document, &Document::opened, candidates_, [this] { candidates_->offer({}); });
    connect(&document, &Document::reportChanged, this, &FindingsPanel::list);
    connect(list_, &QListWidget::currentRowChanged, this, &FindingsPanel::explain);
    for (const auto chosen : {&QListWidget::itemClicked, &QListWidget::itemActivated}) {
        connect(list_, chosen, this, [this] { point(list_->currentRow()); });
    }
}

QWidget* FindingsPanel::readings() const { return candidates_; }

void FindingsPanel::list() {
    const int current = list_->currentRow();
    const std::string chosen = current < 0 ? "" : entries_[static_cast<std::size_t>(current)].code;
    list_->clear();
    entries_.clear();
    if (document_.report() == nullptr) {
        return;
    }
    const Report& report = *document_.report();
    entries_ = report.findings.all();
    std::ranges::stable_sort(entries_, std::greater{}, &Finding::severity);
    if (const auto& error = report.error; error && document_.outcome()->lack != Lack::Trajectory) {
        const Location place = report.incidents.empty() ? Location{} : report.incidents.back().values.inFile;
        entries_.insert(entries_.begin(), {Severity::Warning, "", error->what(), error->remedy(), 1, place});
    }
    for (const Finding& entry : entries_) {
        const char* kind = entry.severity == Severity::Warning ? "warning" : "note";
        new QListWidgetItem(icon(entry.code.empty() ? "error" : kind),
                            entry.code.empty() ? tr("No image") : titleOfFinding(entry.code), list_);
    }
    const auto same = std::ranges::find(entries_, chosen, &Finding::code);
    const bool stays = !report.error && same != entries_.end() && same->severity == entries_.front().severity;
    list_->setCurrentRow(stays ? static_cast<int>(same - entries_.begin()) : 0);
}

void FindingsPanel::addButton(const QString& title, const std::function<void()>& action) {
    constexpr int columns = 2;
    auto* button = new QPushButton(QString(title).replace('&', "&&"));
    button->setToolTip(title.toHtmlEscaped());
    button->setObjectName(title);
    button->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    buttons_->addWidget(button, buttons_->count() / columns, buttons_->count() % columns);
    connect(button, &QPushButton::clicked, this, action);
}

void FindingsPanel::explain(int row) {
    while (const std::unique_ptr<QLayoutItem> item{buttons_->takeAt(0)}) {
        item->widget()->hide();
        item->widget()->setObjectName("");
        item->widget()->deleteLater();
    }
    if (row < 0) {
        details_->clear();
        emit readingsOffered(false);
        return;
    }
    const Finding& entry = entries_.at(static_cast<std::size_t>(row));
    const std::string place = describe(entry.first);
    details_->setHtml(QString("%1 <b>%2</b><p style='margin-top:4px; color:%3'>%4</p>")
                          .arg(asHtml(entry.message), place.empty() ? QString() : tr("First at %1.").arg(asHtml(place)),
                               colours::faint.name(), asHtml(entry.remedy.text)));
    offerFixes(entry);
    const Report& report = *document_.report();
    if (concernsImport(entry) || (entry.code.empty() && !report.image)) {
        addButton(tr("Import options…"), [this] { emit importRequested(); });
    }
    if (document_.isCurrent() && !report.incidents.empty() &&
        (entry.code.empty() || entry.code == "transient-fault" || entry.code.starts_with("non-finite"))) {
        addButton(tr("Save a failure bundle…"), [this] { emit bundleRequested(); });
    }
}

void FindingsPanel::offerFixes(const Finding& entry) {
    std::vector<Fix> fixes = fixesFor(entry.remedy, document_.recipe());
    if (entry.first.readout && (entry.code == "spike" || entry.code.starts_with("non-finite"))) {
        fixes.push_back({{leavingOut(*entry.first.readout, document_.recipe())},
                         text("Leave out readout {}", *entry.first.readout)});
    }
    if (entry.code == "stopped-early" && document_.recipe().iterations) {
        fixes.push_back({{{"iterations", ""}}, "Iterations: default"});
    }
    for (Fix& fix : fixes) {
        if (std::ranges::count(fix.options, "motion", &Settings::value_type::first) > 0) {
            fix.label = "With the shifts undone";
            addButton(tr("Gate by heartbeat or breathing…"), [this] { emit gatingRequested(); });
        }
    }
    const bool doubtsTrajectory =
        entry.code == "model-mismatch" || entry.code == "trajectory-doubtful" || entry.code.starts_with("sequence-");
    const bool showsThumbnails = !fixes.empty() && entry.severity == Severity::Warning &&
                                 (doubtsTrajectory || concernsImport(entry)) && entry.code != "axes-guessed";
    emit readingsOffered(showsThumbnails);
    if (showsThumbnails) {
        details_->append(tr("<b>Under Choices, click the picture that looks right.</b>"));
        details_->moveCursor(QTextCursor::Start);
        // One of them may only state what was guessed.
        const auto inUse = std::ranges::find_if(fixes, [this](const Fix& fix) {
            return std::ranges::all_of(fix.options, [this](const auto& option) {
                return recipeOption(option.first).get(document_.report()->recipe) == option.second;
            });
        });
        if (inUse != fixes.end()) {
            inUse->label += ", as now";
        } else {
            fixes.push_back({{}, "As it is now"});
        }
        candidates_->offer(std::exchange(fixes, {}));
    }
    if ((doubtsTrajectory || entry.code.empty()) && !document_.recipe().trajectory.empty()) {
        fixes.push_back({{{"traj", ""}}, "Choose another trajectory"});
    }
    for (const Fix& fix : fixes) {
        addButton(asText(fix.label), [this, settings = fix.options] { document_.set(settings); });
    }
}

void FindingsPanel::point(int row) {
    if (row < 0) {
        return;
    }
    const Finding& entry = entries_.at(static_cast<std::size_t>(row));
    document_.select(entry.first);
    const auto& incidents = document_.report()->incidents;
    if (const auto voxel = incidents.empty() ? std::nullopt : incidents.back().values.voxel();
        voxel && (entry.code.empty() || entry.code == "transient-fault" || entry.code == "bad-map" ||
                  entry.code == "bad-field-map")) {
        emit voxelChosen(*voxel);
    }
}

void FindingsPanel::chooseFirst() {
    list_->setCurrentRow(0);
    list_->setFocus();
    point(list_->currentRow());
}

} // namespace volute::ui
