#include "gpu/cufft_library.hpp"

#include "core/base/text.hpp"
#include "gpu/status.hpp"

#include <dlfcn.h>

#include <cstdlib>

namespace volute::gpu {
namespace {

#ifdef VOLUTE_CUDA_EMULATED
using emulator::openLibrary;
using emulator::symbolIn;
#else
void* openLibrary(const char* file) { return dlopen(file, RTLD_NOW | RTLD_LOCAL); }
void* symbolIn(void* library, const char* name) { return dlsym(library, name); }
#endif

std::string environmentValue(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

/// The names of those that can run, the latest first. CUDA n has libcufft.so.(n - 1), which needs a driver for CUDA n.
/// CUDA 13 has no code for Volta, and CUDA 11 none for Blackwell.
std::vector<std::string> cufftNames(const GpuCard& card) {
    const int ofDriver = card.driverVersion / 1000;
    const int latest = card.architecture < 75 ? std::min(12, ofDriver) : ofDriver;
    std::vector<std::string> names;
    for (int cuda = latest; cuda >= (card.architecture < 100 ? 11 : 12); --cuda) {
        names.push_back(text("libcufft.so.{}", cuda - 1));
    }
    return names;
}

/// The loader's own search comes first. Toolkits and conda are rarely on its path.
std::vector<std::string> cufftFiles(const std::vector<std::string>& names) {
    std::vector<std::string> folders{""};
    for (const auto& [variable, below] :
         {std::pair("CUDA_HOME", "/lib64/"), {"CUDA_HOME", "/lib/"}, {"CONDA_PREFIX", "/lib/"}}) {
        if (const std::string root = environmentValue(variable); root.starts_with('/')) {
            folders.push_back(root + below);
        }
    }
    for (const char* toolkit : {"/usr/local/cuda", "/usr/local/cuda-13", "/usr/local/cuda-12", "/opt/cuda"}) {
        folders.push_back(text("{}/lib64/", toolkit));
    }
    std::vector<std::string> files;
    for (const std::string& name : names) {
        std::ranges::transform(folders, std::back_inserter(files),
                               [&](const std::string& folder) { return folder + name; });
    }
    return files;
}

template <class Function> void lookUp(void* library, const std::string& file, const char* name, Function& function) {
    function = reinterpret_cast<Function>(symbolIn(library, name));
    if (function == nullptr) {
        throw refusal(text("{} is not cuFFT: it lacks {}", file, name), "Name cuFFT's library in VOLUTE_CUFFT.");
    }
}

} // namespace

CufftLibrary::CufftLibrary(const GpuCard& card) {
    const std::string named = environmentValue("VOLUTE_CUFFT");
    const std::vector<std::string> names = cufftNames(card);
    void* library = nullptr;
    for (const std::string& candidate : named.empty() ? cufftFiles(names) : std::vector{named}) {
        library = openLibrary(candidate.c_str());
        if (library != nullptr) {
            file = candidate;
            break;
        }
    }
    if (library == nullptr && !named.empty()) {
        throw refusal(text("{}, which VOLUTE_CUFFT names, cannot be loaded", named),
                      "Name cuFFT's library there, or unset it.");
    }
    if (library == nullptr) {
        throw refusal(
            text("no cuFFT is found for the {} and its driver, which can use {}", card.name, join(names, " or ")),
            "Install it, or name its file in VOLUTE_CUFFT.");
    }
    decltype(&cufftGetVersion) getVersion = nullptr;
    lookUp(library, file, "cufftGetVersion", getVersion);
    lookUp(library, file, "cufftCreate", create);
    lookUp(library, file, "cufftDestroy", destroy);
    lookUp(library, file, "cufftSetAutoAllocation", setAutoAllocation);
    lookUp(library, file, "cufftMakePlanMany64", makePlan);
    lookUp(library, file, "cufftSetWorkArea", setWorkArea);
    lookUp(library, file, "cufftSetStream", setStream);
    lookUp(library, file, "cufftExecC2C", execute);
    int number = 0;
    if (const cufftResult status = getVersion(&number); status != CUFFT_SUCCESS) {
        throw deviceFailure("starting cuFFT", cufftStatusName(status));
    }
    version = text("{}.{}.{}", number / 1000, number % 1000 / 100, number % 100);
}

// By number, since no one version's header has them all.
std::string cufftStatusName(cufftResult status) {
    const std::vector<std::string> names =
        split("SUCCESS INVALID_PLAN ALLOC_FAILED INVALID_TYPE INVALID_VALUE INTERNAL_ERROR EXEC_FAILED SETUP_FAILED "
              "INVALID_SIZE UNALIGNED_DATA INCOMPLETE_PARAMETER_LIST INVALID_DEVICE PARSE_ERROR NO_WORKSPACE "
              "NOT_IMPLEMENTED LICENSE_ERROR NOT_SUPPORTED MISSING_DEPENDENCY NVRTC_FAILURE NVJITLINK_FAILURE "
              "NVSHMEM_FAILURE",
              " ");
    const auto index = static_cast<std::size_t>(status);
    return index < names.size() ? "CUFFT_" + names[index] : text("cuFFT's status {}", index);
}

} // namespace volute::gpu
