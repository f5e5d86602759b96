#include "core/compute/gpu_module.hpp"

#include "core/base/own_files.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"

#include <dlfcn.h>

#include <filesystem>

namespace volute {
namespace {

std::filesystem::path modulePath() {
    if (const char* chosen = std::getenv("VOLUTE_CUDA_MODULE"); chosen != nullptr && *chosen != 0) {
        return std::filesystem::absolute(chosen);
    }
    return ownFile("libvolute-cuda.so");
}

} // namespace

const GpuModule& loadGpuModule() {
    const std::string path = modulePath();
    if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
        throw refusal(text("there is no CUDA module ({})", path),
                      "To use an NVIDIA GPU, install the CUDA toolkit and build again.");
    }
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = library != nullptr ? dlsym(library, "voluteGpuModule") : nullptr;
    if (entry == nullptr) {
        throw refusal(text("the CUDA module cannot be loaded ({})", dlerror()), "Build or install Volute again.");
    }
    const GpuModule& module = *reinterpret_cast<decltype(&voluteGpuModule)>(entry)();
    if (const std::string wanted = text("{}{}", version, gpuInterface); module.version != wanted) {
        throw refusal(text("the CUDA module {} belongs to Volute {}, not {}", path, module.version, wanted),
                      "Build or install Volute again.");
    }
    return module;
}

} // namespace volute
