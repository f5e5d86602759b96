#pragma once

#include "ui/model/open_scan.hpp"

// A workspace as JSON: see docs/window.md. It holds options and no images, since the same options give the same bits.
namespace volute::ui {

inline constexpr int workspaceFormatVersion = 1;

struct StoredWorkspace {
    /// At least one.
    std::vector<ScanWork> scans;
    std::size_t shown = 0;
    /// The name of the window's layout.
    QString layout;
};

/// What a file at this path holds. Paths within its folder count from there, so that the folder can be moved.
std::string workspaceText(const std::string& path, const StoredWorkspace& workspace);
StoredWorkspace loadWorkspace(const std::string& path);

} // namespace volute::ui
