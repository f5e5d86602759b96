"""Time the k-space of a radial sequence of 100,000 readouts in Volute and in PyPulseq, and compare the two."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pypulseq as pp

READOUTS, SAMPLES, FOV = 100_000, 256, 0.256
GOLDEN_RADIANS = np.pi * (np.sqrt(5) - 1) / 2


def write_spokes(path: Path) -> None:
    system = pp.Opts(max_grad=30, grad_unit="mT/m", max_slew=120, slew_unit="T/m/s")
    pulse, select, rephase = pp.make_sinc_pulse(
        0.2, duration=1e-3, slice_thickness=5e-3, system=system, return_gz=True, use="excitation"
    )
    read = pp.make_trapezoid("x", flat_area=SAMPLES / FOV, flat_time=SAMPLES * 1e-5, system=system)
    prephase = pp.make_trapezoid("x", area=-read.area / 2, duration=1e-3, system=system)
    adc = pp.make_adc(SAMPLES, duration=read.flat_time, delay=read.rise_time)
    sequence = pp.Sequence(system)
    for spoke in range(READOUTS):
        sequence.add_block(pulse, select)
        sequence.add_block(*pp.rotate(prephase, rephase, angle=spoke * GOLDEN_RADIANS, axis="z"))
        sequence.add_block(*pp.rotate(read, adc, angle=spoke * GOLDEN_RADIANS, axis="z"))
    sequence.set_definition("FOV", [FOV, FOV, 0.005])
    sequence.write(str(path), check_timing=False)


def best_seconds(*command: str) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def main(volute: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, output = Path(folder, "spokes.seq"), Path(folder, "k.npy")
        write_spokes(path)
        info = best_seconds(volute, "info", str(path))
        traj = best_seconds(volute, "traj", str(path), "-o", str(output), "--force")
        print(f"volute info {info:.2f} s, volute traj {traj:.2f} s", flush=True)
        start = time.perf_counter()
        sequence = pp.Sequence()
        sequence.read(str(path))
        loaded = time.perf_counter()
        wanted = sequence.calculate_kspace()[0].T
        computing = time.perf_counter() - loaded
        error = np.abs(np.load(output) - wanted).max() / np.abs(wanted).max()
    print(f"PyPulseq {pp.__version__} reads it in {loaded - start:.0f} s and computes k in {computing:.0f} s")
    print(f"The computing alone takes {computing / traj:.0f} times volute traj. They differ by {error:.1e} of k-max.")


if __name__ == "__main__":
    main(sys.argv[1])
