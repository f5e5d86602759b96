#include "ui/dialogs/import_dialog.hpp"

#include "core/io/arrays/array_file.hpp"
#include "core/pipeline/previews.hpp"
#include "ui/job/findings_panel.hpp"
#include "ui/job/options_panel.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QAbstractItemView>
#include <QDialogButtonBox>
#include <QDir>
#include <QFormLayout>
#include <QKeyEvent>
#include <QTextBrowser>

namespace volute::ui {
namespace {

const std::vector<std::string>& importOptions() {
    static const std::vector<std::string> names{"traj", "axes",           "traj-units",  "third-column", "matrix",
                                                "fov",  "encoded-matrix", "encoded-fov", "readouts"};
    return names;
}

/// None for a file of readouts, or one that cannot be opened: the preview then says why.
std::vector<StoredArray> arraysOf(const std::string& path) {
    try {
        const ArrayName name(path);
        return recogniseFormat(name).openRecords != nullptr ? std::vector<StoredArray>() : openArrays(name);
    } catch (const Error&) {
        return {};
    }
}

} // namespace

ImportDialog::ImportDialog(const std::string& input, const Recipe& recipe, QWidget* parent)
    : QDialog(parent), given_(recipe),
      data_(comboBox("dataArray", tr("The array that holds the samples"), {tr("found by its shape")})),
      evidence_(new QTextBrowser), canvas_(new PlaneCanvas("preview")) {
    setWindowTitle(tr("How the scan is read"));
    setAttribute(Qt::WA_DeleteOnClose);
    resize(900, 600);
    evidence_->setObjectName("evidence");

    data_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    auto* options = new OptionsPanel(preview_, importOptions());
    qobject_cast<QFormLayout*>(options->layout())->insertRow(0, tr("Samples"), data_);
    options->setFixedWidth(380);
    QDialogButtonBox* buttons = dialogButtons("useImport", tr("Read it this way"));
    QVBoxLayout* layout = column({evidence_, buttons}, 10);
    layout->insertLayout(0, row({options, canvas_}), 3);
    layout->setStretch(1, 2);
    setLayout(layout);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(&preview_, &Document::outcomeChanged, this, &ImportDialog::showOutcome);
    connect(&preview_, &Document::problem, this, [this](const Error& error) { showEvidence(error); });
    connect(data_, &QComboBox::activated, this, [this] {
        ArrayName name(preview_.input());
        name.name = data_->currentData().toString().toStdString();
        preview_.show(std::make_shared<OpenScan>(ScanWork{name.spelled(), preview_.recipe()}));
    });
    canvas_->showMessage(tr("Working…"));
    preview_.show(std::make_shared<OpenScan>(ScanWork{input, plainGridding(recipe)}));
    listArrays();
    listNeighbours();
}

Recipe ImportDialog::recipe() const {
    Recipe chosen = given_;
    for (const std::string& name : importOptions()) {
        recipeOption(name).set(chosen, recipeOption(name).get(preview_.recipe()));
    }
    // A guess that the user has seen and accepted is then their own statement.
    for (const auto& [code, name] :
         {std::pair("units-guessed", "traj-units"), {"third-column-guessed", "third-column"}}) {
        if (const Report* report = preview_.report(); report != nullptr && report->findings.find(code) != nullptr) {
            recipeOption(name).set(chosen, recipeOption(name).get(report->recipe));
        }
    }
    const Finding* axes = preview_.report() != nullptr ? preview_.report()->findings.find("axes-guessed") : nullptr;
    if (axes != nullptr && !axes->remedy.fixes.empty()) {
        recipeOption("axes").set(chosen, axes->remedy.fixes.front().options.front().second);
    }
    return chosen;
}

// Return ends the typing of a value. It must not close the dialog before the preview has been seen.
void ImportDialog::keyPressEvent(QKeyEvent* event) {
    if (event->key() != Qt::Key_Return && event->key() != Qt::Key_Enter) {
        QDialog::keyPressEvent(event);
    }
}

void ImportDialog::listArrays() {
    preview_.worker().aside(
        this, [path = ArrayName(input()).path] { return arraysOf(path); },
        [this](const std::vector<StoredArray>& arrays) {
            QStringList described;
            for (const StoredArray& array : arrays) {
                const std::string shape = text("{}{}{}{}", array.name, array.name.empty() ? "" : ": ",
                                               join(array.shape, "x"), array.isComplex ? " complex" : " real");
                described << asHtml(shape);
                if (!array.name.empty()) {
                    data_->addItem(asText(shape), QString::fromStdString(array.name));
                    findChild<QComboBox*>("traj")->addItem(QString::fromStdString(array.label()));
                }
            }
            arrays_ = described.join("; ");
            data_->setEnabled(data_->count() > 1);
            data_->setCurrentIndex(std::max(0, data_->findData(QString::fromStdString(ArrayName(input()).name))));
            showEvidence(preview_.outcome() ? preview_.outcome()->report.error : std::nullopt);
        });
}

void ImportDialog::listNeighbours() {
    constexpr qsizetype mostListed = 12;
    const QFileInfo opened(QString::fromStdString(ArrayName(input()).path));
    preview_.worker().aside(
        this,
        [folder = opened.absolutePath()] {
            return QDir(folder).entryInfoList({"*.npy", "*.cfl", "*.mat", "*.npz"}, QDir::Files);
        },
        [this, opened](QFileInfoList files) {
            files.removeAll(opened);
            auto* box = findChild<QComboBox*>("traj");
            std::ranges::for_each(files.mid(0, mostListed),
                                  [box](const QFileInfo& file) { box->addItem(file.filePath()); });
            box->view()->setTextElideMode(Qt::ElideLeft);
        });
}

void ImportDialog::showOutcome() {
    const Outcome& outcome = *preview_.outcome();
    showEvidence(outcome.report.error);
    if (!outcome.picture) {
        canvas_->showMessage(tr("No preview: see below."));
        return;
    }
    const Image& image = outcome.picture->image;
    contrast_ = {0, outcome.picture->white};
    const Placed placed = placeAlone(image, image.slices() / 2);
    canvas_->setContents({.layer = {planeOf(placed, cutAcross(placed, 2, placed.centre()), ShownPart::Magnitude),
                                    &contrast_,
                                    {},
                                    tr("Gridded")},
                          .unitsPerPixel = length(placed.grid.steps[0])});
}

void ImportDialog::showEvidence(const std::optional<Error>& error) {
    const auto paragraph = [](const QColor& colour, const QString& html) {
        return QString("<p style='margin:3px; color:%1'>%2</p>").arg(colour.name(), html);
    };
    QString html = error ? paragraph(colours::spike.lighter(130),
                                     "<b>" + asHtml(error->what()) + "</b><br>" + asHtml(error->remedy().text))
                         : QString();
    html += arrays_.isEmpty() ? QString() : paragraph(colours::ink, tr("<b>Arrays:</b> %1").arg(arrays_));
    if (const auto& outcome = preview_.outcome()) {
        for (const auto& [label, value] : summarise(outcome->report)) {
            if (label == "Read as" || label == "Encoded matrix" || label == "Field of view") {
                html += paragraph(colours::ink, QString("<b>%1:</b> %2").arg(asHtml(label), asHtml(value)));
            }
        }
        for (const Finding& finding : outcome->report.findings.all()) {
            if (concernsImport(finding) || finding.code == "out-of-range") {
                html += paragraph(finding.severity == Severity::Warning ? colours::warning : colours::faint,
                                  asHtml(finding.message));
            }
        }
    }
    evidence_->setHtml(html);
}

} // namespace volute::ui
