#pragma once

#include "core/pipeline/stages/notes.hpp"
#include "core/pipeline/stages/prepared_scan.hpp"

// The stages that decide a scan's frames.
namespace volute {

/// Sets the clock and the time course, and cuts the frames that the recipe asks for.
void cutFrames(PreparedScan& prepared, const Recipe& recipe, Findings& findings);

/// Parts those frames by the body's state, and weighs the readouts. The samples must have been screened.
void gateFrames(PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Findings& findings, Observer& observer);

/// The binning that gating will give, as far as its sizes go; or the one that it has given.
Binning expectedBinning(const PreparedScan& prepared, const Recipe& recipe);

/// The course of a basis or a fit, with its basis unless that comes from the data. It may cut the scan's frames.
TimeCourse planCourse(PreparedScan& prepared, const Recipe& recipe, Findings& findings);

/// The file of a fit's dictionary. Refuses a recipe that names none.
std::string dictionaryOf(const Recipe& recipe);

} // namespace volute
