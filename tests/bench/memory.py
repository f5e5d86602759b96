"""Set Volute's forecast of memory beside the process's measured peak, on simulated scans of up to 1.4 GB."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

VOLUME = "--matrix 256x256x256 --coils 16 --samples 256 --readouts"
SENSE = "--method sense --virtual-coils 16 --iterations 2"
JOBS = {
    "--matrix 1024x1024 --coils 32 --readouts 1200": ["", "--memory 950M", "--method wavelet --iterations 5"],
    "--matrix 512x512 --coils 4 --traj spiral": ["--density voronoi"],
    "--matrix 256x256 --coils 16 --traj golden --readouts 4200": [
        "--method temporal-tv --readouts-per-frame 42 --iterations 5",
        "--method sense --readouts-per-frame 42 --iterations 2 --maps joint",
    ],
    "--matrix 128x128x128 --readouts 16384": ["", "--method tv --iterations 5"],
    f"{VOLUME} 4000": [f"{SENSE} --memory 7G"],
    f"{VOLUME} 40000": ["--memory 2G", "--memory 5G", f"{SENSE} --memory 2G", f"{SENSE} --memory 7G"],
}


def run(volute: str, folder: str, settings: str) -> str:
    started = time.perf_counter()
    words = f"recon scan.h5 -o image.npy --force --quiet --device cpu --report report.json {settings}".split()
    # A report hashes its input, which would count in the time of a refusal.
    if subprocess.run(
        [volute, "recon", "scan.h5", "--dry-run", *settings.split()], cwd=folder, capture_output=True, check=False
    ).returncode:
        return f"refused in {time.perf_counter() - started:.2f} s"
    subprocess.run([volute, *words], cwd=folder, check=True)
    report = json.loads((Path(folder) / "report.json").read_text())
    forecast, measured = (report["memory"][key]["host"] / 2**20 for key in ("forecast_bytes", "measured_bytes"))
    seconds = sum(stage["ms"] for stage in report["stages"]) / 1000
    return (
        f"forecast {forecast:5.0f} MiB, measured {measured:5.0f} MiB, {forecast / measured - 1:+4.0%}, {seconds:5.1f} s"
    )


def main() -> None:
    volute, *wanted = sys.argv[1:]
    for scan, jobs in JOBS.items():
        if all(word in scan for word in wanted):
            with tempfile.TemporaryDirectory() as folder:
                subprocess.run(
                    [volute, *f"simulate -o scan.h5 --quiet --noise 0.01 {scan}".split()], cwd=folder, check=True
                )
                print(scan)
                for settings in jobs:
                    print(f"  {settings:70} {run(volute, folder, settings)}", flush=True)


if __name__ == "__main__":
    main()
