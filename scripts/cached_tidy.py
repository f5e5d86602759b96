"""Run clang-tidy on each of the project's sources whose inputs have changed since it last passed.

The inputs are the tool's version and settings, the compile command, and the bytes of every file that
the compiler read, as Ninja recorded them. The checkout's own path is left out, so clones share a cache.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "volute" / "tidy"


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def recorded_inputs(build: Path) -> dict[str, list[Path]]:
    """Map each object file to the files that it was compiled from."""
    inputs = {}
    for record in output_of("ninja", "-C", str(build), "-t", "deps").strip().split("\n\n"):
        title, *paths = record.splitlines()
        inputs[title.split(": #deps")[0]] = [build / path.strip() for path in paths]
    return inputs


def stamp_for(command: str, inputs: list[Path], settings: bytes) -> Path:
    key = hashlib.sha256(settings + command.replace(str(ROOT), "").encode())
    for path in inputs:
        key.update(digest_of(path))
    return CACHE / key.hexdigest()


def passes(build: Path, source: str, stamp: Path) -> bool:
    # The commands are GCC's, and have flags that clang does not know.
    lenient = ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-ignored-optimization-argument"]
    done = subprocess.run([TIDY, "--quiet", "-p", str(build), *lenient, source], check=False, capture_output=True)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout.decode(errors="replace") or done.stderr.decode(errors="replace"), flush=True)
    return done.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    settings = output_of(TIDY, "--version").splitlines()[0].encode() + digest_of(ROOT / ".clang-tidy")
    inputs = recorded_inputs(build)
    stamps = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if source.suffix == ".cpp" and not source.is_relative_to(build):
            words = shlex.split(entry["command"])
            stamps[str(source)] = stamp_for(entry["command"], inputs[words[words.index("-o") + 1]], settings)
    changed = {source: stamp for source, stamp in stamps.items() if not stamp.exists()}
    print(f"clang-tidy: {len(changed)} of {len(stamps)} files to check", flush=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(functools.partial(passes, build), changed, changed.values()))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
