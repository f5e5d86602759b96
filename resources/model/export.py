"""Write the weights of train.py's checkpoint as the ONNX model that Volute ships."""

import sys

import torch
from unet import METADATA, Step

import volute.torch


def main() -> None:
    checkpoint, output = sys.argv[1:]
    model = Step(cautious=True)
    model.load_state_dict(torch.load(checkpoint)["average"])
    volute.torch.export(model, output, METADATA)


if __name__ == "__main__":
    main()
