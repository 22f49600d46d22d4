"""Reports as strict, versioned JSON."""

import json
import math
import numbers
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from closedform import InputError
from validation.reports.record import Check, Report, Verdict

FORMAT = "closedform-report"
VERSION = 1
MAX_BYTES = 2**28
_NOT_FINITE = ("inf", "-inf", "nan")


def to_json(report: Report) -> str:
    """The report as JSON. Numbers that JSON lacks become "inf", "-inf" and "nan"."""
    document = {"format": FORMAT, "version": VERSION, "report": _encode(report)}
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def load(path: str | PathLike[str]) -> Report:
    """The report in a JSON file."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
        document = json.loads(path.read_bytes())
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError(f'it lacks "format": "{FORMAT}"')
        if (version := document.get("version")) != VERSION:
            raise ValueError(f"it has version {version!r}, and this release reads {VERSION}")
        return _decode(Report, document.get("report"), "report")
    except (OSError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"Cannot read {path} as a report saved as JSON: {error}.") from error


@cache
def _saved_fields(record: Any) -> dict[str, Any]:
    hints = get_type_hints(record, localns={"Draws": object, "Target": object})
    return {field.name: hints[field.name] for field in fields(record) if field.compare}


def _encode(value: Any) -> Any:
    if value is None or isinstance(value, str):
        return value
    if is_dataclass(value):
        return {name: _encode(getattr(value, name)) for name in _saved_fields(value.__class__)}
    if isinstance(value, tuple | list):
        return [_encode(item) for item in value]
    if isinstance(value, numbers.Integral):
        return int(value)
    return float(value) if math.isfinite(value) else str(float(value))


def _decode(hint: Any, value: Any, where: str) -> Any:
    options = get_args(hint)
    if get_origin(hint) is UnionType:
        (required,) = set(options) - {NoneType}
        return None if value is None else _decode(required, value, where)
    if get_origin(hint) is tuple and isinstance(value, list):
        if ... in options or len(value) == len(options):
            return tuple(_decode(options[0], v, f"{where}[{i}]") for i, v in enumerate(value))
    elif is_dataclass(hint) and isinstance(value, dict):
        return _decode_record(hint, value, where)
    elif hint is float and (type(value) in (int, float) or value in _NOT_FINITE):
        return float(value)
    elif hint is Verdict and value in list(Verdict):
        return Verdict(value)
    elif type(value) is hint or (hint is Check and value in get_args(Check.__value__)):
        return value
    raise ValueError(f"{where} cannot be {value!r:.40}")


def _decode_record(record: Any, value: dict[str, Any], where: str) -> Any:
    for field in fields(record):
        if field.default is MISSING and field.name not in value:
            raise ValueError(f"{where} lacks {field.name!r}")
    # Unknown keys are skipped, so that a field can be added without a new version.
    hints = {name: hint for name, hint in _saved_fields(record).items() if name in value}
    return record(**{k: _decode(hint, value[k], f"{where}.{k}") for k, hint in hints.items()})
