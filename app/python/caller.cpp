#include "app/python/caller.hpp"

#include "core/recipe/wording.hpp"

#include <cxxabi.h>
#include <unistd.h>

namespace volute::python {
namespace {

/// Taking the GIL can cost 5 ms while another thread computes.
constexpr double millisecondsBetweenCalls = 50;

/// Python ends a thread that asks for the GIL too late by unwinding it, which C++ code would turn into an abort.
template <class Work> void parkingAtExit(const Work& work) {
    try {
        work();
    } catch (const abi::__forced_unwind&) {
        while (true) {
            ::pause();
        }
    }
}

nb::object findingsClass(const char* name) { return nb::module_::import_("volute._findings").attr(name); }

nb::tuple fixesToPython(const Remedy& remedy, const Recipe& recipe) {
    nb::list fixes;
    for (const auto& [options, label] : fixesFor(remedy, recipe)) {
        const nb::dict keywords;
        for (const auto& [name, value] : options) {
            keywords[toPython(keywordOf(name))] = toPython(value);
        }
        fixes.append(findingsClass("Fix")(toPython(label), keywords));
    }
    return nb::tuple(fixes);
}

[[noreturn]] void raiseInPython(const Error& error, const Report& report) {
    const nb::object kind = findingsClass(error.kind() == Error::Kind::Refused ? "Refused" : "Failed");
    const nb::object raised =
        kind(toPython(withKeywords(error.what())), toPython(withKeywords(error.remedy().text)),
             fixesToPython(error.remedy(), report.recipe), toPython(report.findings, report.recipe));
    PyErr_SetObject(kind.ptr(), raised.ptr());
    throw nb::python_error();
}

} // namespace

Caller::Caller(nb::handle callback) : callback_(callback), hearsSignals_(::gettid() == ::getpid()) {}

void Caller::callPython(const std::function<void()>& call) const {
    PyGILState_STATE before{};
    try {
        parkingAtExit([&] {
            before = PyGILState_Ensure();
            call();
        });
    } catch (...) {
        thrown_ = std::current_exception();
        stopped_ = true;
    }
    PyGILState_Release(before);
}

void Caller::progress(std::string_view stage, double fraction) {
    if (!callback_.is_none() && !stopped_ &&
        (stage != stage_ || sinceProgress_.milliseconds() > millisecondsBetweenCalls)) {
        stage_ = stage;
        callPython([&] { callback_(toPython(stage), fraction); });
        sinceProgress_ = {};
    }
    throwIfStopped();
}

bool Caller::stopRequested() const {
    if (hearsSignals_ && std::this_thread::get_id() == thread_ && !stopped_ &&
        sinceSignals_.milliseconds() > millisecondsBetweenCalls) {
        callPython([] {
            if (PyErr_CheckSignals() != 0) {
                throw nb::python_error();
            }
        });
        sinceSignals_ = {};
    }
    return stopped_;
}

void Caller::run(const std::function<void()>& work, const std::string& subject, const Report& report) {
    std::optional<Error> error;
    withoutGil([&] {
        try {
            work();
        } catch (...) {
            error = stopped_ ? error : currentError(subject);
        }
    });
    if (thrown_) {
        std::rethrow_exception(thrown_);
    }
    if (error) {
        raiseInPython(*error, report);
    }
}

void withoutGil(const std::function<void()>& work) {
    PyThreadState* thread = PyEval_SaveThread();
    work();
    parkingAtExit([&] { PyEval_RestoreThread(thread); });
}

nb::str toPython(std::string_view words) {
    return nb::str(nb::bytes(words.data(), words.size()).attr("decode")("utf-8", "backslashreplace"));
}

nb::list toPython(const Findings& findings, const Recipe& recipe) {
    nb::list all;
    for (const Finding& finding : findings.all()) {
        const nb::dict first;
        for (const auto& [key, index] : {std::pair("readout", finding.first.readout),
                                         {"coil", finding.first.coil},
                                         {"sample", finding.first.sample}}) {
            if (index) {
                first[key] = *index;
            }
        }
        all.append(findingsClass("Finding")(
            toPython(severityName(finding.severity)), toPython(finding.code), toPython(withKeywords(finding.message)),
            toPython(withKeywords(finding.remedy.text)), fixesToPython(finding.remedy, recipe), finding.count, first,
            toPython(finding.stage)));
    }
    return all;
}

} // namespace volute::python
