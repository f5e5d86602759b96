#include "app/terminal.hpp"

#include "core/base/text.hpp"
#include "core/recipe/wording.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <iomanip>
#include <iostream>

namespace volute::app {
namespace {

std::atomic<bool> interrupted{false};
std::atomic<bool> finishing{false};

void requestFinish(int /*signal*/) { finishing = true; }
void requestStop(int /*signal*/) { interrupted = true; }

std::string shown(std::string_view message) { return printable(withFlags(message)); }

} // namespace

TerminalObserver::TerminalObserver(bool quiet) : quiet_(quiet), interactive_(::isatty(STDERR_FILENO) == 1) {
    struct sigaction action{};
    action.sa_handler = requestStop;
    action.sa_flags = SA_RESTART;
    ::sigaction(SIGINT, &action, nullptr);
    ::sigaction(SIGTERM, &action, nullptr);
    action.sa_handler = requestFinish;
    ::sigaction(SIGUSR1, &action, nullptr);
    // A limit on file size then shows as a failed write, which cleans up after itself. Nor is a job lost when the
    // reader of its messages has gone, as with `| head`.
    action.sa_handler = SIG_IGN;
    ::sigaction(SIGXFSZ, &action, nullptr);
    ::sigaction(SIGPIPE, &action, nullptr);
}

TerminalObserver::~TerminalObserver() { clearLine(); }

void TerminalObserver::progress(std::string_view stage, double fraction) {
    if (quiet_ || watch_.milliseconds() < nextMilliseconds_) {
        return;
    }
    // A log gets a line now and then, where a terminal gets one that changes.
    nextMilliseconds_ = watch_.milliseconds() + (interactive_ ? 100 : 5000);
    clearLine();
    std::cerr << text("volute: {} {}%{}{}", stage, std::lround(100 * fraction), stage == "method" ? iteration_ : "",
                      interactive_ ? "" : "\n");
    lineShown_ = interactive_;
}

void TerminalObserver::iterated(const Iterate& iterate) {
    iteration_ = text(", iteration {}, residual {}", iterate.iteration, iterate.residual);
}

bool TerminalObserver::takeFinishRequest() { return finishing.exchange(false); }

bool TerminalObserver::stopRequested() const { return interrupted; }

void TerminalObserver::clearLine() {
    if (lineShown_) {
        std::cerr << "\r\033[K";
        lineShown_ = false;
    }
}

void printSummary(std::ostream& out, const Report& report) {
    for (const auto& [label, value] : summarise(report)) {
        out << std::left << std::setw(16) << label << printable(value) << '\n';
    }
}

void printFindings(std::ostream& out, const Findings& findings, bool warningsOnly) {
    // Warnings come last, where the eye lands.
    for (const Severity severity : {Severity::Note, Severity::Warning}) {
        for (const Finding& finding : findings.all()) {
            // Most machines have no GPU, and need not hear that on every run.
            if (finding.severity != severity || (warningsOnly && severity == Severity::Note) ||
                finding.code == "no-gpu") {
                continue;
            }
            const std::string place = describe(finding.first);
            out << severityName(severity) << " [" << finding.code << "]: " << shown(finding.message)
                << (place.empty() ? "" : " First at " + place + ".") << '\n';
            if (!finding.remedy.text.empty()) {
                out << "    " << shown(finding.remedy.text) << '\n';
            }
        }
    }
}

Exit printError(const Error& error) {
    std::cerr << "volute: error: " << shown(error.what()) << "\n    " << shown(error.remedy().text) << '\n';
    return error.kind() == Error::Kind::Refused ? Exit::Refused : Exit::Failed;
}

} // namespace volute::app
