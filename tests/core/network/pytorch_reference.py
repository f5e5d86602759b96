"""Write the models and arrays beside this file, with what PyTorch makes of them densely and under a mask.

Needs: pip install torch onnx
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


class UNet(nn.Module):
    """It has every kind of layer. Under a mask, each is followed by the mask, and statistics count its sites alone."""

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.dimensions = dimensions
        conv, up, norm = (self.of(nn, name) for name in ("Conv", "ConvTranspose", "BatchNorm"))
        self.enter, self.enter_norm, self.slopes = conv(2, 8, 3, padding=1), norm(8), nn.PReLU(8)
        self.down, self.own_norm = conv(8, 5, 3, 2, 1), self.of(nn, "InstanceNorm")(5, affine=True)
        self.deep, self.deep_norm = conv(10, 6, 3, padding=2, dilation=2, groups=2), norm(6)
        self.gate, self.up, self.leave = conv(6, 1, 1), up(11, 8, 4, 2, 1), conv(16, 2, 1)
        with torch.no_grad():
            for name, values in self.state_dict().items():
                if values.ndim == 1:
                    values.uniform_(0.5 if "var" in name else -1, 1)

    def of(self, module: object, name: str) -> type:
        return getattr(module, f"{name}{self.dimensions}d")

    def forward(self, image: Tensor, mask: Tensor | None = None) -> Tensor:
        largest, mean = self.of(functional, "max_pool"), self.of(functional, "avg_pool")
        masks = [mask, largest(mask, 2), largest(mask, 4)] if mask is not None else []

        def on(level: int, features: Tensor) -> Tensor:
            return features * masks[level] if masks else features

        fine = on(0, self.slopes(self.enter_norm(self.enter(on(0, image)))))
        middle = on(1, self.down(fine))
        if masks:
            axes, per_channel = tuple(range(2, image.ndim)), (-1, *[1] * self.dimensions)
            count = masks[1].sum(axes, keepdim=True)
            centred = on(1, middle - middle.sum(axes, keepdim=True) / count)
            middle = centred / (centred.square().sum(axes, keepdim=True) / count + 1e-5).sqrt()
            middle = middle * self.own_norm.weight.view(per_channel) + self.own_norm.bias.view(per_channel)
            middle = on(1, functional.leaky_relu(middle, 0.2))
            pooled = [largest(middle - 1e6 * (1 - masks[1]), 2), mean(middle, 2) / mean(masks[1], 2).clamp(min=1e-6)]
        else:
            middle = functional.leaky_relu(self.own_norm(middle), 0.2)
            pooled = [largest(middle, 2), mean(middle, 2)]
        deep = on(2, self.deep_norm(self.deep(on(2, torch.cat(pooled, 1)))).relu())
        deep = deep * self.gate(deep).sigmoid()
        smooth = functional.interpolate(deep, scale_factor=2, mode=["bilinear", "trilinear"][self.dimensions - 2])
        middle = torch.cat([middle, on(1, smooth + functional.interpolate(deep, scale_factor=2))], 1)
        return on(0, image - 0.5 * self.leave(torch.cat([fine, on(0, self.up(middle))], 1)))


def main() -> None:
    torch.manual_seed(0)
    folder = Path(__file__).parent
    for shape in [(2, 2, 20, 28), (1, 2, 8, 12, 16)]:
        net, image = UNet(len(shape) - 2).eval(), torch.randn(shape)
        stem = f"unet{net.dimensions}d"
        torch.onnx.export(
            net, (image,), folder / f"{stem}.onnx", opset_version=17, do_constant_folding=False, dynamo=False
        )
        blobs = functional.interpolate(torch.rand(shape[0], 1, *[5] * net.dimensions), shape[2:]) > 0.75
        mask = blobs & (torch.rand(blobs.shape) > 0.2)
        with torch.no_grad():
            arrays = {"input": image, "mask": mask, "dense": net(image), "masked": net(image, mask.float())}
        np.savez_compressed(folder / f"{stem}.npz", **{name: values.numpy() for name, values in arrays.items()})


if __name__ == "__main__":
    main()
