#pragma once

#include <QStandardPaths>
#include <QTemporaryFile>
#include <QTest>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace volute::test {

/// What another program prints; "FAILED" comes first unless it exits with 0 within two minutes.
/// The thread sanitizer aborts in QProcess.
inline QString outputOf(const QString& program, std::vector<std::string> words) {
    words.insert(words.begin(), {"timeout", "--signal=KILL", "120", program.toStdString()});
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    QTemporaryFile output;
    if (!output.open()) {
        return "FAILED " + output.errorString();
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output.handle(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output.handle(), STDERR_FILENO);
    pid_t child = 0;
    int status = 0;
    const bool done = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ) == 0 &&
                      waitpid(child, &status, 0) == child && status == 0;
    posix_spawn_file_actions_destroy(&actions);
    output.seek(0);
    return (done ? "" : "FAILED ") + QString(output.readAll());
}

} // namespace volute::test

#define REQUIRE_TOOL(program)                                                                                          \
    if (QStandardPaths::findExecutable(program).isEmpty()) {                                                           \
        QSKIP(program " is not installed");                                                                            \
    }
