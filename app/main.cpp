#include "app/commands.hpp"

std::vector<volute::app::Command> volute::app::allCommands() {
    return {guiCommand(),        reconCommand(),    batchCommand(), infoCommand(),   trajCommand(),
            simulateCommand(),   compareCommand(),  netCommand(),   replayCommand(), selftestCommand(),
            benchNufftCommand(), benchJobCommand(), manualCommand()};
}

int main(int argc, char** argv) { return volute::app::runCommandLine(volute::app::allCommands(), argc, argv); }
