#pragma once

/// Before a short loop over vectors, which must stay in registers. A sanitizer checks each copy of the body, and
/// would then take a quarter of an hour to compile the same checks.
#ifdef VOLUTE_SANITIZED
#define VOLUTE_CPU_UNROLLED
#else
#define VOLUTE_CPU_UNROLLED _Pragma("GCC unroll 16")
#endif

/// After the parameters of a lambda that works on such vectors.
#define VOLUTE_CPU_INLINED __attribute__((always_inline))
