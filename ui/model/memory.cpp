#include "ui/model/memory.hpp"

#include "core/recipe/recipe_file.hpp"

#include <QCryptographicHash>
#include <QDir>
#include <QStandardPaths>
#include <QUuid>

namespace volute::ui {
namespace {

QDir dataFolder(const char* name) {
    const QDir folder(QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/volute/" + name);
    folder.mkpath(".");
    return folder;
}

QString optionsFileOf(const std::string& input) {
    return dataFolder("options").filePath(
        QCryptographicHash::hash(QByteArray::fromStdString(input), QCryptographicHash::Sha1).toHex() + ".toml");
}

} // namespace

Recipe firstRecipe() { return {.choosesMethod = true}; }

std::optional<Recipe> rememberedOptions(const std::string& input) {
    try {
        return loadRecipe(optionsFileOf(input).toStdString());
    } catch (const Error&) {
        return std::nullopt;
    }
}

void rememberOptions(const std::string& input, const Recipe& recipe) {
    const QString path = optionsFileOf(input);
    if (recipe == firstRecipe()) {
        QFile::remove(path);
    } else if (rememberedOptions(input) != recipe) {
        writeTextFile(path.toStdString(), recipeText(path.toStdString(), recipe), Overwrite::Yes);
    }
}

Autosave::Autosave()
    : path_(dataFolder("workspaces").filePath(QUuid::createUuid().toString(QUuid::Id128) + ".volute")),
      lock_(path_ + ".lock") {
    constexpr std::size_t mostKept = 8;
    // Only a process that has ended leaves a stale lock, however old.
    lock_.setStaleLockTime(0);
    lock_.tryLock(0);
    for (const QFileInfo& file : dataFolder("workspaces").entryInfoList({"*.volute"}, QDir::Files, QDir::Time)) {
        QLockFile other(file.filePath() + ".lock");
        other.setStaleLockTime(0);
        if (!other.tryLock(0)) {
            continue;
        }
        if (earlier_.size() == mostKept) {
            QFile::remove(file.filePath());
            continue;
        }
        try {
            Earlier one{file.filePath().toStdString(), file.lastModified()};
            std::ranges::for_each(loadWorkspace(one.path).scans,
                                  [&](const ScanWork& scan) { one.scans << OpenScan(scan).fileName(); });
            earlier_.push_back(std::move(one));
        } catch (const Error&) {
            continue; // a newer Volute's, which may still want it
        }
    }
}

void Autosave::save(const StoredWorkspace& workspace) {
    if (workspace.scans.empty()) {
        return;
    }
    if (std::string contents = workspaceText(path_.toStdString(), workspace); contents != written_) {
        if (writing_.valid()) {
            writing_.get();
        }
        written_ = std::move(contents);
        writing_ = std::async(std::launch::async, [path = path_.toStdString(), whole = written_] {
            writeTextFile(path, whole, Overwrite::Yes);
        });
    }
}

} // namespace volute::ui
