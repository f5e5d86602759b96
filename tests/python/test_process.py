"""Volute as one guest among others in a process."""

import json
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from exact import noise, points, radial

import volute

STATE = """
import ctypes, json, locale, logging, os, resource, sys, warnings
import numpy

def state():
    status = dict(line.split(":", 1) for line in open("/proc/self/status"))
    libc = ctypes.CDLL(None)
    environment = ctypes.POINTER(ctypes.c_char_p).in_dll(libc, "environ")
    return repr([
        [status[key] for key in ("Umask", "SigBlk", "SigIgn", "Cpus_allowed", "Threads")],
        int(status["SigCgt"], 16) & 0x7FFFFFFF,  # the rest are the C library's own, for threads
        os.listdir("/proc/self/fd"), os.getcwd(), locale.setlocale(locale.LC_ALL),
        list(iter(iter(environment).__next__, None)), [resource.getrlimit(kind) for kind in range(16)],
        ctypes.CDLL("libm.so.6").fegetround(), numpy.float32(1e-40) * numpy.float32(2), numpy.geterr(),
        warnings.filters, logging.root.handlers, sys.getdlopenflags(), sys.meta_path,
    ])
"""


def run(program):
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_it_leaves_the_process_as_it_found_it(scan_file, tmp_path):
    program = f"""
before = state()
import volute
image = volute.reconstruct({str(scan_file)!r}, method="sense")
for name in ("a.h5", "a.dcm", "a.nii.gz"):
    image.save({str(tmp_path)!r} + "/" + name)
volute.Nufft(numpy.ones((5, 2)), (8, 8))(numpy.ones((8, 8)))
print(json.dumps([before, state(), open("/proc/self/maps").read(), list(sys.modules)]))
"""
    before, after, libraries, modules = json.loads(run(STATE + program))
    assert before == after
    assert "libQt" not in libraries
    assert "libvtk" not in libraries
    assert not {"torch", "scipy", "tqdm"} & set(modules)


@pytest.mark.parametrize("imports", ["volute, h5py, torch", "torch, h5py, volute"])
def test_it_lives_beside_h5py_and_pytorch(scan_file, tmp_path, imports):
    program = f"""
import {imports}
with h5py.File({str(scan_file)!r}) as held:
    image = volute.reconstruct({str(scan_file)!r})
    image.save({str(tmp_path / "a.h5")!r})
    with h5py.File({str(tmp_path / "a.h5")!r}) as saved:
        centre = volute.torch.nufft(torch.ones(4, 4), torch.zeros(1, 2))
        print(len(held["dataset/data"]), list(saved), centre.real.round())
"""
    assert run(program) == "96 ['dataset'] tensor([4.])\n"


def test_jobs_in_threads_do_not_disturb_each_other(scan_file):
    scan = volute.read(scan_file)
    shared, x = volute.Nufft(scan.trajectory, scan.matrix), noise((9, *scan.matrix), 1)
    jobs = [
        lambda: volute.reconstruct(scan_file, method="tv", iterations=10).values,
        lambda: volute.reconstruct(scan.samples, traj=scan.trajectory, matrix=scan.matrix).values,
        lambda: volute.reconstruct(scan.samples[:2], traj=-scan.trajectory, matrix=scan.matrix, method="sense").values,
        lambda: shared(x),
        lambda: shared.normal(x[:1]),
    ]
    alone = [job() for job in jobs]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda job: job(), jobs * 6))
    assert all(map(np.array_equal, alone * 6, together))


def test_a_memory_budget_is_that_of_its_own_job(tmp_path):
    k = radial(400, 512)
    np.savez(tmp_path / "packed.npz", kspace=noise((12, 400, 512), 1), traj=k)
    options = {"matrix": (64, 64), "traj_units": "radians", "memory": "200M", "check": False}
    others = [volute.read(tmp_path / "packed.npz", check=False) for _ in range(10)]
    assert sum(scan.samples.nbytes for scan in others) > 190e6
    assert volute.reconstruct(tmp_path / "packed.npz", **options).values.shape == (64, 64)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_an_operator_works_in_a_forked_worker():
    nufft, x = volute.Nufft(points(500, 2), (64, 64), threads=3), noise((8, 64, 64), 1)
    wanted = nufft(x)
    worker = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(not np.array_equal(nufft(x), wanted)))
    worker.start()
    worker.join(60)
    worker.kill()
    assert worker.exitcode == 0


def test_files_are_read_while_other_threads_multiply_and_allocate(scan_file):
    program = f"""
import os
os.environ["OPENBLAS_NUM_THREADS"] = "2"
import threading, warnings, numpy, volute
warnings.filterwarnings("ignore", "This process .* is multi-threaded")
square, nufft = numpy.ones((300, 300)), volute.Nufft(numpy.ones((500, 2)), (32, 32))
def keep(work):
    while True:
        work()
for work in (lambda: square @ square, lambda: volute.read({str(scan_file)!r}), lambda: nufft.normal(square[:32, :32])):
    threading.Thread(target=keep, args=[work], daemon=True).start()
print(sum(len(volute.read({str(scan_file)!r}).samples) for _ in range(10)), flush=True)
if os.fork() == 0:
    print(nufft(square[:32, :32]).shape, flush=True)
    os._exit(0)
"""
    # OpenBLAS would hang in that last fork, which is Python's own.
    assert run(program.replace("os.fork() == 0", "False")) == "40\n"
    assert run(program.replace("square @ square", "threading.Event().wait()") + "os.wait()") == "40\n(500,)\n"


def test_a_build_by_pip_names_every_missing_package(tmp_path):
    query = tmp_path / "dpkg-query"
    query.write_text('#!/bin/sh\ncase "$4" in libhwy-dev | libzip-dev | libvtk9-dev) exit 1 ;; *) echo ii ;; esac\n')
    query.chmod(0o755)
    command = ["cmake", "-S", Path(__file__).parents[2], "-B", tmp_path / "build", "-DSKBUILD=2"]
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run(
        [*command, f"-DPython_INCLUDE_DIR={tmp_path}"], env=environment, capture_output=True, text=True
    )
    assert done.returncode != 0
    assert "sudo apt-get install libhwy-dev libzip-dev python3-dev\n" in done.stderr
