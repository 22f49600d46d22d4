"""CmdStan's output: a plain table of one chain, wrapped in comments that say how it was made."""

from __future__ import annotations

import math
import re
from pathlib import Path

from closedform import InputError
from validation.draws import Draws
from validation.files.delimited.sheet import Dialect, parse_sheet
from validation.files.draws.conventions import Choose
from validation.files.draws.plain_csv import read_sheet

_SIGNATURE = re.compile(r"^#\s*stan_version_major\s*=", re.MULTILINE)
_SETTING = re.compile(r"^#\s*(\w+) *= *(\w+)", re.MULTILINE)
_COMMENT = re.compile(r"\n#[^\n]*")
_PREAMBLE = 20_000


def is_stan(text: str) -> bool:
    """Whether the text starts with Stan's settings."""
    return _SIGNATURE.search(text, 0, _PREAMBLE) is not None


def read_stan(text: str, path: Path, choose: Choose, dialect: Dialect, warmup: int) -> Draws:
    """The draws after warm-up, from a run that finished."""
    settings = dict(reversed(_SETTING.findall(text, 0, _PREAMBLE)))
    method = settings.get("method", "sample")
    if method not in ("sample", "sampling"):
        raise InputError(
            f"{path} was written by Stan's {method!r} method, and its rows are not MCMC draws. "
            "Use method=sample. To judge an approximation, save its draws alone as a plain CSV."
        )
    saved_warmup, kept = _expected_rows(settings, path)
    # Comments become blank lines, so that rows keep their numbers.
    sheet = parse_sheet(_COMMENT.sub("\n", "\n" + text)[1:], path, dialect)
    if len(sheet.rows) != saved_warmup + kept:
        raise InputError(
            f"{path} has {len(sheet.rows):,} rows, but its settings promise {saved_warmup:,} of "
            f"warm-up and {kept:,} draws. The run was cut short or the file was edited. Run Stan "
            "again, or delete the comment lines to read the rows as a plain CSV."
        )
    if not text.endswith("\n") and not text.rpartition("\n")[2].startswith("#"):
        raise InputError(f"{path} ends in the middle of row {sheet.rows[-1]}. Run Stan again.")
    return read_sheet(sheet, choose, saved_warmup + warmup)


def _expected_rows(settings: dict[str, str], path: Path) -> tuple[int, int]:
    try:
        thin = int(settings.get("thin", 1))
        if "iter" in settings and "warmup" in settings:  # RStan counts warm-up within `iter`.
            warmup = int(settings["warmup"])
            samples = int(settings["iter"]) - warmup
        else:
            warmup, samples = int(settings["num_warmup"]), int(settings["num_samples"])
        warmup_rows, sample_rows = math.ceil(warmup / thin), math.ceil(samples / thin)
    except (KeyError, ValueError, ArithmeticError) as error:
        raise InputError(
            f"{path} has Stan's comments, but no usable num_samples, num_warmup and thin. "
            "Delete the comment lines to read the rows as a plain CSV."
        ) from error
    is_saved = settings.get("save_warmup") in ("1", "true")
    return warmup_rows * (is_saved and settings.get("algorithm") != "fixed_param"), sample_rows
