import re
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
from exact import error

import volute

ROOT = Path(__file__).parents[2]


def figures_of(example, *arguments):
    command = [sys.executable, "-B", ROOT / "docs/example" / example, *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "FindingWarning" not in done.stderr
    return [float(figure) for figure in re.findall(r": (\d+\.\d+)$", done.stdout, re.MULTILINE)]


def test_scan_to_image(scan_file, tmp_path):
    (difference,) = figures_of("scan_to_image.py", scan_file, tmp_path / "image.nii.gz")
    assert difference < 0.1
    assert nibabel.load(tmp_path / "image.nii.gz").shape[:2] == (48, 40)


@pytest.mark.parametrize(("example", "steps"), [("unrolled_network.py", 60), ("learn_trajectory.py", 40)])
def test_training_lowers_the_error_on_unseen_pictures(example, steps):
    before, after = figures_of(example, steps)
    assert after < 0.8 * before


def test_own_model(scan_file, tmp_path):
    before, after = figures_of("own_model.py", tmp_path / "mine.onnx", 150)
    assert after < 0.95 * before
    image = volute.reconstruct(scan_file, method="learned", model=tmp_path / "mine.onnx", strength=1)
    assert 1e-3 < error(image.values, volute.reconstruct(scan_file, method="wavelet").values) < 0.1


def test_coordinate_network(scan_file, tmp_path):
    before, after = figures_of("coordinate_network.py", scan_file, tmp_path / "image.npy", 300)
    assert after < 0.1 * before
    assert (
        error(np.abs(np.load(tmp_path / "image.npy")), np.abs(volute.reconstruct(scan_file, method="sense").values))
        < 0.2
    )


def test_the_readmes_lines(scan_file, tmp_path, monkeypatch):
    (tmp_path / "scan.h5").symlink_to(scan_file)
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1], {})
    assert nibabel.load("image.nii.gz").shape[:2] == (48, 40)
