"""Rows of totals or other summaries at the foot of a table, which must not be read as data."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from closedform import InputError
from validation.files.delimited.cells import is_text
from validation.files.delimited.sheet import Sheet
from validation.files.names import fold

_LONGEST_FOOTER = 12
_SUMMARY = re.compile(
    r"((?!above|below)\w+ )?(totals?|subtotals?|sum|mean|average|avg\.?|median)( \(.*\))?:?"
)
# Alone, one of these may be a person or a place.
_POSSIBLE_SUMMARY = re.compile(
    r"(min(imum)?|max(imum)?|count|n|range|mode|var(iance)?|sem?|s\.?d\.?"
    r"|st(an)?d(ard)?\.? ?(dev(iation)?|err(or)?)?\.?|st\.? ?dev\.?):?"
)


def refuse_labelled_footer(sheet: Sheet) -> None:
    """By the words in a column of text."""
    for cells in filter(is_text, sheet.columns):
        start = max(1, len(cells) - _LONGEST_FOOTER)
        labels = dict(enumerate(cells[start:].to_pylist(), start))
        possible = [i for i, label in labels.items() if _POSSIBLE_SUMMARY.fullmatch(fold(label))]
        found = [i for i, label in labels.items() if _SUMMARY.fullmatch(fold(label))]
        found += possible if possible[-2:] == [len(cells) - 2, len(cells) - 1] else []
        for row in sorted(found):
            if not _is_category(labels[row], cells):
                raise _footer(sheet, row, f"is labelled {labels[row]!r}")


def refuse_computed_footer(sheet: Sheet, values: np.ndarray) -> None:
    """By the numbers, whatever the language."""
    for row in range(max(1, len(values) - _LONGEST_FOOTER), len(values)):
        columns = values[: row + 1].T
        with np.errstate(over="ignore", invalid="ignore"):
            # With fewer values than these, an observation would match by chance.
            if (row == len(values) - 1 or len(columns) > 1) and all(map(_ends_in_sum, columns)):
                raise _footer(sheet, row, "equals the sum of the rows above")
            if row >= 10 and len(columns) >= 3 and all(map(_ends_in_mean, columns)):
                raise _footer(sheet, row, "equals the mean of the rows above")


def _is_category(label: str, cells: pa.Array) -> bool:
    return "subtotal" not in fold(label) and pc.sum(pc.equal(cells, label)).as_py() > 1


def _ends_in_sum(column: np.ndarray) -> bool:
    above, last = column[:-1], column[-1]
    return bool(last and abs(above.sum() - last) <= 1e-9 * abs(last)) and (above != 0).sum() >= 4


def _ends_in_mean(column: np.ndarray) -> bool:
    """To within the rounding of a cell that shows few digits."""
    above, last = column[:-1], column[-1]
    return bool(abs(above.mean() - last) < 0.005 * above.std())


def _footer(sheet: Sheet, row: int, sign: str) -> InputError:
    return InputError(
        f"{sheet.path}, row {sheet.rows[row]} {sign}, so it looks like totals or another summary. "
        "Delete all such rows, or move this one to the top if it is an observation."
    )
