"""Write the weights that train.py saved as the ONNX model that Volute ships."""

import sys

import onnx
import torch
from unet import INPUT_GAINS, OUTPUT_GAIN, UNet

METADATA = {
    "volute.format_version": "1",
    "volute.inputs": "image,correction,strength",
    "volute.normalise": "level",
    "volute.phase": "remove",
    "volute.residual": "true",
}


def main() -> None:
    weights, output = sys.argv[1:]
    net = UNet().eval()
    net.load_state_dict(torch.load(weights))
    with torch.no_grad():
        net.enter.convolution.weight *= torch.tensor(INPUT_GAINS)[:, None, None]
        for parameter in net.leave.parameters():
            parameter *= OUTPUT_GAIN
    torch.onnx.export(
        net,
        (torch.zeros(1, len(INPUT_GAINS), 64, 64),),
        output,
        input_names=["input"],
        output_names=["change"],
        dynamic_axes={name: {0: "batch", 2: "x", 3: "y"} for name in ("input", "change")},
        opset_version=17,
        do_constant_folding=False,  # keeps the batch norms apart from the convolutions
        dynamo=False,
    )
    model = onnx.load(output)
    onnx.helper.set_model_props(model, METADATA)
    onnx.save(model, output)


if __name__ == "__main__":
    main()
