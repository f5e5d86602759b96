import copy
import hashlib
import inspect
import json
import pickle
import re
import subprocess
import sys
import warnings

import h5py
import nibabel
import numpy as np
import onnx
import pytest
from exact import error, fourier_matrix, radial
from tqdm import tqdm

import volute


@pytest.fixture
def exported(command_line, tmp_path):
    def run(scan, *flags, name="image.npy"):
        command_line("recon", scan, "-o", tmp_path / name, "--force", *flags)
        return tmp_path / name

    return run


def same_bits(a, b):
    return a.dtype == b.dtype and a.shape == b.shape and a.tobytes() == b.tobytes()


@pytest.mark.filterwarnings("ignore::volute.FindingWarning")
@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({}, ""),
        ({"method": "wavelet", "lambda_": 0.002, "iterations": 5}, "--method wavelet --lambda 0.002 --iterations 5"),
        ({"matrix": (32, 36), "fov": np.array([200.5, 210]), "check": False}, "--matrix 32x36 --fov 200.5x210"),
        (
            {"readouts": slice(4, None, 2), "exclude_readouts": [6, range(20, 30)]},
            "--readouts 4::2 --exclude-readouts 6,20:30",
        ),
        (
            {"delays": (0.25, -0.5, 0), "values": "phase", "method": "sense"},
            "--delays 0.25:-0.5:0 --values phase --method sense",
        ),
        (
            {
                "method": "temporal-tv",
                "readouts_per_frame": 32,
                "iterations": np.int64(4),
                "penalties": {"time": 2, "space": 0.5},
            },
            "--method temporal-tv --readouts-per-frame 32 --iterations 4 --penalties time=2,space=0.5",
        ),
        ({"exclude_readouts": np.where(np.arange(96) % 40 == 10), "field_map": False}, "--exclude-readouts 10,50,90"),
        ({"motion": [(0, 0, 0), (95, 1.5, -1)], "traj_axes": ("y", "-x")}, "--motion 0:0:0,95:1.5:-1 --traj-axes y,-x"),
        (
            {"method": "sense", "phase_reference": [1, 0.5j], "virtual_coils": None},
            "--method sense --phase-reference 1:0,0:0.5",
        ),
    ],
)
def test_a_file_gives_the_command_lines_bits(scan_file, exported, keywords, flags):
    image = volute.reconstruct(scan_file, **keywords)
    assert same_bits(image.values, np.load(exported(scan_file, *flags.split())))
    assert [axis.size for axis in image.axes] == list(image.values.shape)


@pytest.mark.parametrize(
    "arrange",
    [
        lambda array: array,
        np.asfortranarray,
        lambda array: array.T,
        lambda array: np.repeat(array, 2, 0)[::2],
        lambda array: array.astype(np.result_type(array, np.float64).newbyteorder()),
    ],
)
def test_arrays_give_the_bits_of_their_files(scan_file, exported, tmp_path, arrange):
    scan = volute.read(scan_file)
    arrays = {
        "kspace": scan.samples,
        "traj": scan.trajectory,
        "density": volute.density_weights(scan.trajectory, scan.matrix),
    }
    arrays = {name: arrange(array) for name, array in arrays.items()}
    arrays["maps"] = np.moveaxis(volute.coil_maps(scan_file), 0, -1)
    flags = []
    for name, array in arrays.items():
        np.save(tmp_path / name, array)
        flags += [f"--{name}", tmp_path / f"{name}.npy"]
    image = volute.reconstruct(arrays.pop("kspace"), matrix=scan.matrix, method="sense", **arrays)
    assert same_bits(image.values, np.load(exported(*flags[1:], "--matrix", "48x40", "--method", "sense")))


def test_every_option_is_a_keyword(scan_file):
    recipe = volute.dry_run(scan_file)["recipe"]
    keywords = {name.replace("-", "_").replace("lambda", "lambda_"): value for name, value in recipe.items()}
    assert keywords.keys() <= inspect.signature(volute.reconstruct).parameters.keys()
    assert all(f"\n{keyword} : " in volute.reconstruct.__doc__ for keyword in keywords)
    assert same_bits(volute.reconstruct(scan_file, **keywords).values, volute.reconstruct(scan_file).values)


def test_affine_exports_and_saved_arrays_are_the_command_lines(scan_file, exported, tmp_path):
    names = ["maps", "weights", "trajectory", "coil-images", "snr"]
    flags = ["--method=sense", "--orientation=coronal", "--position=10:-20:30", "--save-recipe", tmp_path / "r.toml"]
    theirs = exported(scan_file, *flags, *(f"--save={name}={tmp_path / name}.npy" for name in names), name="a.nii")
    image = volute.reconstruct(scan_file, recipe=tmp_path / "r.toml", save=names)
    np.testing.assert_allclose(image.affine, nibabel.load(theirs).affine, atol=1e-4)
    for name in names:
        assert same_bits(image.saved[name.replace("-", "_")], np.load(tmp_path / f"{name}.npy"))
    image.save(tmp_path / "b.nii")
    assert (tmp_path / "b.nii").read_bytes() == theirs.read_bytes()
    with pytest.raises(volute.Refused, match="overwrite=True"):
        image.save(tmp_path / "b.nii")
    with pytest.raises(volute.Refused, match="is also an input"):
        image.save(scan_file, overwrite=True)
    assert image._repr_png_() == exported(scan_file, "--method=sense", name="a.png").read_bytes()


def test_an_image_knows_its_axes_and_can_be_pickled(scan_file):
    image = volute.reconstruct(scan_file, readouts_per_frame=8)
    for same in (image, pickle.loads(pickle.dumps(image)), copy.deepcopy(image)):
        assert same.axes == ("x", "y", "frame")
        assert (same.axes[0].coordinates[[0, 24]].tolist(), same.axes[0].unit, same.axes[2].size) == (
            [-120, 0],
            "mm",
            12,
        )
        assert same_bits(np.asarray(same), image.values)
        assert json.dumps(same.report["scan"]["frames"]) == "12"


def test_findings_become_warnings_with_fixes_that_work(simulate):
    path = simulate("--matrix 48x48 --traj golden --coils 4 --noise 0.002 --delays 1.2:0.8:0")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        for _ in range(2):
            image = volute.reconstruct(path)
    assert [(one.message.finding.code, one.filename) for one in caught] == [("model-mismatch", __file__)] * 2
    finding = caught[0].message.finding
    assert finding in image.findings
    assert "`delays=" in str(finding)
    assert "--" not in str(finding)
    with pytest.raises(volute.Refused, match="model-mismatch") as refused:
        volute.reconstruct(path, strict=True)
    assert refused.value.fixes == finding.fixes
    volute.reconstruct(path, strict=True, **finding.fixes[0].options)


@pytest.mark.parametrize(
    ("keywords", "kind", "words"),
    [
        ({"metod": "sense"}, TypeError, "Did you mean `method`"),
        ({"traj_units": "miles"}, volute.Refused, "`traj_units`: 'miles'"),
        ({"lambda": -1}, ValueError, "`lambda_`"),
        ({"matrix": (64.5, 64)}, volute.Refused, "'64.5x64' is not a matrix"),
        ({"matrix": object()}, volute.Refused, "`matrix` cannot take"),
        ({"readouts": [0, 10, 2]}, volute.Refused, "a slice or a range"),
        ({"exclude_readouts": np.arange(96) > 90}, volute.Refused, "`exclude_readouts` cannot take"),
        ({"maps": {"a": 1}}, volute.Refused, "`maps`: a path or a numeric array"),
        ({"traj": np.zeros((7, 2))}, volute.Refused, r"traj\[...\]"),
        ({"save": "maps"}, volute.Refused, '`method="sense"`'),
        ({"save": ["phase"]}, volute.Refused, "coil_images"),
        ({"memory": "1M"}, volute.Refused, "`memory"),
        ({"progress": "yes"}, volute.Refused, "`progress`"),
    ],
)
def test_errors_are_worded_as_keywords(scan_file, keywords, kind, words):
    with pytest.raises(kind, match=words) as raised:
        volute.reconstruct(scan_file, **keywords)
    assert not re.search(r"--[a-z]", str(raised.value))
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_a_bad_value_is_located_and_captured(scan_file, tmp_path):
    scan = volute.read(scan_file)
    scan.samples[2, 7, 31] = np.nan
    with pytest.warns(volute.FindingWarning) as caught:
        image = volute.reconstruct(scan.samples, traj=scan.trajectory, matrix=scan.matrix, capture=tmp_path / "b.h5")
    assert caught[0].message.finding.first == {"readout": 7, "coil": 2, "sample": 31}
    assert np.isfinite(image.values).all()
    assert h5py.is_hdf5(tmp_path / "b.h5")
    with pytest.warns(volute.FindingWarning):
        again = volute.read(scan.samples, traj=scan.trajectory, matrix=scan.matrix)
    assert np.argwhere(~again.used).tolist() == [[7, 31]]


def test_progress_reaches_tqdm_and_can_stop_the_job(scan_file, capsys):
    with tqdm() as bar:
        volute.reconstruct(scan_file, method="sense", progress=bar)
        assert bar.n == bar.total
    assert "method" in capsys.readouterr().err

    def stop(stage, fraction):
        if stage == "method":
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        volute.reconstruct(scan_file, method="sense", progress=stop)


def test_ctrl_c_stops_a_job_that_has_let_go_of_the_gil(scan_file, tmp_path):
    # A denoiser's job would never end, and the signal comes from a thread that needs the GIL.
    model = str(tmp_path / "model.onnx")
    graph = "g (float[1,2,H,W] x) => (float[1,2,H,W] y) { y = Tanh(x) }"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 15]> {graph}'), model)
    program = f"""
import os, signal, threading, volute
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    volute.reconstruct({str(scan_file)!r}, method="learned", model={model!r}, iterations=1_000_000)
except KeyboardInterrupt:
    print("stopped", volute.reconstruct({str(scan_file)!r}).values.shape)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert done.stdout == "stopped (48, 40)\n"


def test_read_gives_what_h5py_finds_in_the_file(scan_file):
    with h5py.File(scan_file) as file:
        records = file["dataset/data"][:]
        scan = volute.read(scan_file)
    stored = np.stack([record["data"].view(np.complex64).reshape(4, -1) for record in records], 1)
    assert same_bits(scan.samples, stored)
    assert scan.readouts["line"].tolist() == records["head"]["idx"]["kspace_encode_step_1"].tolist()
    assert (scan.matrix, scan.fov, scan.header["format"], scan.used.all()) == ((48, 40), (240, 240), "ISMRMRD", True)
    np.testing.assert_allclose(np.diff(scan.times), 4e-6, rtol=1e-3)


@pytest.mark.parametrize(
    "options", [{}, {"fov_shift": (20, -15)}, {"sign": "plus", "traj_axes": "y,x"}, {"matrix": (24, 32)}]
)
@pytest.mark.filterwarnings("ignore::volute.FindingWarning")
def test_what_read_gives_makes_the_jobs_image(scan_file, options):
    scan = volute.read(scan_file, **options)
    image = volute.reconstruct(scan_file, save="weights", **options)
    weighted = (image.saved["weights"] * scan.used * scan.samples).reshape(4, -1)
    coils = np.linalg.norm(weighted @ fourier_matrix(scan.trajectory, scan.matrix).conj(), axis=0).reshape(scan.matrix)
    assert error(coils / coils.max(), np.abs(image.values) / np.abs(image.values).max()) < 2e-4


def test_a_scan_without_a_trajectory_can_be_read():
    samples = np.arange(3 * 20 * 64, dtype=np.complex64).reshape(3, 20, 64)
    scan = volute.read(samples, axes="coil,readout,sample")
    assert same_bits(scan.samples, samples)
    assert (scan.trajectory, scan.matrix, scan.times) == (None, None, None)


@pytest.mark.parametrize(
    ("factor", "units"), [(1, "radians"), (0.5 / np.pi, "cycles-per-pixel"), (32 / np.pi, "cycles-per-fov")]
)
def test_normalise_finds_the_unit(factor, units):
    k = radial(100, 128).reshape(4, 25, 128, 2)
    found = volute.normalise(np.asfortranarray(k * factor), matrix=(64, 64))
    assert (found.units, found.matrix, found.used.all()) == (units, (64, 64), True)
    np.testing.assert_allclose(found.points, k, atol=1e-5)


@pytest.mark.parametrize("spokes", [64, 100])
def test_normalise_finds_the_readouts_on_any_axis(spokes):
    k, options = radial(spokes, 64), {"matrix": (32, 32), "delays": (0.5, 0.5, 0)}
    moved = volute.normalise(k, **options).points
    np.testing.assert_allclose(np.linalg.norm(moved - k, axis=-1)[:, 1:-1], np.pi / 64, rtol=1e-3)
    assert same_bits(volute.normalise(k.swapaxes(0, 1), **options).points.swapaxes(0, 1), moved)
    assert same_bits(volute.normalise(k, matrix=(32, 32), readouts=slice(5, 50), trim=(0, 3)).points, k[5:50, :-3])


def test_a_field_of_view_in_metres_draws_a_warning():
    with pytest.warns(volute.FindingWarning) as caught:
        volute.normalise(radial(64, 64), matrix=(32, 32), fov=(0.24, 0.2))
    assert [one.message.finding.fixes[0].options for one in caught] == [{"fov": "240x200"}]


def test_an_input_stays_known_after_a_change_of_folder_or_of_the_file(scan_file, tmp_path, monkeypatch):
    (tmp_path / "scan.h5").write_bytes(scan_file.read_bytes())
    monkeypatch.chdir(tmp_path)
    first, second = volute.reconstruct("scan.h5"), volute.reconstruct("scan.h5")
    monkeypatch.chdir("/")
    with pytest.raises(volute.Refused, match="is also an input"):
        first.save(tmp_path / "scan.h5", overwrite=True)
    assert first.report["inputs"][0]["sha256"] == hashlib.sha256(scan_file.read_bytes()).hexdigest()
    (tmp_path / "scan.h5").write_text("another")
    assert second.report["inputs"][0]["sha256"] is None
