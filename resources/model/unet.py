"""The network, with its mask, and its export."""

import torch
from torch import Tensor, nn
from torch.nn import functional

# The inputs are the image, the last correction by the data, and the root of lambda. The gains bring each near 1.
INPUT_GAINS = (1.0, 1.0, 20.0, 20.0, 1.0)
OUTPUT_GAIN = 0.05


class Unit(nn.Module):
    """A convolution, batch norm and a ReLU, then the mask."""

    def __init__(self, convolution: nn.Conv2d | nn.ConvTranspose2d) -> None:
        super().__init__()
        self.convolution = convolution
        self.norm = nn.BatchNorm2d(convolution.out_channels, momentum=0.02)

    def forward(self, features: Tensor, mask: Tensor | None) -> Tensor:
        normed = self.norm(self.convolution(features))
        return functional.relu(normed if mask is None else normed.mul_(mask), inplace=True)


def plain(inputs: int, outputs: int) -> Unit:
    return Unit(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False))


class UNet(nn.Module):
    """It gives what is to be added to the image. Under a mask it equals the sparse network on the mask's sites."""

    def __init__(self, fine: int = 32, middle: int = 48, coarse: int = 64) -> None:
        super().__init__()
        inputs = len(INPUT_GAINS)
        self.enter, self.fine_in, self.fine_out = plain(inputs, fine), plain(fine, fine), plain(fine, fine)
        self.down1 = Unit(nn.Conv2d(fine, middle, 2, 2, bias=False))
        self.middle_in, self.middle_out = plain(middle, middle), plain(middle, middle)
        self.down2 = Unit(nn.Conv2d(middle, coarse, 2, 2, bias=False))
        self.coarse1, self.coarse2 = plain(coarse, coarse), plain(coarse, coarse)
        self.up2 = Unit(nn.ConvTranspose2d(coarse, middle, 2, 2, bias=False))
        self.up1 = Unit(nn.ConvTranspose2d(middle, fine, 2, 2, bias=False))
        self.leave = nn.Conv2d(fine, 2, 3, padding=1)
        with torch.no_grad():
            # Errors are faint beside the anatomy, so most first filters start blind to flat regions.
            detail = self.enter.convolution.weight[fine // 8 :]
            detail -= detail.mean((2, 3), keepdim=True)
            detail[:, 2:4, 1, 1] += 0.1 * torch.randn(len(detail), 2)
            self.leave.weight *= 0.1

    def forward(self, image: Tensor, mask: Tensor | None = None) -> Tensor:
        half = None if mask is None else functional.max_pool2d(mask, 2)
        quarter = None if half is None else functional.max_pool2d(half, 2)
        first = self.enter(image if mask is None else image * mask, mask)
        fine = self.fine_in(first, mask)
        middle = self.middle_in(self.down1(fine, half), half)
        coarse = self.down2(middle, quarter)
        coarse = coarse + self.coarse2(self.coarse1(coarse, quarter), quarter)
        middle = self.middle_out(middle + self.up2(coarse, half), half)
        change: Tensor = self.leave(first + self.fine_out(fine + self.up1(middle, mask), mask))
        return change if mask is None else change * mask
