#pragma once

#include "app/command_line.hpp"

namespace volute::app {

Command guiCommand();
Command reconCommand();
Command batchCommand();
Command infoCommand();
Command trajCommand();
Command simulateCommand();
Command compareCommand();
Command netCommand();
Command replayCommand();
Command selftestCommand();
Command benchNufftCommand();
Command benchJobCommand();
Command manualCommand();

std::vector<Command> allCommands();

} // namespace volute::app
