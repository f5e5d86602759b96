#pragma once

#include "gpu/status.hpp"

#include <memory>

namespace volute::gpu {

struct EventDeleter {
    // An event holds no result, so a failure here loses nothing.
    void operator()(cudaEvent_t event) const { static_cast<void>(cudaEventDestroy(event)); }
};
using Event = std::unique_ptr<CUevent_st, EventDeleter>;

inline Event makeEvent(unsigned flags) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, flags), "creating an event");
    return Event(event);
}

} // namespace volute::gpu
