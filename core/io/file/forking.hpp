#pragma once

#include <sys/types.h>

namespace volute {

/// As fork, for a child that ends with this thread and uses no library but those that Volute does.
///
/// It runs no other library's handlers, since OpenBLAS's hangs while any thread multiplies matrices. The C library's
/// own then do not run either, so a child that finds one of its locks taken is replaced by another.
pid_t forkAlone();

} // namespace volute
