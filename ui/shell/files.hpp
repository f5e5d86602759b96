#pragma once

#include "ui/image/scene.hpp"
#include "ui/model/memory.hpp"

#include <QTimer>

namespace volute::ui {

class Workbench;

/// What the window reads and writes beside scans and exports: recipes, bundles and workspaces, and what it keeps by
/// itself.
class Files : public QObject {
    Q_OBJECT

public:
    /// Dialogs open over the workbench's window.
    Files(Workspace& workspace, Workbench& workbench, const Scene& scene, QObject* parent = nullptr);

    /// A scan, a workspace, a recipe for the scan on show, or a NIfTI reference for it, by its name.
    void open(const QString& path);
    void chooseScan();
    void chooseRecipe();
    void chooseWorkspace();
    void saveRecipe();
    void saveBundle();
    void saveWorkspace();
    /// Writes what is to outlast the window now, and not within the next second.
    void keepWork();
    [[nodiscard]] const std::vector<Autosave::Earlier>& earlier() const { return autosave_.earlier(); }

    /// Options from the command line that no scan has had yet.
    std::optional<Recipe> waiting;

signals:
    void told(const QString& message);
    void resumed(const QString& path);

private:
    [[nodiscard]] QString folder() const;
    [[nodiscard]] StoredWorkspace stored() const;
    void loadRecipeFrom(const QString& path);
    void loadWorkspaceFrom(const QString& path);
    /// Asks for a name, and runs what `prepare` makes of it off the GUI thread.
    void save(const QString& title, const QString& filters, const QString& suffix,
              const std::function<std::function<void()>(const std::string&)>& prepare);

    Workspace& workspace_;
    Document& document_;
    Workbench& workbench_;
    Autosave autosave_;
    QTimer soon_;
    /// By their inputs.
    std::map<std::string, Recipe> unsavedOptions_;
};

} // namespace volute::ui
