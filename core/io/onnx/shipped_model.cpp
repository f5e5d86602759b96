#include "core/io/onnx/onnx.hpp"

// The assembler finds the file through its include path.
asm(R"(
    .pushsection .rodata
voluteModelBegin:
    .incbin "unet.onnx"
voluteModelEnd:
    .popsection
)");
extern "C" __attribute__((visibility("hidden"))) const char voluteModelBegin[]; // NOLINT(*-avoid-c-arrays): a label
extern "C" __attribute__((visibility("hidden"))) const char voluteModelEnd[];   // NOLINT(*-avoid-c-arrays): a label

std::string_view volute::shippedModelBytes() { return {voluteModelBegin, voluteModelEnd}; }
