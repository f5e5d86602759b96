#pragma once

#include <QProcess>
#include <QStandardPaths>
#include <QTest>

namespace volute::test {

/// What another program prints; "FAILED" comes first unless it exits with 0.
inline QString outputOf(const QString& program, const std::vector<std::string>& words) {
    QStringList arguments;
    for (const std::string& word : words) {
        arguments << QString::fromStdString(word);
    }
    QProcess process;
    process.setChildProcessModifier([] {}); // Qt then forks; the thread sanitizer cannot follow its usual clone
    process.setProcessChannelMode(QProcess::MergedChannels);
    process.start(program, arguments);
    const bool done =
        process.waitForFinished(120'000) && process.exitStatus() == QProcess::NormalExit && process.exitCode() == 0;
    return (done ? "" : "FAILED ") + QString(process.readAll());
}

} // namespace volute::test

#define REQUIRE_TOOL(program)                                                                                          \
    if (QStandardPaths::findExecutable(program).isEmpty()) {                                                           \
        QSKIP(program " is not installed");                                                                            \
    }
