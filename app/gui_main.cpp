#include "app/commands.hpp"
#include "ui/model/memory.hpp"
#include "ui/shell/application.hpp"
#include "ui/shell/main_window.hpp"

#include <QApplication>

namespace volute::app {
namespace {

Exit openWindow(const Arguments& arguments) {
    const Recipe recipe = recipeFrom(arguments, ui::firstRecipe());
    const bool hasOptions = arguments.values.size() > (arguments.has("INPUT") ? 1U : 0U);
    if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY")) {
        throw refusal("there is no display to open a window on",
                      "Use `volute recon INPUT -o image.png`, or log in with `ssh -X`.");
    }
    // Qt gets none of the arguments: it would take some of a user's file names for its own options.
    std::string name = "volute";
    std::array<char*, 2> qtArguments{name.data(), nullptr};
    int count = 1;
    ui::prepareForApplication();
    QApplication application(count, qtArguments.data());
    ui::setUpApplication(application);
    ui::MainWindow window;
    window.show();
    window.open(arguments.get("INPUT"), hasOptions ? std::optional(recipe) : std::nullopt);
    return QApplication::exec() == 0 ? Exit::Done : Exit::Failed;
}

} // namespace
} // namespace volute::app

int main(int argc, char** argv) {
    volute::app::Command command = volute::app::guiCommand();
    command.run = volute::app::openWindow;
    return volute::app::runCommandLine({command}, argc, argv);
}
