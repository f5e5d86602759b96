#pragma once

#include "ui/model/workspace_file.hpp"

#include <QDateTime>
#include <QLockFile>

#include <future>

// What the window keeps by itself between runs, in the user's folder of application data.
namespace volute::ui {

/// For a scan of which nothing is known.
Recipe firstRecipe();

/// Nothing if there are none, or they cannot be read.
std::optional<Recipe> rememberedOptions(const std::string& input);
void rememberOptions(const std::string& input, const Recipe& recipe);

/// One window's workspace, written whenever it changes, so that it outlasts a crash.
class Autosave {
public:
    struct Earlier {
        std::string path;
        QDateTime saved;
        QStringList scans;
    };

    /// Removes all but the newest few of those that no running window has.
    Autosave();

    /// One without scans leaves the last as it is. The disk is not waited for, so an error is that of the write before.
    void save(const StoredWorkspace& workspace);
    /// Of windows that have ended, the newest first.
    [[nodiscard]] const std::vector<Earlier>& earlier() const { return earlier_; }

private:
    QString path_;
    QLockFile lock_;
    std::string written_;
    std::vector<Earlier> earlier_;
    std::future<void> writing_;
};

} // namespace volute::ui
