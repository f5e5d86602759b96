"""Run clang-tidy on each of the project's sources whose inputs have changed since it last passed.

The inputs are the tool's version and settings, the compile command, and the bytes of every file that
the compiler read, as Ninja recorded them. The checkout's own path is left out, so clones share a cache.

Nearly all of clang-tidy's time goes into the libraries' headers, so the sources of a folder are checked as one
translation unit. Those that do not compile together are split until they do.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "volute" / "tidy"
LARGEST_GROUP = 16
UNNAMED_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\} // namespace$", re.MULTILINE | re.DOTALL)
DECLARED_NAME = re.compile(
    r"^(?:(?:class|struct|using|enum class) (\w+)|[a-zA-Z][^=({\n]* (\w+)(?: =|[({]))", re.MULTILINE
)


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    stamp: Path

    @functools.cached_property
    def local_names(self) -> set[str]:
        blocks = UNNAMED_NAMESPACE.findall(self.path.read_text())
        return {kind or other for block in blocks for kind, other in DECLARED_NAME.findall(block)}

    @property
    def family(self) -> Path:
        """Highway's sources include themselves, and so stay alone."""
        parts = self.path.relative_to(ROOT).parts
        folder = ROOT / "tests/core" if parts[:2] == ("tests", "core") else self.path.parent
        return self.path if "HWY_TARGET_INCLUDE" in self.path.read_text() else folder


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


def is_unity(path: Path) -> bool:
    """CMake's list of the sources that compile together."""
    return path.parent.name == "Unity"


def stamp_for(command: str, inputs: list[Path], settings: bytes) -> Path:
    key = hashlib.sha256(settings + command.replace(str(ROOT), "").encode())
    for path in inputs:
        if not is_unity(path):
            key.update(digest_of(path))
    return CACHE / key.hexdigest()


def sources_of(build: Path) -> list[Source]:
    """With one host compiler's flags for each. CUDA files are checked as the emulator compiles them."""
    settings = output_of(TIDY, "--version").splitlines()[0].encode() + digest_of(ROOT / ".clang-tidy")
    inputs = recorded_inputs(build)
    sources = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path, command = Path(entry["file"]), entry["command"]
        members = map(Path, re.findall(r'#include "(.*)"', path.read_text())) if is_unity(path) else [path]
        for member in members:
            if not member.is_relative_to(build) and "-x cu " not in command:
                words = shlex.split(command.replace("-isystem ", "-isystem"))
                flags = tuple(word for word in words if word.startswith(("-I", "-isystem", "-D", "-std", "-fPIC")))
                stamp = stamp_for(f"{command} {member}", inputs[words[words.index("-o") + 1]], settings)
                sources[member] = Source(member, flags, stamp)
    return list(sources.values())


def grouped(sources: list[Source]) -> list[list[Source]]:
    """The largest first. No two sources of a group declare the same name in their unnamed namespaces."""
    families: dict[Path, list[list[Source]]] = defaultdict(list)
    for source in sources:
        groups = families[source.family]
        for group in groups:
            if len(group) < LARGEST_GROUP and not any(source.local_names & other.local_names for other in group):
                group.append(source)
                break
        else:
            groups.append([source])
    return sorted((group for groups in families.values() for group in groups), key=len, reverse=True)


def joined(folder: Path, group: list[Source]) -> Path:
    lines = []
    for index, source in enumerate(group):
        lines += [f"#define main main{index} // NOLINT", f'#include "{source.path}" // NOLINT', "#undef main"]
    path = folder / f"{group[0].stamp.name}.cpp"
    path.write_text("\n".join(lines) + "\n")
    return path


def passes(folder: Path, group: list[Source]) -> bool:
    unit = group[0].path if len(group) == 1 else joined(folder, group)
    flags = dict.fromkeys(flag for source in group for flag in source.flags)
    # Warnings are the compiler's job.
    command = [TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(unit), "--", "-x", "c++", "-w", *flags]
    done = subprocess.run(command, check=False, capture_output=True, text=True, errors="replace")
    if len(group) > 1:
        unit.unlink()
        if "[clang-diagnostic-error]" in done.stdout:
            print(
                "clang-tidy: splitting a group:", re.findall(r".*\[clang-diagnostic-error]", done.stdout)[0], flush=True
            )
            half = len(group) // 2
            return passes(folder, group[:half]) & passes(folder, group[half:])
    if done.returncode == 0:
        for source in group:
            source.stamp.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    sources = sources_of(build)
    changed = [source for source in sources if not source.stamp.exists()]
    groups = grouped(changed)
    print(f"clang-tidy: {len(changed)} of {len(sources)} files to check, in {len(groups)} groups", flush=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    (build / "tidy").mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(functools.partial(passes, build / "tidy"), groups))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
