// volute._native. The package beside this file is its only caller, and volute/_native.pyi describes it.
#include "app/python/caller.hpp"
#include "core/base/version.hpp"

NB_MODULE(_native, module) {
    // What a notebook still holds when Python ends is no leak.
    nanobind::set_leak_warnings(false);
    module.attr("version") = volute::python::toPython(volute::version);
    volute::python::bindJobs(module);
    volute::python::bindOperators(module);
    volute::python::bindProblems(module);
}
