"""Keywords as the options of a job."""

import difflib
import importlib
import inspect
import numbers
import os
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from volute import _native
from volute._arrays import Array, on_host
from volute._findings import Refused

Path: TypeAlias = str | bytes | os.PathLike[str]
Value: TypeAlias = Any
"""An option's text as the command line takes it, or a number, a sequence, a mapping, a slice, a path or an array."""
Progress: TypeAlias = Any
"""True for a bar of tqdm's, or such a bar, or a function of a stage's name and the fraction of it that is done."""
Function = TypeVar("Function", bound=Callable[..., object])


class _Option(NamedTuple):
    keyword: str
    name: str
    placeholder: str
    choices: list[str]
    takes_array: bool
    default: str
    help: str


_OPTIONS = {row[0]: _Option(*row) for row in _native.options()}


@dataclass(frozen=True)
class Request:
    """What the native module reads. Text is bytes, so that any name of a file passes. Arrays are contiguous."""

    source: bytes | NDArray[Any]
    name: str
    options: dict[str, bytes | NDArray[Any]]
    recipe: bytes
    progress: Callable[[str, float], object] | None


def encoded(path: Path) -> bytes:
    text = os.fsencode(path)
    if b"\0" in text:
        raise Refused(f"{path!r} holds a null character", "Leave it out.")
    return text


def _text_or_array(value: Value) -> bytes | NDArray[Any]:
    if isinstance(value, str | bytes | os.PathLike):
        return encoded(value)
    if hasattr(value, "samples"):
        raise Refused("a `Scan` is not an input", "Give its file, or its `samples` with `traj` and `matrix`.")
    array = on_host(value)
    if array.dtype.kind not in "biufc" or array.ndim == 0:
        raise Refused(
            f"a path or a numeric array is needed, and this is {type(value).__name__}", "Give one or the other."
        )
    # In the order in which numpy.save would write it.
    return array if array.flags.f_contiguous else np.ascontiguousarray(array)


def _words(value: Value, separators: str) -> str:
    """Nested sequences take the separators in turn, and the last for any deeper ones."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        raise TypeError("a mask would pass for the numbers 0 and 1")
    if isinstance(value, numbers.Real):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, numbers.Complex):
        return _words((value.real, value.imag), ":")
    if isinstance(value, slice | range):
        return ":".join("" if end is None else str(end) for end in (value.start, value.stop, value.step))
    if isinstance(value, Mapping):
        given = {name: item for name, item in value.items() if item is not False and item is not None}
        return ",".join(name if item is True else f"{name}={_words(item, ':')}" for name, item in given.items())
    if hasattr(value, "tolist"):
        return _words(value.tolist(), separators)
    return separators[0].join(_words(item, separators[1:] or separators) for item in value)


def _setting(option: _Option, value: Value) -> bytes | NDArray[Any]:
    if isinstance(value, bool | np.bool_):
        if option.default in ("false", "true"):
            return b"true" if value else b"false"
        for word in ("on", "auto") if value else ("off", "none"):
            if word in option.choices:
                return word.encode()
        raise TypeError("no choice means this")
    if option.takes_array or isinstance(value, str | bytes | os.PathLike):
        return _text_or_array(value)
    # A range has the form START:STOP:STEP, so numbers in a sequence must not pass for one.
    if option.placeholder.startswith("START:STOP") and not isinstance(value, slice | range):
        raise Refused(
            f"`{option.keyword}` takes a slice or a range", "Leave single readouts out with `exclude_readouts`."
        )
    if "RE:IM" in option.placeholder and np.ndim(value) == 1:
        value = np.asarray(value, complex)
    if option.placeholder.startswith("INDEX"):
        separators = ","  # only a slice or a range is one, and what numpy.where gives is not
    else:
        separators = ",:" if ",..." in option.placeholder else "x" if "xY" in option.placeholder else ":"
    return encoded(_words(value, separators))


def _settings(keywords: Mapping[str, Value]) -> dict[str, bytes | NDArray[Any]]:
    settings = {}
    for keyword, value in keywords.items():
        option = _OPTIONS.get("lambda_" if keyword == "lambda" else keyword)
        if option is None:
            close = difflib.get_close_matches(keyword, _OPTIONS, 1, 0.7)
            hint = (
                f"Did you mean `{close[0]}`?" if close else "The options are at the end of `help(volute.reconstruct)`."
            )
            raise TypeError(f"`{keyword}` is not an option. {hint}")
        try:
            if value is not None:
                settings[option.name] = _setting(option, value)
        except TypeError:
            raise Refused(f"`{keyword}` cannot take {value!r}", f"Give it as {option.placeholder}.") from None
        except Refused as error:
            if error.cause.startswith("`"):
                raise
            raise Refused(f"`{keyword}`: {error.cause}", error.remedy) from None
    return settings


@contextmanager
def _follower(progress: Progress) -> Iterator[Callable[[str, float], object] | None]:
    with ExitStack() as own:
        if progress is True:
            progress = importlib.import_module("tqdm.auto").tqdm
        if isinstance(progress, type):
            progress = own.enter_context(progress(bar_format="{l_bar}{bar}| {elapsed}"))
        if not hasattr(progress, "set_description"):
            if progress and not callable(progress):
                raise Refused(f"`progress` cannot take {progress!r}", "Give True, a bar of tqdm's, or a function.")
            yield progress or None
            return
        progress.total = progress.total or 100

        def show(stage: str, fraction: float) -> None:
            progress.n = round(fraction * progress.total)
            progress.set_description(stage)

        yield show
        show("done", 1)


@contextmanager
def request(
    source: Path | Array, name: str, keywords: Mapping[str, Value], recipe: Path | None, progress: Progress
) -> Iterator[Request]:
    """`name` is what messages call a source that is an array."""
    given = _text_or_array(source), name, _settings(keywords), encoded(recipe or "")
    with _follower(progress) as follower:
        yield Request(*given, follower)


def lists_options(function: Function) -> Function:
    """Puts each option into the function's signature and docstring, for completion and help."""
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    options = [inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=None) for keyword in _OPTIONS]
    vars(function)["__signature__"] = signature.replace(parameters=[*own, *options, rest])
    lines = [inspect.cleandoc(function.__doc__ or ""), "", "Options", "-------"]
    for option in _OPTIONS.values():
        forms = [*option.choices, "a path or an array" if option.takes_array else ""]
        form = ", ".join(filter(None, forms)) or option.placeholder or "bool"
        words = re.sub(r"--([a-z-]+)", lambda flag: f"`{flag[1].replace('-', '_')}`", option.help)
        default = f" Default: {option.default}." if option.default else ""
        lines += [f"{option.keyword} : {form}", textwrap.indent(textwrap.fill(words + default, 100), "    ")]
    function.__doc__ = "\n".join(lines)
    return function
