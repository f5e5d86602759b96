#include "core/report/incident.hpp"

#include "core/base/text.hpp"

namespace volute {

std::string Incident::describe() const {
    constexpr std::array origins{"; that came in with the data",
                                 "; that arose there, by overflow",
                                 "; that arose there, by a division by zero",
                                 "",
                                 "; that arose in the device or its memory",
                                 "; that arose there, from finite inputs"};
    std::string sentence =
        text("in the {} stage{}{}: {}{}", values.stage, values.image ? text(" of image {}", *values.image) : "",
             values.iteration ? text(", iteration {}", *values.iteration) : "", values.describe(),
             origins.at(static_cast<std::size_t>(cause)));
    if (repeats) {
        sentence += *repeats ? ". A second run failed too" : ". A second run was clean";
    }
    if (repeatsOnCpu) {
        sentence += *repeatsOnCpu ? ", and it fails on the CPU" : ", and it is clean on the CPU";
    }
    return sentence;
}

Remedy Incident::remedy() const {
    if (values.layer && cause != Cause::Device) {
        return {"Check the model's weights and its metadata volute.normalise, or use [[method wavelet]].",
                {setting("method", "wavelet")}};
    }
    switch (cause) {
    case Cause::Data:
        return "Check how the file was made.";
    case Cause::Overflow:
        return {"Scale the samples down, use a [[density]] other than none, and check any supplied maps and weights.",
                {setting("density", "auto")}};
    case Cause::DivisionByZero:
    case Cause::Divergence:
        return "Check any supplied maps, weights and field map, or try a larger [[lambda]].";
    case Cause::Device:
        if (repeatsOnCpu) {
            return {"Use [[device cpu]], and test the GPU with `volute selftest --device cuda --repeat 100`.",
                    {setting("device", "cpu")}};
        }
        return "Test this machine's memory, and run `volute selftest --repeat 100`.";
    case Cause::Unknown:
        break;
    }
    return "Run `volute selftest`. If that passes, please report this with the bundle that [[capture]] writes.";
}

} // namespace volute
