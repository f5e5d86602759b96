#pragma once

class QApplication;

namespace volute::ui {

/// Settings that Qt reads when the application is constructed.
void prepareForApplication();
/// The locale for numbers, the theme and the icon. Call it right after constructing the application.
void setUpApplication(QApplication& application);

} // namespace volute::ui
