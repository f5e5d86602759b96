#pragma once

#include "core/report/report.hpp"

#include <QString>

namespace volute::ui {

/// A change of options that a button makes.
struct Remedy {
    QString title;
    std::vector<std::pair<std::string, std::string>> settings;
};

/// The options that the advice names with a value, and others that suit the finding. An error has an empty code.
std::vector<Remedy> remediesFor(const Finding& finding, const Recipe& recipe);

/// Whether it is about how the file was read, which the import dialog settles.
bool concernsImport(const Finding& finding);

} // namespace volute::ui
