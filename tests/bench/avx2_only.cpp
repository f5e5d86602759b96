// Loaded with LD_PRELOAD, it keeps any version of Volute to AVX2 on a processor that has more.
#include <hwy/targets.h>

namespace {

// The better targets have the lower bits.
[[gnu::constructor]] void capTargets() { hwy::DisableTargets(HWY_AVX2 - 1); }

} // namespace
