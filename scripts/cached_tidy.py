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
GCC_ONLY = " -fno-tree-loop-vectorize"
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


def lint_entries(build: Path) -> dict[str, dict[str, str]]:
    """One host compiler's command for each source. CUDA files are checked as the emulator compiles them."""
    entries = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if not Path(entry["file"]).is_relative_to(build) and "-x cu " not in entry["command"]:
            entries[entry["file"]] = entry | {"command": entry["command"].replace(GCC_ONLY, "")}
    return entries


def passes(database: Path, source: str, stamp: Path) -> bool:
    command = [TIDY, "--quiet", "-p", str(database), "--extra-arg=-w", source]  # warnings are the compiler's job
    done = subprocess.run(command, check=False, capture_output=True)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout.decode(errors="replace") or done.stderr.decode(errors="replace"), flush=True)
    return done.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    settings = output_of(TIDY, "--version").splitlines()[0].encode() + digest_of(ROOT / ".clang-tidy")
    inputs = recorded_inputs(build)
    entries = lint_entries(build)
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(entries.values())))
    stamps = {}
    for source, entry in entries.items():
        words = shlex.split(entry["command"])
        stamps[source] = stamp_for(entry["command"], inputs[words[words.index("-o") + 1]], settings)
    changed = {source: stamp for source, stamp in stamps.items() if not stamp.exists()}
    print(f"clang-tidy: {len(changed)} of {len(stamps)} files to check", flush=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(functools.partial(passes, database), changed, changed.values()))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
