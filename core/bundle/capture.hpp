#pragma once

#include "core/bundle/bundle.hpp"
#include "core/report/report.hpp"

// A bundle holds the scan and the arrays that the failed stage's inputs are made from, and not those inputs. The same
// input gives the same bits, so nothing is lost, and a later Volute whose stages differ can still open it.
namespace volute {

/// Writes a job whose report has an incident. `scan` is as it was read; `image` is null unless the job finished.
void captureJob(const std::string& path, Scan scan, const Recipe& recipe, const Report& report, const Image* image,
                Outputs& outputs, Observer& observer);

/// The captured recipe, with its arrays in the bundle and on the captured kind of device, if there is one.
Recipe recipeOf(const Bundle& bundle);

/// Compares a run of a bundle with the one that was captured.
Report::Replay compareWithCapture(const BundleTexts& captured, const Report& report, const Image* image);

} // namespace volute
