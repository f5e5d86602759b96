// libFuzzer's entry point. scripts/fuzz names the target, and a folder for its files.
#include "tests/fuzz/targets.hpp"

#include <cstdint>
#include <cstdlib>
#include <stdexcept>

namespace {

std::string setting(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr) {
        throw std::invalid_argument(std::string(name) + " is not set; use scripts/fuzz");
    }
    return value;
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const std::string target = setting("VOLUTE_FUZZ_TARGET");
    static const std::string folder = setting("VOLUTE_FUZZ_FOLDER");
    volute::test::parseAs(target, {reinterpret_cast<const char*>(data), size}, folder);
    return 0;
}
