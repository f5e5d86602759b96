import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def command_line():
    def run(*words):
        subprocess.run([os.environ["VOLUTE_PROGRAM"], *map(str, words), "--quiet"], check=True)

    return run


@pytest.fixture(scope="session")
def simulate(command_line, tmp_path_factory):
    def make(options: str) -> Path:
        path = tmp_path_factory.mktemp("scan") / "scan.h5"
        command_line("simulate", "-o", path, *options.split())
        return path

    return make


@pytest.fixture(scope="session")
def scan_file(simulate):
    return simulate("--matrix 48x40 --traj golden --readouts 96 --coils 4 --noise 0.002")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("PyTorch finds no GPU")
    return request.param
