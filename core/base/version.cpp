#include "core/base/version.hpp"

const char* const volute::version = VOLUTE_VERSION;
