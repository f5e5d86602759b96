#pragma once

#include "core/data/image.hpp"
#include "core/data/scan.hpp"
#include "core/io/file/output_file.hpp"
#include "core/io/images/image_array.hpp"
#include "core/io/images/resampling.hpp"
#include "core/report/report.hpp"

namespace volute {

// A failure bundle: one HDF5 file with a scan, the arrays beside it and some texts. docs/diagnostics.md has its layout.
// It has no place for a patient's fields or a path.
inline constexpr int bundleFormatVersion = 1;

struct BundleTexts {
    std::string version;
    std::string backend;
    std::string instructionSet;
    std::string recipe;
    std::string outcome;
    std::string digest;
};

struct Bundle {
    BundleTexts texts;
    Scan scan;
    /// Whether the scan's weights were asked for, and not merely found.
    bool weightsRequested = false;
    /// The arrays over the image and the model, by their options, each as FILE:NAME.
    std::map<std::string, std::string> files;
    /// For writing: those arrays are stored as they lie on it.
    ImageGrid grid;
};

/// The mask and the image are for people, and may be empty and null. The samples pass through in pieces.
void writeBundle(const std::string& path, const Bundle& bundle, const std::vector<bool>& mask,
                 const std::vector<std::size_t>& maskShape, const Image* lastGood, Outputs& outputs,
                 Observer& observer);
Bundle readBundle(const std::string& path);

// A bundle holds the scan and the arrays that the failed stage's inputs are made from, and not those inputs. The same
// input gives the same bits, so nothing is lost, and a later Volute whose stages differ can still open it.
/// Writes a job whose report has an incident. `scan` is as it was read; `image` is null unless the job finished.
void captureJob(const std::string& path, Scan scan, const Recipe& recipe, const Report& report, const Image* image,
                Outputs& outputs, Observer& observer);

/// The captured recipe, with its arrays in the bundle and on the captured kind of device, if there is one.
Recipe recipeOf(const Bundle& bundle);

/// Compares a run of a bundle with the one that was captured.
Report::Replay compareWithCapture(const BundleTexts& captured, const Report& report, const Image* image);

} // namespace volute
