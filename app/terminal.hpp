#pragma once

#include "app/command_line.hpp"
#include "core/base/stopwatch.hpp"
#include "core/report/report.hpp"

#include <iosfwd>

namespace volute::app {

/// Shows progress on standard error once work has gone on for a second, and stops it at Ctrl-C or SIGTERM. SIGUSR1
/// ends an iterative method with its current image.
class TerminalObserver final : public Observer {
public:
    explicit TerminalObserver(bool quiet);
    ~TerminalObserver() override;
    TerminalObserver(const TerminalObserver&) = delete;
    TerminalObserver& operator=(const TerminalObserver&) = delete;

    void progress(std::string_view stage, double fraction) override;
    void iterated(const Iterate& iterate) override;
    bool takeFinishRequest() override;
    [[nodiscard]] bool stopRequested() const override;
    /// Takes the progress line away, before something else is printed.
    void clearLine();

private:
    bool quiet_;
    bool interactive_;
    bool lineShown_ = false;
    std::string iteration_;
    Stopwatch watch_;
    double nextMilliseconds_ = 1000;
};

/// A line for each thing that the report knows.
void printSummary(std::ostream& out, const Report& report);
void printFindings(std::ostream& out, const Findings& findings, bool warningsOnly);
Exit printError(const Error& error);

} // namespace volute::app
