#include "app/commands.hpp"

int main(int argc, char** argv) {
    using namespace volute::app;
    return runCommandLine({guiCommand(), reconCommand(), infoCommand(), simulateCommand(), compareCommand(),
                           netCommand(), replayCommand(), selftestCommand(), benchNufftCommand()},
                          argc, argv);
}
