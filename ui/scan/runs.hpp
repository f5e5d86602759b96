#pragma once

#include "ui/model/document.hpp"

// What the inspectors share. A run is a readout, unless the scan is one flat list that is cut into stretches.
namespace volute::ui {

/// A readout's place in the file, or a stretch's in the list.
inline std::size_t numberOfRun(const PreparedScan& prepared, std::size_t run) {
    return prepared.scan.readouts.size() == prepared.trajectory.runs() ? prepared.scan.readouts[run].fileIndex : run;
}

inline QString nameOfRun(const PreparedScan& prepared, std::size_t run) {
    return (prepared.scan.readouts.size() == prepared.trajectory.runs() ? QObject::tr("Readout %1")
                                                                        : QObject::tr("Stretch %1"))
        .arg(numberOfRun(prepared, run));
}

/// Null before there is an inspection.
inline std::shared_ptr<const PreparedScan> preparedScanOf(const Document& document) {
    return document.inspection() ? document.inspection()->prepared : nullptr;
}

// These three need an inspection.
/// The first, while none is selected.
inline std::size_t selectedRun(const Document& document) {
    return document.inspection()->prepared->trajectory.runAt(
        document.selection().value_or(Document::Selection{}).position);
}

/// The image on show may still be that of earlier options.
inline std::size_t imageOnShow(const Document& document) {
    return std::min(document.shownImage(), document.inspection()->prepared->binning.bins.size() - 1);
}

inline const Bin& binOnShow(const Document& document) {
    return document.inspection()->prepared->binning.bins[imageOnShow(document)];
}

/// The option that leaves this readout out, beside those that the recipe does.
inline std::pair<std::string, std::string> leavingOut(std::size_t readout, const Recipe& recipe) {
    std::vector<IndexRange> excluded = recipe.selection.excluded;
    excluded.push_back({readout, readout + 1});
    return {"exclude-readouts", formatRanges(excluded)};
}

} // namespace volute::ui
