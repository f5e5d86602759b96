#pragma once

#include "ui/model/outcome.hpp"

#include <QString>

// What a job can show beside its image, and how each is made.
namespace volute::ui {

QString labelOf(Source source);
/// Those that this outcome has, or that can be made for it.
std::vector<Source> sourcesOf(const Outcome& outcome);
/// Whether it is made for one of the job's images at a time.
bool isPerImage(Source source);
/// Nothing for one that `volute recon` cannot save.
std::optional<Saved> savedAs(Source source);

/// As `--save` gives it. It runs the job again.
Image makeSaved(Saved what, const Outcome& outcome, Session& session, Observer& observer);
/// For one that the outcome does not have beside its image.
Image makeSource(Source source, std::size_t image, const Outcome& outcome, Session& session, Observer& observer);

} // namespace volute::ui
