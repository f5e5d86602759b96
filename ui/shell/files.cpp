#include "ui/shell/files.hpp"

#include "core/bundle/bundle.hpp"
#include "core/io/formats.hpp"
#include "core/pipeline/stages/reading.hpp"
#include "core/recipe/recipe_file.hpp"
#include "ui/shell/workbench.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QFileInfo>

namespace volute::ui {

Files::Files(Workspace& workspace, Workbench& workbench, const Scene& scene, QObject* parent)
    : QObject(parent), workspace_(workspace), document_(workspace.document()), workbench_(workbench) {
    soon_.setSingleShot(true);
    soon_.setInterval(700);
    const auto schedule = [this] {
        if (!soon_.isActive()) {
            soon_.start();
        }
    };
    connect(&soon_, &QTimer::timeout, this, &Files::keepWork);
    connect(&scene, &Scene::changed, this, schedule);
    connect(&scene, &Scene::restyled, this, schedule);
    connect(&workbench, &Workbench::layoutChosen, this, schedule);
    connect(&document_, &Document::opened, this, &Files::keepWork);
    connect(&document_, &Document::recipeChanged, this, [this] {
        if (!document_.input().empty()) {
            unsavedOptions_[document_.input()] = document_.recipe();
        }
    });
}

StoredWorkspace Files::stored() const {
    StoredWorkspace workspace = workspace_.stored();
    workspace.layout = asText(nameOf(workbench_.chosenLayout()));
    return workspace;
}

void Files::keepWork() {
    soon_.stop();
    try {
        std::ranges::for_each(std::exchange(unsavedOptions_, {}),
                              [](const auto& scan) { rememberOptions(scan.first, scan.second); });
        autosave_.save(stored());
    } catch (const Error& error) {
        emit told(tr("Your work is not being kept: %1").arg(asSentence(error)));
    }
}

QString Files::folder() const { return QFileInfo(QString::fromStdString(document_.input())).path(); }

void Files::open(const QString& path) {
    const auto endsIn = [&](const char* ending) { return path.endsWith(ending, Qt::CaseInsensitive); };
    if (endsIn(".volute")) {
        loadWorkspaceFrom(path);
    } else if (endsIn(".toml") && !document_.input().empty()) {
        loadRecipeFrom(path);
    } else if ((endsIn(".nii") || endsIn(".nii.gz") || endsIn(".dcm")) && document_.hasImage()) {
        workspace_.addReference(path.toStdString());
    } else {
        workspace_.open(path.toStdString(), std::exchange(waiting, std::nullopt));
    }
}

void Files::chooseScan() {
    chooseFile(workbench_.window(), tr("Open a scan, a sequence or a trajectory"), folder(),
               tr("Scans (*.%1 *.seq *.volute acqp);;All files (*)").arg(asText(join(scanFormatEndings(), " *."))), {},
               [this](const QString& path) { open(path); });
}

void Files::chooseRecipe() {
    chooseFile(workbench_.window(), tr("Load a recipe"), folder(), tr("Recipes (*.toml);;All files (*)"), {},
               [this](const QString& path) { loadRecipeFrom(path); });
}

void Files::chooseWorkspace() {
    chooseFile(workbench_.window(), tr("Open a workspace"), folder(), tr("Workspaces (*.volute);;All files (*)"), {},
               [this](const QString& path) { loadWorkspaceFrom(path); });
}

void Files::loadRecipeFrom(const QString& path) {
    document_.worker().aside(
        this, [file = QFileInfo(path).absoluteFilePath().toStdString()] { return loadRecipe(file); },
        [this](const Recipe& recipe) { document_.change(recipe, tr("Load a recipe")); });
}

void Files::loadWorkspaceFrom(const QString& path) {
    document_.worker().aside(
        this, [file = path.toStdString()] { return loadWorkspace(file); },
        [this, path](const StoredWorkspace& workspace) {
            workbench_.chooseLayout(fromName<Layout>(workspace.layout.toStdString()).value_or(Layout::Image));
            workspace_.resume(workspace);
            emit resumed(path);
        });
}

void Files::save(const QString& title, const QString& filters, const QString& suffix,
                 const std::function<std::function<void()>(const std::string&)>& prepare) {
    chooseFile(workbench_.window(), title, folder(), filters, suffix, [this, prepare](const QString& path) {
        try {
            requireDistinct({path.toStdString()}, workspace_.inputs());
            const auto write = [path, work = prepare(path.toStdString())] {
                work();
                return tr("Saved %1").arg(path);
            };
            document_.worker().aside(this, write, [this](const QString& message) { emit told(message); });
        } catch (const Error& error) {
            emit document_.problem(error);
        }
    });
}

void Files::saveRecipe() {
    save(tr("Save the recipe"), tr("Recipes (*.toml)"), "toml", [this](const std::string& path) {
        return
            [path, contents = recipeText(path, document_.recipe())] { writeTextFile(path, contents, Overwrite::Yes); };
    });
}

void Files::saveWorkspace() {
    save(tr("Save the workspace"), tr("Workspaces (*.volute)"), "volute", [this](const std::string& path) {
        return [path, contents = workspaceText(path, stored())] { writeTextFile(path, contents, Overwrite::Yes); };
    });
}

void Files::saveBundle() {
    save(tr("Save a failure bundle, which can be replayed"), tr("Bundles (*.h5)"), "h5",
         [outcome = document_.outcome()](const std::string& path) {
             return [path, outcome] {
                 Findings unseen;
                 Observer observer;
                 Outputs outputs(Overwrite::Yes);
                 captureJob(path, readScan(outcome->input, outcome->recipe, unseen, observer), outcome->recipe,
                            outcome->report, outcome->picture ? &outcome->picture->image : nullptr, outputs, observer);
                 outputs.commit();
             };
         });
}

} // namespace volute::ui
