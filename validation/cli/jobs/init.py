"""``closedform init``: a starter pytest file."""

import shlex
from importlib.resources import files
from pathlib import Path

from closedform import InputError
from closedform.quoting import printable
from validation.cli.options import Options


def run(options: Options) -> str:
    path = options.take("path")
    if path.suffix != ".py":
        raise InputError(f"Expected the name of a Python file, such as test_sampler.py: {path}.")
    text = files("validation.cli").joinpath("starter.py.txt").read_text(encoding="utf-8")
    try:
        _write_new(path, text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Give another path.") from error
    name = printable(path)
    return f"Wrote {name}. Run it, then put your own sampler in it:\n\n  pytest {shlex.quote(name)}"


def _write_new(path: Path, text: str) -> None:
    """Write all of the file or none, since a part of it would block the next try."""
    path.touch(exist_ok=False)
    try:
        path.write_text(text, encoding="utf-8")
    except BaseException:
        path.unlink()
        raise
