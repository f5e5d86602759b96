"""Findings, warnings and errors. The native module makes these by name."""

import inspect
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Fix:
    """Keywords that carry out a remedy: `reconstruct(scan, **{**options, **fix.options})`."""

    label: str
    options: dict[str, str]


@dataclass(frozen=True)
class Finding:
    """Something that Volute saw or decided. The severity is "note" or "warning", and codes are stable.

    `first` has the readout, coil and sample where it was first met, as far as they are known. The best fix is first.
    """

    severity: str
    code: str
    message: str
    remedy: str = ""
    fixes: tuple[Fix, ...] = ()
    count: int = 1
    first: dict[str, int] = field(default_factory=dict)
    stage: str = ""

    def __str__(self) -> str:
        return f"{self.code}: {self.message} {self.remedy}".rstrip()


class FindingWarning(UserWarning):
    """A finding that says the result may be wrong. Its text begins with the finding's code."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding


class Error(Exception):
    """Work that could not be done: its cause, its remedy, the fixes, and the findings up to then."""

    def __init__(
        self, cause: str, remedy: str = "", fixes: Sequence[Fix] = (), findings: Sequence[Finding] = ()
    ) -> None:
        super().__init__(cause, remedy, fixes, findings)
        self.cause = cause
        self.remedy = remedy
        self.fixes = tuple(fixes)
        self.findings = tuple(findings)

    def __str__(self) -> str:
        earlier = [f"Warning {finding}" for finding in warnings_among(self.findings)]
        return "\n".join([f"{self.cause}. {self.remedy}".rstrip(), *earlier])


class Refused(Error, ValueError):
    """The input or the options cannot be used."""


class Failed(Error, RuntimeError):
    """The work began and could not finish."""


def warnings_among(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "warning"]


def warn(findings: Iterable[Finding]) -> None:
    """Issues the warnings from the caller's own line."""
    frame = inspect.currentframe()
    while frame and frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    for finding in warnings_among(findings):
        # Without a registry, the second scan of a loop warns as the first did.
        warnings.warn_explicit(
            FindingWarning(finding),
            FindingWarning,
            frame.f_code.co_filename if frame else __file__,
            frame.f_lineno if frame else 0,
            frame.f_globals.get("__name__") if frame else __name__,
        )
