#pragma once

#include "app/command_line.hpp"

namespace volute::app {

Command guiCommand();
Command reconCommand();
Command infoCommand();
Command simulateCommand();
Command compareCommand();
Command netCommand();
Command replayCommand();
Command selftestCommand();
Command benchNufftCommand();

} // namespace volute::app
