#include "ui/job/trajectory_chooser.hpp"

#include "ui/job/candidate_list.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QFileInfo>
#include <QPushButton>

namespace volute::ui {

TrajectoryChooser::TrajectoryChooser(Document& document, QWidget* parent)
    : QWidget(parent), document_(document), cause_(richLabel("chooserCause")), progress_(richLabel("chooserProgress")),
      candidates_(new CandidateList("trajectories", document, 150)),
      use_(pushButton("useTrajectory", tr("Use this trajectory"))),
      patterns_(pushButton("tryPatterns", tr("Try the usual patterns"),
                           tr("Radial, golden-angle and the others that Volute can make"))) {
    setObjectName("trajectoryChooser");
    QPushButton* browse = pushButton("browseTrajectory", tr("Another file…"), tr("An array, or a Pulseq file"));
    QPushButton* import = pushButton("chooserImport", tr("Import options…"));
    use_->setDefault(true);
    QHBoxLayout* buttons = row({browse, patterns_, import, use_});
    buttons->insertStretch(3);
    QVBoxLayout* layout = column({cause_, progress_, candidates_}, 14);
    layout->setSpacing(8);
    layout->addLayout(buttons);
    setLayout(layout);
    connect(use_, &QPushButton::clicked, this, [this] { candidates_->take(candidates_->currentItem()); });
    connect(candidates_, &QListWidget::itemDoubleClicked, candidates_, &CandidateList::take);
    connect(candidates_, &CandidateList::advanced, this, &TrajectoryChooser::showProgress);
    connect(patterns_, &QPushButton::clicked, this, &TrajectoryChooser::tryPatterns);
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
    choices_.reset();
    triesPatterns_ = false;
    if (outcome.lack != Lack::Trajectory || !outcome.report.error) {
        return;
    }
    const QString folder = QFileInfo(QString::fromStdString(outcome.input)).path() + "/";
    const auto explain = [folder](const Error& error) {
        return QString("<p style='color:%1'>%2.</p>")
            .arg(colours::faint.name(), asText(error.what()).remove(folder).toHtmlEscaped());
    };
    cause_->setText(tr("<h3>Which trajectory belongs to this scan?</h3>") + explain(*outcome.report.error));
    showProgress();
    document_.worker().ask(
        this,
        [input = outcome.input, recipe = usedPartOf(outcome.recipe)](Session& /*session*/, Observer& observer) {
            return trajectoryChoices(input, recipe, observer);
        },
        [this, explain](const TrajectoryChoices& choices) {
            choices_ = choices;
            if (choices.files.empty() && !choices.misfits.empty()) {
                cause_->setText(cause_->text() + explain(choices.misfits.front()));
            }
            candidates_->offer(choices.files);
            showProgress();
        });
}

void TrajectoryChooser::tryPatterns() {
    if (choices_ && !std::exchange(triesPatterns_, true)) {
        std::vector<Fix> all = choices_->files;
        std::ranges::copy(choices_->generators, std::back_inserter(all));
        candidates_->offer(all);
        showProgress();
    }
}

void TrajectoryChooser::showProgress() {
    use_->setEnabled(candidates_->count() > 0);
    patterns_->setEnabled(choices_ && !triesPatterns_ && !choices_->generators.empty());
    const std::optional<Settings> likeliest = candidates_->likeliest();
    if (!choices_ || !candidates_->isComplete()) {
        progress_->setText(triesPatterns_ ? tr("Trying the usual patterns…") : tr("Trying the files beside it…"));
    } else if (!likeliest && !triesPatterns_) {
        tryPatterns();
    } else if (!likeliest) {
        progress_->setText(tr(
            "Nothing that was tried agrees with the samples. Choose the scan's own file, if you have it elsewhere."));
    } else if (fromName<Generator>(likeliest->front().second)) {
        const QString files = choices_->files.empty()
                                  ? tr("No file beside it has the right shape.")
                                  : tr("The samples fit a pattern that Volute makes better than they fit <b>%1</b>.")
                                        .arg(asHtml(choices_->files.front().label));
        progress_->setText(files + tr(" The likeliest pattern is first; judge it by its picture."));
    } else {
        progress_->setText(tr("The likeliest is first. With the right one, the readouts agree where they overlap."));
    }
}

} // namespace volute::ui
