"""Time Volute's iterative methods beside BART's, as whole processes, and score both against the truth.

`images` scans 256 x 256 pictures (.npy) with 8 coils and golden-angle spokes. BART gets the best of three lambdas and
Volute its defaults; each estimates its own maps. `volume` runs SENSE on a 3D radial scan of the size of koosh3d,
with the true maps, since BART takes minutes to estimate them. `gridding` runs the NUFFT's workloads as whole
processes, both programs with the same weights.
"""

import argparse
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import finufft
import numpy as np
from workloads import WORKLOADS, radial

COILS = 8
BART_PENALTIES = {
    "sense": [f"-i 30 -R Q:{weight}" for weight in (1e-3, 1e-2, 1e-1)],
    "wavelet": [f"-i 100 -e -R W:3:0:{weight}" for weight in (1e-3, 3e-3, 1e-2)],
    "tv": [f"-i 100 -u 0.05 -R T:3:0:{weight}" for weight in (3e-4, 1e-3, 3e-3)],
}


@dataclass(frozen=True)
class Cost:
    seconds: float = 0
    megabytes: float = 0

    def then(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, max(self.megabytes, other.megabytes))


class Arena:
    """A folder in which programs are timed."""

    def __init__(self, folder: str, settings: argparse.Namespace) -> None:
        self.folder, self.settings = Path(folder), settings

    def write(self, name: str, slowest_first: np.ndarray) -> None:
        (self.folder / f"{name}.hdr").write_text(f"# Dimensions\n{' '.join(map(str, slowest_first.shape[::-1]))}\n")
        slowest_first.astype(np.complex64).tofile(self.folder / f"{name}.cfl")

    def run(self, *words: str) -> Cost:
        """GNU time measures the memory, since a child of this process would inherit its peak."""
        started = time.perf_counter()
        threads = {"OMP_NUM_THREADS": str(self.settings.threads)}
        command = ["time", "-f", "%M", "-o", "peak", *words]
        subprocess.run(command, cwd=self.folder, env=os.environ | threads, check=True, capture_output=True)
        return Cost(time.perf_counter() - started, int((self.folder / "peak").read_text()) / 1024)

    def write_trajectory(self, k: np.ndarray, side: int) -> np.ndarray:
        """Returns each sample's share of k-space, for spokes, up to a factor."""
        self.write("traj", np.concatenate([k, np.zeros((*k.shape[:2], 3 - k.shape[2]))], -1) * side / (2 * np.pi))
        return np.maximum(np.linalg.norm(k, axis=-1) / np.pi, 0.5 / side) ** (k.shape[2] - 1)


class Contest(Arena):
    """One simulated scan in a folder, and the two programs."""

    def __init__(self, folder: str, settings: argparse.Namespace, truth: np.ndarray, k: np.ndarray) -> None:
        super().__init__(folder, settings)
        self.truth = truth
        side = truth.shape[0]
        x, y = np.meshgrid(*[np.linspace(-1, 1, side)] * truth.ndim, indexing="ij", sparse=True)[:2]
        wires = 1.68 * np.exp(2j * np.pi * np.arange(COILS) / COILS)
        fields = np.stack([1 / (x + 1j * y - wire) for wire in wires])
        maps = np.broadcast_to(fields / np.linalg.norm(fields, axis=0), (COILS, *truth.shape))
        self.write("true_maps", maps.T.reshape(-1, side, side, COILS).transpose(3, 0, 1, 2))
        seen = maps * truth * np.exp(1j * y * (1 + 1.5 * x))
        plan = finufft.Plan(2, truth.shape, COILS, eps=1e-7, isign=-1)
        plan.setpts(*np.ascontiguousarray(k.reshape(-1, truth.ndim).T, dtype=float))
        samples = plan.execute(seen) / np.sqrt(truth.size)
        random = np.random.default_rng(0)
        samples += settings.noise * (random.normal(size=samples.shape) + 1j * random.normal(size=samples.shape))
        self.write("data", samples.reshape(COILS, *k.shape[:2], 1))
        self.write("weights", np.sqrt(self.write_trajectory(k, side))[..., None])

    def psnr(self) -> float:
        image = np.abs(np.fromfile(self.folder / "out.cfl", np.complex64)).reshape(self.truth.shape, order="F")
        fitted = image * np.vdot(image.astype(float), self.truth) / np.vdot(image.astype(float), image)
        return float(-10 * np.log10(np.mean((fitted - self.truth) ** 2)))

    def bart_maps(self) -> Cost:
        side = len(self.truth)
        cost = Cost()
        for step in (
            "nufft -i -t -d 32:32:1 traj data small",
            "fft -u 3 small centre",
            f"resize -c 0 {side} 1 {side} centre padded",
            "ecalib -m1 padded maps",
        ):
            cost = cost.then(self.run("bart", *step.split()))
        return cost

    def bart(self, options: str, maps: str = "maps") -> tuple[float, Cost]:
        cost = self.run("bart", *f"pics -S -p weights {options} -t traj data {maps} out".split())
        return self.psnr(), cost

    def volute(self, options: str, program: str | None = None) -> tuple[float, Cost]:
        matrix = "x".join(map(str, self.truth.shape))
        common = f"recon data.cfl --traj traj.cfl --matrix {matrix} --device cpu --threads {self.settings.threads}"
        cost = self.run(program or self.settings.volute, *f"{common} {options} --force -o out.cfl".split())
        return self.psnr(), cost


def report(title: str, ours: tuple[float, Cost], theirs: tuple[float, Cost], peer: str = "BART") -> None:
    cells = [f"{psnr:5.2f} dB {cost.seconds:7.3f} s {cost.megabytes:5.0f} MB" for psnr, cost in (ours, theirs)]
    print(f"{title:28} Volute {cells[0]}   {peer} {cells[1]}   {theirs[1].seconds / ours[1].seconds:5.2f}x", flush=True)


def compare_earlier(contest: Contest, title: str, method: str) -> None:
    """The two take turns, and each counts its best of nine runs."""
    programs = contest.settings.volute, contest.settings.earlier
    turns = [[contest.volute(f"--method {method}", program) for program in programs] for _ in range(9)]
    ours, theirs = (min(runs, key=lambda run: run[1].seconds) for runs in zip(*turns, strict=True))
    report(f"{title} {method}", ours, theirs, "earlier")


def compare_image(path: Path, settings: argparse.Namespace) -> None:
    truth = np.abs(np.load(path)).astype(float)
    with tempfile.TemporaryDirectory() as folder:
        contest = Contest(folder, settings, truth / truth.max(), radial(settings.spokes, 2 * len(truth)))
        maps = contest.bart_maps()
        theirs = {}
        for method, penalties in BART_PENALTIES.items():
            psnr, cost = max(map(contest.bart, penalties), key=lambda result: result[0])
            theirs[method] = psnr, maps.then(cost)
            report(f"{path.stem} {method}", contest.volute(f"--method {method}"), theirs[method])
            if settings.earlier:
                compare_earlier(contest, path.stem, method)
        best = max(psnr for psnr, _ in theirs.values())
        report(f"{path.stem} learned", contest.volute("--method learned"), (best, theirs["wavelet"][1]))


def compare_volume(settings: argparse.Namespace) -> None:
    workload = WORKLOADS["koosh3d"]
    x, y, z = np.meshgrid(*[np.linspace(-1, 1, side) for side in workload.matrix], indexing="ij", sparse=True)
    texture = 0.7 + 0.3 * np.sign(np.sin(9 * x + 1) * np.sin(11 * y) * np.sin(7 * z + 2))
    truth = texture * ((x / 0.7) ** 2 + (y / 0.85) ** 2 + (z / 0.75) ** 2 < 1)
    with tempfile.TemporaryDirectory() as folder:
        contest = Contest(folder, settings, truth, workload.trajectory())
        theirs = contest.bart(f"-i {settings.iterations} -R Q:0.001", "true_maps")
        options = f"--method sense --iterations {settings.iterations}"
        report("koosh3d", contest.volute(f"{options} --maps true_maps.cfl"), theirs)
        report("koosh3d, Volute finds maps", contest.volute(options), theirs)


def compare_gridding(name: str, settings: argparse.Namespace) -> None:
    """BART's samples are weighted beforehand, off the clock. Each side counts its best of three runs."""
    workload = WORKLOADS[name]
    k = workload.trajectory()
    samples = np.random.default_rng(0).standard_normal((workload.coils, *k.shape[:2], 2), np.float32).view(np.complex64)
    with tempfile.TemporaryDirectory() as folder:
        arena = Arena(folder, settings)
        shares = arena.write_trajectory(k, workload.matrix[0])[..., None]
        for stem, values in {"data": samples, "shares": shares, "weighted": samples * shares}.items():
            arena.write(stem, values)
        sizes = [str(side) for side in workload.matrix]
        bart = [f"nufft -a -d {':'.join([*sizes, '1'][:3])} traj weighted coils", "rss 8 coils theirs"]
        volute = f"recon data.cfl --traj traj.cfl --density shares.cfl --matrix {'x'.join(sizes)} --device cpu"
        volute += f" --threads {settings.threads} --force -o ours.cfl"
        theirs = min(sum(arena.run("bart", *step.split()).seconds for step in bart) for _ in range(3))
        ours = min(arena.run(settings.volute, *volute.split()).seconds for _ in range(3))
        images = [abs(np.fromfile(arena.folder / f"{stem}.cfl", np.complex64)) for stem in ("ours", "theirs")]
    gap = np.linalg.norm(np.subtract(*[image / np.linalg.norm(image) for image in images]))
    print(f"{name:9} Volute {ours:5.2f} s   BART {theirs:5.2f} s   {theirs / ours:4.1f}x   images differ by {gap:.0e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--volute", type=os.path.abspath, required=True)
    parser.add_argument("--earlier", type=os.path.abspath, help="an earlier volute, for the images")
    parser.add_argument("kind", choices=("images", "volume", "gridding"))
    parser.add_argument("pictures", nargs="*", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--spokes", type=int, default=48)
    parser.add_argument("--noise", type=float, default=0.004)
    parser.add_argument("--iterations", type=int, default=10, help="of both programs, for the volume")
    settings = parser.parse_args()
    if settings.kind == "volume":
        compare_volume(settings)
    elif settings.kind == "gridding":
        for name in WORKLOADS:
            compare_gridding(name, settings)
    elif not settings.pictures:
        parser.error("name at least one picture")
    for path in settings.pictures:
        compare_image(path, settings)


if __name__ == "__main__":
    main()
