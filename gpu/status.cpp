#include "gpu/status.hpp"

#include "core/base/text.hpp"

namespace volute::gpu {
namespace {

bool isSticky(cudaError_t status) {
    return status == cudaErrorIllegalAddress || status == cudaErrorLaunchTimeout || status == cudaErrorAssert ||
           status == cudaErrorECCUncorrectable ||
           (status >= cudaErrorHardwareStackError && status <= cudaErrorLaunchFailure);
}

} // namespace

Error deviceFailure(const std::string& stage, const std::string& status) {
    return failure(text("the GPU failed in {} ({})", stage, status),
                   {"Use [[device cpu]], and check the GPU with `volute selftest`.", {setting("device", "cpu")}});
}

Error deviceFailure(const std::string& stage, cudaError_t status) {
    if (!isSticky(status)) {
        return deviceFailure(stage, cudaGetErrorString(status));
    }
    return failure(
        text("the GPU is lost until Volute is restarted, after a fault in {} ({})", stage, cudaGetErrorString(status)),
        {"Use [[device cpu]], or restart Volute and check the GPU with `volute selftest`.",
         {setting("device", "cpu")}});
}

Error outOfMemory(const std::string& detail) {
    return refusal(
        "the GPU is out of memory: " + detail,
        {"Use [[device cpu]] or a smaller [[matrix]], or stop other programs on the GPU.", {setting("device", "cpu")}});
}

void check(cudaError_t status, const char* stage) {
    if (status != cudaSuccess) {
        throw deviceFailure(isSticky(status) ? "earlier work" : stage, status);
    }
}

} // namespace volute::gpu
