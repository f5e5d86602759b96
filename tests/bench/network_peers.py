"""Time a 3D U-Net on 128³ in PyTorch, and in Volute densely and on a compact support of 15%, on the same cores."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

SIDE, SHARE, RUNS = 128, 0.15, 3


def unit(convolution: nn.Conv3d | nn.ConvTranspose3d) -> nn.Module:
    return nn.Sequential(convolution, nn.BatchNorm3d(convolution.out_channels), nn.ReLU(inplace=True))


class Level(nn.Module):
    def __init__(self, inputs: int, width: int, below: int) -> None:
        super().__init__()
        self.enter = nn.Sequential(*[unit(nn.Conv3d(own, width, 3, padding=1)) for own in (inputs, width)])
        self.deeper = None
        if below > 0:
            down, up = nn.Conv3d(width, 2 * width, 2, 2), nn.ConvTranspose3d(2 * width, width, 2, 2)
            self.deeper = nn.Sequential(unit(down), Level(2 * width, 2 * width, below - 1), unit(up))
            self.leave = unit(nn.Conv3d(2 * width, width, 3, padding=1))

    def forward(self, features: Tensor) -> Tensor:
        features = self.enter(features)
        return features if self.deeper is None else self.leave(torch.cat([features, self.deeper(features)], 1))


@torch.inference_mode()
def pytorch_seconds(net: nn.Module, image: Tensor) -> float:
    """The best run in the better of its two layouts."""
    times = []
    for layout in (torch.contiguous_format, torch.channels_last_3d):
        laid, own = net.to(memory_format=layout), image.contiguous(memory_format=layout)
        for _ in range(RUNS):
            started = time.perf_counter()
            laid(own)
            times.append(time.perf_counter() - started)
    return min(times)


def volute_figures(volute: str, folder: Path, *more: str) -> tuple[float, float]:
    """The best run's seconds with its planning, and the process's peak MiB."""
    command = [volute, "net", "unet.onnx", "in.npy", "-o", "out.npy", "--force", "--json", "--device", "cpu", *more]
    runs = [
        json.loads(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout) for _ in range(RUNS)
    ]
    return min(run["plan_ms"] + run["run_ms"] for run in runs) / 1000, runs[0]["peak_memory_bytes"] / 2**20


def main() -> None:
    volute = os.path.abspath(sys.argv[1])
    torch.manual_seed(0)
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    net, image = nn.Sequential(Level(2, 16, 2), nn.Conv3d(16, 2, 1)).eval(), torch.randn(1, 2, SIDE, SIDE, SIDE)
    radius = np.linalg.norm(np.indices((SIDE,) * 3).T - SIDE / 2, axis=-1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        example = (image[..., :8, :8, :8],)
        torch.onnx.export(net, example, folder / "unet.onnx", opset_version=17, do_constant_folding=False, dynamo=False)
        np.save(folder / "in.npy", image.numpy())
        np.save(folder / "mask.npy", radius < np.quantile(radius, SHARE))
        sparse, dense = volute_figures(volute, folder, "--mask", "mask.npy"), volute_figures(volute, folder)
        with torch.inference_mode():
            error = abs(np.load(folder / "out.npy") - net(image).numpy()).max()
    peer = pytorch_seconds(net, image)
    print(f"PyTorch {torch.__version__}: {peer:.2f} s")
    for name, (seconds, mebibytes) in {"dense": dense, "sparse": sparse}.items():
        print(f"Volute, {name}: {seconds:.2f} s, {mebibytes:.0f} MiB")
    print(f"Dense takes {dense[0] / peer:.2f} of PyTorch's time, and is within {error:.0e} of it.")
    print(f"Sparse is {dense[0] / sparse[0]:.1f}x as fast as dense, in {sparse[1] / dense[1]:.2f} of its memory.")


if __name__ == "__main__":
    main()
