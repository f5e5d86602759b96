"""same_bits.py VOLUTE EARLIER [JOB...] runs the same jobs with two builds, and names those that differ.

Exit codes and every byte of every output must agree. So must the reports, apart from times, amounts of memory and keys
that the earlier build lacks. What the earlier build gave is kept in $SAME_BITS_FOLDER, if that is set.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("VOLUTE_TEST_DATA", Path(__file__).resolve().parents[3] / "shared/data"))
SIMULATED = {
    "golden": "--traj golden --matrix 96x96 --readouts 60 --noise 0.02",
    "coils": "--traj golden --matrix 128x128 --coils 24 --readouts 500 --noise 0.01",
    "one": "--traj golden --matrix 64x48 --coils 1 --noise 0.01",
    "tiny": "--traj golden --matrix 20x20 --coils 4 --noise 0.01",
    "dynamic": "--traj golden --matrix 64x64 --readouts 130 --noise 0.02 --dynamic",
    "delayed": "--traj golden --matrix 96x96 --noise 0.01 --delays 0.6:-0.4:0.1",
    "spiral": "--traj spiral --matrix 64x64 --readouts 4 --noise 0.005 --off-resonance 60 --save-field-map field.nii",
    "koosh": "--matrix 32x32x32 --coils 4 --noise 0.01 --delays 0.3:0.2:0:0.4:0:0",
    "faulty": "--matrix 96x96 --noise 0.01 --fault out-of-range,nan-sample,spike,dead-coil,empty-readout,gap",
}
SERIES = "series.npy --traj golden --axes frame,echo,slice,coil,readout,sample --matrix 32x32 --fov 200x200x4"
PLACED = "--orientation coronal --position 3:-4:5 --slice-spacing 6"
STACK = "stack.npy --traj stack_k.npy --matrix 32x32x6"
CARDIAC = "data/cardiac-radial/radial_cardiac_25_projections.mat --matrix 256x256"
ACR = "data/acr-spiral/acrph_noncart_ksp.mat --traj data/acr-spiral/ktraj_noncart.npy --matrix 192x192 --fov 384"
BRICK = "data/brick-radial/kMB1_top_SP69.cfl --matrix 384x384 --traj data/brick-radial/traj69"
LUNG = "data/lung-3d-twix/demo_dixon.dat --traj data/lung-3d-twix/traj.npy --readouts 0:2000:2"
SIEMENS = "data/siemens-cartesian/meas_MID00349_FID09273_SNR_R3.h5"
# The name's ending is the export's. A job that starts with a command's name is run as it stands.
JOBS = {
    **{f"{name}.npy": f"golden.h5 --method {name}" for name in ["gridding", "sense", "wavelet", "tv", "learned"]},
    **{f"{name}.cfl": f"golden.h5 --density {name}" for name in ["pipe", "jackson", "voronoi", "none"]},
    **{f"series.{ending}": f"{SERIES} {PLACED}" for ending in ["nii", "nii.gz", "npy", "cfl", "h5", "png", "dcm"]},
    **{f"{name}-in.npy": f"scan.{name} --traj k.txt --matrix 32x32" for name in ["npy", "npz", "cfl"]},
    "series-sense.nii": f"{SERIES} --method sense --iterations 5 --values complex --shading correct",
    "series-temporal.cfl": f"{SERIES} --method temporal-tv --iterations 8 --values phase",
    "series-learned.npy": f"{SERIES} --method learned --iterations 2 --support none",
    "series-empty.npy": f"{SERIES} --method temporal-tv --iterations 4 --exclude-readouts 40:60",
    "temporal.npy": "dynamic.h5 --method temporal-tv --readouts-per-frame 21 --iterations 20",
    "frames.dcm": "dynamic.h5 --readouts-per-frame 40 --anonymise",
    "joint.npy": "golden.h5 --method wavelet --maps joint --lambda 0.01 --iterations 15",
    "tiny-joint.npy": "tiny.h5 --method sense --maps joint",
    "own-weights.npy": "golden.h5 --method sense --density pipe --matrix 64x64 --fov 200",
    "cropped.npy": "golden.h5 --method tv --fov 120 --matrix 48x48 --iterations 10",
    "one.npy": "one.h5 --method wavelet --iterations 10 --tolerance 1e-3",
    "one.h5": "one.h5 --values complex --sign plus --traj-axes y,-x --fov-shift 5:-3",
    "compressed.npy": "coils.h5 --virtual-coils 10 --threads 1",
    "tight.npy": "coils.h5 --memory 98M --fov-shift 3:1",
    "tight-maps.npy": "coils.h5 --method sense --iterations 2 --virtual-coils 24 --matrix 400x400 --memory 140M",
    "refused.npy": "coils.h5 --method wavelet --matrix 4096x4096 --memory 300M",
    "dry.npy": "coils.h5 --method wavelet --dry-run",
    "maps.npy": "scan.npy --traj k.txt --matrix 32x32 --method tv --maps maps.npy --density weights.npy",
    "mask.npy": "scan.npy --traj k.txt --matrix 32x32 --method learned --support mask.npy --iterations 3",
    "unused.npy": "golden.h5 --lambda 0.1 --support none --dwell 3",
    "delays-auto.npy": "delayed.h5 --delays auto",
    "delays-refine.npy": "delayed.h5 --delays refine --method sense --iterations 4",
    "delays-3d.nii": "koosh.h5 --delays 0.3:0.2:0:0.4:0:0 --orientation sagittal",
    "delays-3d-auto.npy": "koosh.h5 --delays auto",
    "field.npy": "spiral.h5 --field-map field.nii",
    "field-sense.npy": "spiral.h5 --field-map field.nii --method sense --iterations 6 --dwell 4.2",
    "koosh-wavelet.nii": "koosh.h5 --method wavelet --iterations 6",
    "koosh-learned.npy": "koosh.h5 --method learned --iterations 2 --maps joint",
    "koosh.dcm": "koosh.h5",
    "reference.nii": "one.h5 --geometry-from placed.nii",
    "stack.npy": STACK,
    "stack-tv.npy": f"{STACK} --method tv --iterations 6",
    "stack-frames.npy": f"{STACK} --method temporal-tv --readouts-per-frame 12 --iterations 4",
    "stack-each.npy": f"{STACK} --method sense --readouts-per-frame 12 --iterations 4",
    "stack-learned.npy": f"{STACK} --method learned --iterations 2",
    "stack-field.npy": f"{STACK} --method sense --iterations 3 --field-map stack_field.npy --dwell 20",
    "stack-delays.npy": f"{STACK} --delays auto",
    "stack-counters.npy": "stack.npy --traj stack-of-stars --axes coil,partition,readout,sample --method sense",
    "faulty.npy": "faulty.h5 --spikes drop --out-of-range rescale --capture faulty.bundle",
    "faulty-sense.npy": "faulty.h5 --method sense --out-of-range wrap --maps joint --iterations 5",
    "faulty-error.npy": "faulty.h5 --non-finite error",
    "overflow.npy": "loud.npy --traj k.txt --matrix 32x32 --density none",
    "no-frames.npy": "golden.h5 --method temporal-tv",
    "info": "info faulty.h5 --json",
    "simulate": "simulate --matrix 16x16x16 --delays 0.5:0.2:0.1:0.3:0:0.2 -o out/scan.h5",
    "replay": "replay replayed.h5 -o out/image.npy --report out/report.json",
    "spiral-phantom.png": "data/spiral-phantom/spiral.mat",
    "cardiac-spiral.npy": "data/cardiac-spiral/ksp.npy --traj data/cardiac-spiral/coord.npy --matrix 320x320 "
    "--method wavelet --iterations 10",
    "cardiac-radial.npy": f"{CARDIAC} --method wavelet --maps joint --iterations 10",
    "cardiac-learned.npy": f"{CARDIAC} --method learned --iterations 3",
    "acr.npy": f"{ACR} --density data/acr-spiral/ktraj_noncart_dcf.npy --field-map data/acr-spiral/acrph_df.npy "
    "--dwell 10",
    "brick.npy": f"{BRICK}.cfl",
    "brick-delays.npy": f"{BRICK}_nodelay.cfl --delays auto",
    "lung.npy": "data/lung-3d-radial/demo_radial_mri_data.mat --traj data/lung-3d-radial/demo_radial_mri_traj.mat "
    "--matrix 128x128x128",
    "lung-twix.nii": f"{LUNG} --method sense --iterations 4",
    "jemris.nii": "data/jemris-spiral/signals_spiralout_clean_slc30.h5",
    "koma.h5": "data/koma-radial/MRF_signal_Δθ_23_NTRs_500.mrd --readouts-per-frame 100",
    "siemens.dcm": f"{SIEMENS} --method sense",
    "siemens-whitened.nii": f"{SIEMENS} --whiten on",
    "twix.dcm": "data/cartesian-twix/gre.dat",
    "pulseq-radial.nii": "data/pulseq-radial/meas_MID00118_FID33075_sol24.dat --traj radial --matrix 256x256 --fov 256",
    "pulseq-3echo.npy": "data/pulseq-3echo/02_GRE_3echoes.dat --traj cartesian",
    "pulseq-orientation.dcm": "data/pulseq-orientation/meas_MID00107_FID33064_sol12.dat --matrix 256x256 "
    "--traj data/pulseq-orientation/traj.npy --geometry-from data/pulseq-orientation/scanner.dcm",
    "mrd-radial.nii": "data/mrd-streams/radial.h5 --method tv --iterations 5",
    "mrd-stream.npy": "data/mrd-streams/radial_v2.1.1.mrd",
    "two-echo.npy": "data/spiral-two-echo/resphantom2.mat:d1 --traj data/spiral-two-echo/resphantom2.mat:ks "
    "--matrix 160x160 --field-map data/spiral-two-echo/fieldmap_hz.npy --dwell 4",
    "nothing.npy": "data/nothing-to-reconstruct/spiral_example.h5",
}
UNSTEADY = {"ms", "peak_memory_bytes", "budget_bytes", "forecast_bytes", "measured_bytes", "stage_bytes"}


def write_arrays(folder: Path) -> None:
    """Two discs under four coils, by the exact sum."""
    random = np.random.default_rng(1)
    x, y = np.meshgrid(np.arange(32) - 16, np.arange(32) - 16, indexing="ij")
    maps = np.stack(
        [np.exp(1j * c - ((x - 14 * np.cos(c)) ** 2 + (y - 14 * np.sin(c)) ** 2) / 500) for c in (0, 2, 3, 5)]
    )
    turns = np.exp(1j * np.arange(60) * np.pi / ((1 + 5**0.5) / 2))
    k = np.pi * (np.arange(64) - 32) / 32 * turns[:, None]
    waves = np.exp(-1j * (k.real[..., None, None] * x + k.imag[..., None, None] * y)) / 32

    def samples(shift: int, first: int = 0, count: int = 24) -> np.ndarray:
        picture = (np.hypot(x, y) < 12) + 0.5 * (np.hypot(x - shift, y + 3) < 4)
        clean = np.einsum("cxy,rsxy->crs", maps * picture, waves[first : first + count])
        return (clean + 0.01 * random.standard_normal((*clean.shape, 2)) @ [1, 1j]).astype(np.complex64)

    scan = samples(4)
    np.save(folder / "scan.npy", scan)
    np.save(folder / "loud.npy", scan * np.float32(2e37))
    np.savez(folder / "scan.npz", data=scan)
    scan.tofile(folder / "scan.cfl")
    (folder / "scan.hdr").write_text("# Dimensions\n1 64 24 4\n")
    np.savetxt(folder / "k.txt", np.stack([k[:24].real.ravel(), k[:24].imag.ravel()], 1))
    np.save(folder / "weights.npy", np.abs(k[:24]) + 0.02)
    np.save(folder / "maps.npy", np.moveaxis(maps, 0, 2))
    np.save(folder / "mask.npy", 1.0 * (np.hypot(x, y) < 14))
    series = [[[samples(f + 2 * s - e, 20 * f, 20) for s in range(2)] for e in range(2)] for f in range(3)]
    np.save(folder / "series.npy", np.array(series))
    kz = 2 * np.pi * (np.arange(6) - 3) / 6
    encoding = np.exp(-1j * np.outer(kz, np.arange(6) - 3)) / 6**0.5
    np.save(folder / "stack.npy", np.einsum("pz,zcrs->cprs", encoding, np.array([samples(z) for z in range(6)])))
    np.save(folder / "stack_k.npy", np.stack(np.broadcast_arrays(k[:24].real, k[:24].imag, kz[:, None, None]), -1))
    np.save(folder / "stack_field.npy", 3.0 * x[..., None] + 20 * np.arange(6))


def run(volute: str, folder: Path, name: str) -> dict:
    words = JOBS[name].split()
    if "." in name:
        words = ["recon", *words, "--device", "cpu", "-o", f"out/{name}", "--report", "out/report.json", "--force"]
    subprocess.run(["rm", "-rf", folder / "out"], check=True)
    (folder / "out").mkdir()
    done = subprocess.run([volute, *words], cwd=folder, capture_output=True, text=True, check=False)
    result = {"exit": done.returncode, "report": json.loads(done.stdout) if name == "info" else None, "files": {}}
    for file in sorted(path for path in (folder / "out").rglob("*") if path.is_file()):
        if file.name == "report.json":
            result["report"] = json.loads(file.read_text())
        else:
            result["files"][file.name] = hashlib.sha256(file.read_bytes()).hexdigest()
    return result


def differences(earlier: object, now: object, place: str = "") -> list[str]:
    if isinstance(earlier, dict) and isinstance(now, dict):
        keys = [key for key in earlier if key not in UNSTEADY]
        return [line for key in keys for line in differences(earlier[key], now.get(key, "absent"), f"{place}/{key}")]
    if isinstance(earlier, list) and isinstance(now, list) and len(earlier) == len(now):
        return [
            line for i, pair in enumerate(zip(earlier, now, strict=True)) for line in differences(*pair, f"{place}/{i}")
        ]
    return [] if earlier == now else [f"  {place}\n    was {earlier}\n    is  {now}"]


def compare(volute: str, earlier: str, folder: Path, names: list[str]) -> int:
    if not (folder / "replayed.h5").exists():
        folder.mkdir(exist_ok=True)
        (folder / "data").symlink_to(DATA)
        write_arrays(folder)
        commands = [f"simulate -o {name}.h5 {settings}" for name, settings in SIMULATED.items()]
        commands.append("recon one.h5 -o placed.nii --orientation coronal --position 3:-4:5")
        commands.append("recon faulty.h5 -o first.npy --method sense --iterations 3 --device cpu --capture replayed.h5")
        for command in commands:
            subprocess.run([earlier, *command.split()], cwd=folder, capture_output=True, check=True)
    skipped = [name for name in names if "data/" in JOBS[name] and not DATA.exists()]
    differing = 0
    for name in (name for name in names if name not in skipped):
        kept = folder / f"{name}.earlier.json"
        if not kept.exists():
            kept.write_text(json.dumps(run(earlier, folder, name)))
        lines = differences(json.loads(kept.read_text()), run(volute, folder, name))
        differing += bool(lines)
        if lines:
            print(name, *lines, sep="\n", flush=True)
    print(f"{len(names) - len(skipped) - differing} the same, {differing} different, {len(skipped)} skipped")
    return 1 if differing else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        now, before = (str(Path(path).resolve()) for path in sys.argv[1:3])
        sys.exit(compare(now, before, Path(os.environ.get("SAME_BITS_FOLDER", scratch)), sys.argv[3:] or list(JOBS)))
