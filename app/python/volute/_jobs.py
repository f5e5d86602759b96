"""Reconstruction."""

import json
from collections.abc import Sequence
from typing import Any

from volute import _native
from volute._arrays import Array
from volute._findings import Refused, warn, warnings_among
from volute._image import Image
from volute._options import Path, Progress, Value, encoded, lists_options, request


@lists_options
def reconstruct(
    scan: Path | Array,
    *,
    save: str | Sequence[str] = (),
    recipe: Path | None = None,
    progress: Progress = None,
    strict: bool = False,
    capture: Path | None = None,
    overwrite: bool = False,
    **options: Value,
) -> Image:
    """Reconstructs a file or an array of k-space, with the same bits as `volute recon`.

    An array counts as the .npy file that `numpy.save` would make of it. Each warning is issued as a `FindingWarning`.
    Raises `Refused` or `Failed`.

    Parameters
    ----------
    scan
        A path, "FILE:NAME", or the samples.
    save
        Arrays for the image's `saved`: maps, coil_images, weights, trajectory, psf, snr, g_factor, field_map, gating,
        bins, fit_quality or unconfirmed.
    recipe
        A recipe file, over which the keywords win.
    progress
        True or a bar of tqdm's, or a function of the stage's name and the fraction of it that is done. What that
        raises stops the job.
    strict
        Refuse, if there is a warning.
    capture, overwrite
        Where to write a failure bundle if a value goes bad, and whether it may replace a file.
    """
    if not isinstance(save, str | list | tuple | set):
        raise Refused(f"`save` cannot take {save!r}", "Give names, and find their arrays in the image's `saved`.")
    saves = [save] if isinstance(save, str) else list(save)
    with request(scan, "kspace", options, recipe, progress) as asked:
        image = Image(_native.reconstruct(asked, saves, False, encoded(capture or ""), overwrite))
    if strict and (found := warnings_among(image.findings)):
        fixes = [fix for finding in found for fix in finding.fixes]
        raise Refused("`strict=True` allows no warning", "Follow the remedies, or leave it out.", fixes, image.findings)
    warn(image.findings)
    return image


def dry_run(scan: Path | Array, *, recipe: Path | None = None, **options: Value) -> dict[str, Any]:
    """Plans what `reconstruct` would do, and returns the report. Its "memory" has the forecast."""
    with request(scan, "kspace", options, recipe, None) as asked:
        outcome = _native.reconstruct(asked, [], True, b"", False)
    warn(outcome.findings())
    return dict(json.loads(outcome.report()))
