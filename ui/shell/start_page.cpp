#include "ui/shell/start_page.hpp"

#include "core/io/formats.hpp"
#include "core/io/raw/ismrmrd/ismrmrd.hpp"
#include "core/simulation/simulation.hpp"
#include "ui/model/worker.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QCommandLinkButton>
#include <QDir>
#include <QStandardPaths>

namespace volute::ui {
namespace {

struct Example {
    const char* name;
    QString title;
    QString description;
    Simulation simulation;
    Settings settings;
};

std::vector<Example> examples() {
    using enum TrajectoryKind;
    using enum Fault;
    return {
        {"radial", QObject::tr("Clean radial scan"), QObject::tr("Fully sampled, 8 coils."), {.noise = 0.01}},
        {"undersampled",
         QObject::tr("Undersampled scan"),
         QObject::tr("Move lambda and watch the solver."),
         {.trajectory = {Golden, 40}, .noise = 0.02},
         {{"method", "wavelet"}}},
        {"dynamic",
         QObject::tr("Contrast passing through"),
         QObject::tr("Golden-angle spokes, cut into frames."),
         {.trajectory = {Golden, 252}, .matrix = {128, 128, 1}, .noise = 0.01, .life = {.dynamic = true}},
         {{"method", "temporal-tv"}, {"readouts-per-frame", "21"}}},
        {"cine",
         QObject::tr("Beating heart"),
         QObject::tr("Self-gated into a cine, while it breathes."),
         {.trajectory = {Golden, 6000},
          .matrix = {96, 96, 1},
          .coils = 4,
          .noise = 0.01,
          .life = {.beats = true, .breathes = true}},
         {{"gating", "heart=16,breathing=2"}, {"method", "gridding"}}},
        {"volume",
         QObject::tr("3D radial scan"),
         QObject::tr("Three planes and a projection."),
         {.trajectory = {Koosh, 6000}, .matrix = {48, 48, 48}, .fovMm = {240, 240, 240}, .coils = 4, .noise = 0.01}},
        {"wrong-units",
         QObject::tr("Faulty: wrong units"),
         QObject::tr("The object has the wrong size."),
         {.noise = 0.01, .faults = {WrongUnits}}},
        {"faulty",
         QObject::tr("Faulty: NaN, spike, dead coil"),
         QObject::tr("Follow the banner to each."),
         {.noise = 0.01, .faults = {NanSample, Spike, DeadCoil}}}};
}

/// In the user's cache, so that a copied command line can read it too.
QString writeExample(const Example& example) {
    const QDir folder(QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation) + "/volute/examples");
    folder.mkpath(".");
    const QString path = folder.filePath(QString("simulated-%1.h5").arg(example.name));
    ThreadPool pool(0);
    Observer observer;
    writeIsmrmrd(path.toStdString(), simulateScan(example.simulation, pool, observer), "radial", Overwrite::Yes,
                 observer);
    return path;
}

QCommandLinkButton* linkButton(const QString& name, const char* iconName, QString title, QString description) {
    // An ampersand would mark a shortcut.
    auto* button = new QCommandLinkButton(title.replace('&', "&&"), description.replace('&', "&&"));
    button->setObjectName(name);
    button->setIcon(icon(iconName));
    button->setFixedWidth(340);
    button->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Maximum);
    return button;
}

QLabel* caption(const QString& html) {
    QLabel* label = richLabel("");
    label->setText(html);
    return label;
}

} // namespace

StartPage::StartPage(Worker& worker, QWidget* parent) : QWidget(parent), yours_(column({})), recent_(column({}, 0)) {
    setObjectName("startPage");
    QCommandLinkButton* open = linkButton(
        "openScan", "open", tr("Open a scan…"),
        tr("Or drop it on this window. %1; also a Pulseq .seq or a trajectory alone.").arg(asText(scanFormatLabels())));
    connect(open, &QCommandLinkButton::clicked, this, &StartPage::openRequested);
    yours_->addWidget(caption(tr("<h3>Your scans</h3>")));
    yours_->addWidget(open);
    yours_->addLayout(recent_);
    yours_->addStretch();
    QVBoxLayout* simulated = column({caption(tr("<h3>Simulated examples</h3>"))});
    for (const Example& example : examples()) {
        QCommandLinkButton* button =
            linkButton(QString("example-") + example.name, example.simulation.faults.empty() ? "scan" : "warning",
                       example.title, example.description);
        simulated->addWidget(button);
        connect(button, &QCommandLinkButton::clicked, this, [this, &worker, example] {
            emit simulating();
            worker.aside(
                this, [example] { return writeExample(example); },
                [this, settings = example.settings](const QString& path) {
                    Recipe recipe = firstRecipe();
                    std::ranges::for_each(
                        settings, [&](const auto& option) { recipeOption(option.first).set(recipe, option.second); });
                    emit exampleMade(path, recipe);
                });
        });
    }
    simulated->addStretch();
    auto* grid = new QGridLayout(this);
    grid->setHorizontalSpacing(40);
    grid->addWidget(caption(tr("<span style='font-size:26pt'>Volute</span><br><span style='color:%1'>Images from "
                               "non-Cartesian k-space. "
                               "For research only, not for diagnosis.</span><br>")
                                .arg(colours::faint.name())),
                    1, 1, 1, 2);
    grid->addLayout(yours_, 2, 1);
    grid->addLayout(simulated, 2, 2);
    for (const int edge : {0, 3}) {
        grid->setRowStretch(edge, 1);
        grid->setColumnStretch(edge, 1);
    }
}

void StartPage::offerEarlier(const std::vector<Autosave::Earlier>& earlier) {
    if (earlier.empty()) {
        return;
    }
    const Autosave::Earlier& last = earlier.front();
    QCommandLinkButton* button = linkButton("resume", "play", tr("Resume where you left off"),
                                            last.saved.toString("d MMM, hh:mm: ") +
                                                fontMetrics().elidedText(last.scans.join(", "), Qt::ElideRight, 190));
    yours_->insertWidget(2, button);
    connect(button, &QCommandLinkButton::clicked, this,
            [this, path = QString::fromStdString(last.path)] { emit fileChosen(path); });
}

void StartPage::setRecentFiles(const QStringList& paths) {
    constexpr qsizetype mostShown = 4;
    while (const std::unique_ptr<QLayoutItem> item{recent_->takeAt(0)}) {
        item->widget()->hide();
        item->widget()->deleteLater();
    }
    for (const QString& path : paths.mid(0, mostShown)) {
        const auto elided = [this](const QString& whole) {
            return fontMetrics().elidedText(whole, Qt::ElideMiddle, 250);
        };
        QCommandLinkButton* button =
            linkButton("recent", "scan", elided(QFileInfo(path).fileName()), elided(QFileInfo(path).path()));
        recent_->addWidget(button);
        connect(button, &QCommandLinkButton::clicked, this, [this, path] { emit fileChosen(path); });
    }
}

} // namespace volute::ui
