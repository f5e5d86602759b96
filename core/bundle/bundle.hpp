#pragma once

#include "core/data/image.hpp"
#include "core/data/scan.hpp"
#include "core/io/file/output_file.hpp"
#include "core/io/images/image_array.hpp"

// A failure bundle: one HDF5 file with a scan, the arrays beside it and some texts. docs/diagnostics.md has its layout.
// It has no place for a patient's fields or a path.
namespace volute {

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
};

/// The mask and the image are for people, and may be empty and null. The samples pass through in pieces.
void writeBundle(const std::string& path, const Bundle& bundle, const std::vector<bool>& mask,
                 const std::vector<std::size_t>& maskShape, const Image* lastGood, Outputs& outputs,
                 Observer& observer);
Bundle readBundle(const std::string& path);

} // namespace volute
