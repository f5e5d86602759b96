#pragma once

#include "core/io/arrays/array_file.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>

namespace volute::test {

inline QJsonObject findingIn(const QJsonDocument& report, const QString& code) {
    for (const auto& finding : report["findings"].toArray()) {
        if (finding.toObject().value("code") == code) {
            return finding.toObject();
        }
    }
    return {};
}

/// Runs the real program in a folder of its own.
class Program {
protected:
    std::unique_ptr<Scratch> scratch_;
    QString output_;
    QString errors_;
    QProcessEnvironment environment_;

    QString module_; ///< in the tests' folder; with one that is absent, the results are the same on every machine

    void start(QProcess& process, const QString& line, const QString& program = "volute") {
        const QString folder = QCoreApplication::applicationDirPath();
        QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
        environment.insert(environment_);
        environment.insert("VOLUTE_CUDA_MODULE", module_.isEmpty() ? "" : folder + "/" + module_);
        process.setProcessEnvironment(environment);
        process.setWorkingDirectory(scratch_->folder());
        process.start(folder + "/../bin/" + program, QProcess::splitCommand(line));
    }

    int finish(QProcess& process) {
        process.waitForFinished(300'000);
        output_ = process.readAllStandardOutput();
        errors_ = process.readAllStandardError();
        return process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1;
    }

    int volute(const QString& line, const QString& program = "volute") {
        QProcess process;
        start(process, line, program);
        return finish(process);
    }

    [[nodiscard]] std::string contents(const std::string& name) const { return readFile(scratch_->path(name)); }
    [[nodiscard]] QJsonDocument json(const std::string& name) const {
        return QJsonDocument::fromJson(QByteArray::fromStdString(contents(name)));
    }

    [[nodiscard]] Array<Complex> npy(const std::string& name) const {
        const StoredValues stored = openArrays(ArrayName(scratch_->path(name))).front().load();
        Array<Complex> values(stored.count);
        for (std::size_t i = 0; i < values.size(); ++i) {
            values[i] = stored.singleAt(i);
        }
        return values;
    }
};

} // namespace volute::test
