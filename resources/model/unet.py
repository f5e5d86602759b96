"""One iteration of the shipped model: data consistency, then a U-Net that passes some channels on to the next."""

import torch
from torch import Tensor, nn
from torch.nn import functional

import volute.torch

STATE = 6
METADATA = {
    "volute.format_version": "1",
    "volute.inputs": f"image,start,neighbours,noise,misfit,coverage,reach,state:{STATE}",
    "volute.normalise": "level",
    "volute.phase": "remove",
    "volute.planes": "all",
    "volute.least_level": "0.7",
    "volute.iterations": "8",
    "volute.tolerance": "0.2",
    "volute.most_iterations": "20",
    # What scans.py makes, without its rarest extremes.
    "volute.trained_noise": "0,1",
    "volute.trained_coverage": "0.03,1",
    "volute.trained_reach": "0.45,1",
}


class Unit(nn.Module):
    """A convolution, batch norm and a ReLU, then the mask."""

    def __init__(self, inputs: int, outputs: int, change: str = "") -> None:
        super().__init__()
        kind = nn.ConvTranspose2d if change == "up" else nn.Conv2d
        self.convolution = kind(inputs, outputs, *((2, 2, 0) if change else (3, 1, 1)), bias=False)
        self.norm = nn.BatchNorm2d(outputs, momentum=None)

    def _folded(self, features: Tensor) -> Tensor:
        """The same as the two layers in turn, with one pass less over the features."""
        layer, norm = self.convolution, self.norm
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        shift = norm.bias - scale * norm.running_mean
        if layer.transposed:
            return functional.conv_transpose2d(features, layer.weight * scale[:, None, None], shift, 2)
        return functional.conv2d(
            features, layer.weight * scale[:, None, None, None], shift, layer.stride, layer.padding
        )

    def forward(self, features: Tensor, mask: Tensor | None) -> Tensor:
        apart = self.training or torch.onnx.is_in_onnx_export()
        normed = self.norm(self.convolution(features)) if apart else self._folded(features)
        return functional.relu(normed if mask is None else normed * mask, inplace=True)


class UNet(nn.Module):
    """On three levels. The iterations widen its view, so it need not be deep."""

    def __init__(self, inputs: int, outputs: int, fine: int = 32, middle: int = 64, coarse: int = 96) -> None:
        super().__init__()
        self.enter, self.fine = Unit(inputs, fine), Unit(fine, fine)
        self.down1, self.up1 = Unit(fine, middle, "down"), Unit(middle, fine, "up")
        self.middle_in, self.middle_out = Unit(middle, middle), Unit(middle, middle)
        self.down2, self.up2 = Unit(middle, coarse, "down"), Unit(coarse, middle, "up")
        self.leave = nn.Conv2d(fine, outputs, 3, padding=1)
        with torch.no_grad():
            self.leave.weight *= 0.1
            self.leave.bias.zero_()

    def forward(self, features: Tensor, mask: Tensor | None) -> Tensor:
        half = None if mask is None else functional.max_pool2d(mask, 2)
        quarter = None if half is None else functional.max_pool2d(half, 2)
        features = features if mask is None else features * mask
        first = self.enter(features.contiguous(memory_format=torch.channels_last), mask)
        entered = self.down1(first, half)
        middle = self.middle_in(entered, half)
        middle = entered + self.middle_out(middle + self.up2(self.down2(middle, quarter), half), half)
        return self.leave(first + self.fine(first + self.up1(middle, mask), mask)).contiguous()


def linear(*weights: float, bias: float) -> nn.Conv2d:
    layer = nn.Conv2d(len(weights), 1, 1)
    layer.load_state_dict({"weight": torch.tensor(weights).reshape(1, -1, 1, 1), "bias": torch.tensor([bias])})
    return layer


class Step(nn.Module):
    """Under a mask it equals the sparse network on the mask's sites."""

    def __init__(self, cautious: bool = False) -> None:
        super().__init__()
        self.cautious = cautious
        # The logarithms of the four conditions, brought to about -2 to 2.
        self.register_buffer("floors", torch.tensor([0.003, 0.008, 0.01, 0.01])[:, None, None])
        self.register_buffer("centres", torch.tensor([-3.4, -3.4, -1.0, -0.1])[:, None, None])
        self.register_buffer("spreads", torch.tensor([0.7, 0.7, 1.2, 2.0])[:, None, None])
        self.coupling = linear(0.85, 0, 0, 0, 2, *[0] * (STATE - 1), bias=-3.2)
        self.error = linear(0.6, 0, 0, 0, bias=-2.9)
        self.consistency = volute.torch.DataConsistency(4)
        # Errors are faint beside the anatomy, so the network also sees the image less its local mean, enlarged.
        binomial = torch.tensor([1.0, 2, 1]) / 4
        detail = functional.pad(torch.ones(1, 1), (1, 1, 1, 1)) - torch.outer(binomial, binomial)
        self.register_buffer("detail", torch.eye(2)[:, :, None, None] * detail)
        self.unet = UNet(14 + STATE, 2 + STATE)

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        before, start, neighbours, conditions, state = inputs.split([2, 2, 2, 4, STATE], 1)
        if self.cautious:
            # At low SNR, the least squared error turns chance clusters of noise into spots. Expecting more does not.
            noises, sampling = conditions.split([2, 2], 1)
            conditions = torch.cat([noises * (2 * noises[:, :1] + 0.84).clamp(1.0, 1.4), sampling], 1)
        conditions = ((conditions + self.floors).log() - self.centres) * self.spreads
        image = self.consistency(before, 4 * torch.sigmoid(self.coupling(torch.cat([conditions, state], 1))) + 0.005)
        # The size of the error that is to be expected, which is the unit of all that is faint.
        error = self.error(conditions).exp()
        faint = [functional.conv2d(image, self.detail, padding=1), image - before, image - start, neighbours - before]
        seen = torch.cat([image, torch.cat(faint, 1) / error, conditions, state], 1)
        change, state = self.unet(seen, mask).split([2, STATE], 1)
        output = torch.cat([image + error * change, state.tanh()], 1)
        return output if mask is None else output * mask
