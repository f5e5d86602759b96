#include "ui/job/verdict_banner.hpp"

#include "ui/widgets/theme.hpp"

namespace volute::ui {

VerdictBanner::VerdictBanner(Workspace& workspace, QWidget* parent)
    : Banner("banner", parent), document_(workspace.document()) {
    setToolTip(tr("Click to go to the findings"));
    connect(&document_, &Document::reportChanged, this, &VerdictBanner::refresh);
    connect(&workspace, &Workspace::changed, this, &VerdictBanner::refresh);
    connect(&document_, &Document::recipeChanged, this, [this] { remark_.clear(); });
    connect(&workspace, &Workspace::scanOpened, this, [this](const std::string& /*input*/, const QString& remark) {
        remark_ = remark;
        refresh();
    });
}

void VerdictBanner::refresh() {
    const Report* report = document_.report();
    const Lack lack = document_.isCurrent() ? document_.outcome()->lack : Lack::Nothing;
    const QString working = document_.isBusy() ? tr("Reconstructing…") : QString();
    if (const auto shown = document_.scan()->holderOf(document_.outcome());
        shown && shown->outdated && document_.isCurrent()) {
        showLine(colours::warning,
                 tr("<b>⚠ The file has changed</b> since this image was made. Reconstruct reads it again."));
    } else if (report != nullptr && report->error) {
        lack == Lack::Trajectory
            ? showLine(colours::grid, tr("This scan does not hold its trajectory. Choose one below."))
            : showError(*report->error, tr("Show me"));
    } else if (report != nullptr && report->findings.warningCount() > 0) {
        const auto first = std::ranges::find(report->findings.all(), Severity::Warning, &Finding::severity);
        showLine(colours::warning,
                 tr("%1 <b>⚠ %2.</b>").arg(working, asHtml(counted(report->findings.warningCount(), "warning"))),
                 (remark_ + " " + asText(first->message)).trimmed(), tr("<u>Show me</u>"));
    } else if (document_.isBusy()) {
        showLine(colours::grid, working, remark_);
    } else if (report != nullptr) {
        showLine(lack == Lack::Samples ? colours::grid : colours::sound,
                 lack == Lack::Samples ? tr("A trajectory without samples. To reconstruct, open its scan.")
                                       : tr("✔ Reconstructed with no warnings."),
                 remark_);
    } else {
        const bool hasOld = document_.outcome() && document_.outcome()->picture;
        showLine(colours::grid,
                 hasOld ? tr("Cancelled. The image is still that of earlier options; Reconstruct starts again.")
                        : tr("Cancelled. Reconstruct starts again."));
    }
}

} // namespace volute::ui
