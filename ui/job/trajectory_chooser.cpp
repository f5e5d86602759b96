#include "ui/job/trajectory_chooser.hpp"

#include "core/pipeline/previews.hpp"
#include "ui/job/candidate_list.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QFileInfo>
#include <QPushButton>

namespace volute::ui {

TrajectoryChooser::TrajectoryChooser(Document& document, QWidget* parent)
    : QWidget(parent), document_(document), cause_(richLabel("chooserCause")), progress_(richLabel("chooserProgress")),
      candidates_(new CandidateList("trajectories", document, 150)),
      use_(pushButton("useTrajectory", tr("Use this trajectory"))) {
    setObjectName("trajectoryChooser");
    QPushButton* browse = pushButton("browseTrajectory", tr("Another file…"), tr("An array, or a Pulseq file"));
    QPushButton* import = pushButton("chooserImport", tr("Import options…"));
    use_->setDefault(true);
    QHBoxLayout* buttons = row({browse, import, use_});
    buttons->insertStretch(2);
    QVBoxLayout* layout = column({cause_, progress_, candidates_}, 14);
    layout->setSpacing(8);
    layout->addLayout(buttons);
    setLayout(layout);
    connect(use_, &QPushButton::clicked, this, [this] { candidates_->take(candidates_->currentItem()); });
    connect(candidates_, &QListWidget::itemDoubleClicked, candidates_, &CandidateList::take);
    connect(candidates_, &CandidateList::advanced, this, &TrajectoryChooser::showProgress);
    connect(import, &QPushButton::clicked, this, &TrajectoryChooser::importRequested);
    connect(browse, &QPushButton::clicked, this, [this] {
        chooseFile(this, tr("Choose the trajectory"), QFileInfo(QString::fromStdString(document_.input())).path(),
                   tr("All files (*)"), {},
                   [this](const QString& path) { document_.set({{"traj", path.toStdString()}}); });
    });
    connect(&document, &Document::outcomeChanged, this, &TrajectoryChooser::search);
}

void TrajectoryChooser::search() {
    const Outcome& outcome = *document_.outcome();
    candidates_->offer({});
    searches_ = outcome.lack == Lack::Trajectory;
    if (!searches_ || !outcome.report.error) {
        return;
    }
    cause_->setText(tr("<h3>Which trajectory belongs to this scan?</h3><p style='color:%1'>%2.</p>")
                        .arg(colours::faint.name(), asHtml(outcome.report.error->what())));
    showProgress();
    document_.worker().ask(
        this,
        [input = outcome.input, recipe = usedPartOf(outcome.recipe)](Session& /*session*/, Observer& observer) {
            return fittingTrajectories(input, recipe, observer);
        },
        [this](const std::vector<std::string>& names) {
            searches_ = false;
            candidates_->offer(mapped<std::vector<Fix>>(names, [](const std::string& name) {
                return Fix{{{"traj", name}},
                           fromName<Generator>(name)
                               ? name + " (made)"
                               : QFileInfo(QString::fromStdString(name)).fileName().toStdString()};
            }));
            showProgress();
        });
}

void TrajectoryChooser::showProgress() {
    use_->setEnabled(candidates_->count() > 0);
    if (searches_ || !candidates_->isComplete()) {
        progress_->setText(tr("Trying the files beside it, and the patterns that Volute can make…"));
    } else if (candidates_->count() == 0) {
        progress_->setText(
            tr("No file beside it fits, and no pattern that Volute can make. Choose the file from elsewhere."));
    } else {
        progress_->setText(tr(
            "These fit its shape. The likeliest is first: with the right one, the readouts agree where they overlap."));
    }
}

} // namespace volute::ui
