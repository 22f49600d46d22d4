"""A delimited file as named columns of text, which turn into numbers on request."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from closedform import InputError
from validation.files import limits
from validation.files.delimited import numbers
from validation.files.delimited.layout import (
    Header,
    Layout,
    after_lines,
    find_layout,
    squeeze_spaces,
)

_PADDING = ' \t"\u00a0\u202f'
_SAMPLE = 50


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """What a user has said about a file. See `read_table`."""

    encoding: str = "utf-8"
    decimal: str | None = None
    header: Header = "auto"

    def __post_init__(self) -> None:
        if self.decimal not in (None, *numbers.MARKS):
            raise InputError(f"The decimal mark must be '.' or ',', but got {self.decimal!r}.")
        is_row = type(self.header) is int and self.header >= 1
        if not is_row and self.header not in ("auto", None):
            raise InputError(f"The header's row is counted from 1, but got {self.header!r}.")


@dataclass(frozen=True)
class Sheet:
    """The cells below a header.

    `rows` numbers them as a spreadsheet would. `hollow_row` is the first skipped row that was
    written as empty cells, and not as an empty line.
    """

    path: Path
    layout: Layout
    columns: list[pa.Array]
    rows: NDArray[np.int64]
    decimal: str | None
    hollow_row: int | None

    @property
    def names(self) -> tuple[str, ...]:
        return self.layout.names

    def sample(self, column: int) -> list[str]:
        """Cells from the whole length of a column."""
        cells = self.columns[column]
        return cells.take(np.arange(0, len(cells), len(cells) // _SAMPLE + 1)).to_pylist()

    def floats(self, column: int) -> NDArray[np.float64]:
        """A column's numbers, each the nearest float to what was written."""
        cells = self.columns[column]
        mark = self._decimal_mark(column)
        if (values := numbers.plain_floats(cells, mark)) is not None:
            return values
        valid = numbers.numbers_under(mark, cells)
        if not valid.all():
            raise self.bad_cells(column, np.flatnonzero(~valid))
        return numbers.to_floats(cells, mark)

    def bad_cells(self, column: int, positions: NDArray[np.intp]) -> InputError:
        """The error for cells that should have been numbers."""
        first = int(positions[0])
        cell = self.columns[column][first].as_py()
        found = f"found {cell[:40]!r}" if cell else "the cell is empty"
        others = f" ({len(positions):,} such cells in this column)" * (len(positions) > 1)
        remedy = "Correct the cell or delete its row."
        if numbers.is_number(cell) and any(mark in cell for mark in numbers.MARKS):
            remedy = "Use one decimal mark throughout, and name it with --decimal (decimal=)."
        elif first == 0 and not numbers.is_number(cell) and not numbers.is_missing(cell):
            remedy += " If that row is the header, say so with --header-row (header=)."
        where = self._where(column, first)
        return InputError(f"{where}: expected a finite number, but {found}{others}. {remedy}")

    def refuse_hollow_rows(self) -> None:
        """For tables in which a row of missing values looks just like a blank row."""
        if self.hollow_row is not None:
            raise InputError(
                f"{self.path}, row {self.hollow_row}: every cell is empty, which is how missing "
                "values and NaN are often saved. Fill in the row, or delete it if it is blank."
            )

    def _where(self, column: int, position: int) -> str:
        name = repr(self.names[column]) if self.names[column] else column + 1
        return f"{self.path}, row {self.rows[position]}, column {name}"

    def _decimal_mark(self, column: int) -> str:
        """Settled by the user, the column itself or the whole file, in that order."""
        cells = self.columns[column]
        points_are_usual = self.layout.delimiter not in ";\t"
        if self.decimal:
            return self.decimal
        if points_are_usual and not numbers.hold(cells, ","):
            return "."
        if marks := numbers.proven_marks(self.sample(column)) or numbers.proven_marks(
            cells.filter(pc.match_substring_regex(cells, "[.,]")).to_pylist()
        ):
            return marks[0]
        for mark in (",", "."):
            if (position := numbers.first_marked(cells, mark)) is not None:
                return self._mark_of_file or self._refuse_to_guess(column, position, mark)
        return "."

    @cached_property
    def _mark_of_file(self) -> str | None:
        seen = set()
        for column in range(len(self.names)):
            if all(map(numbers.is_number, cells := self.sample(column))):
                seen.update(numbers.proven_marks(cells))
        return seen.pop() if len(seen) == 1 else None

    def _refuse_to_guess(self, column: int, position: int, mark: str) -> str:
        cell = self.columns[column][position].as_py()
        raise InputError(
            f"{self._where(column, position)}: {cell!r} is ambiguous, since {mark!r} may mark "
            "decimals or thousands. Name the decimal mark with --decimal . or --decimal , "
            "(decimal=)."
        )


def read_text(path: Path, encoding: str) -> str:
    """The text of a file that is within the limit."""
    try:
        if not path.is_file():
            raise InputError(f"Cannot read {path}: there is no such file.")
        if (size := path.stat().st_size) > limits.MAX_TEXT_BYTES:
            raise InputError(
                f"{path} has {size:,} bytes, and the limit for text is "
                f"{limits.MAX_TEXT_BYTES:,}. Save fewer rows or columns."
            )
        return path.read_text(encoding=encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Save it as CSV in UTF-8, or name its encoding with "
            "--encoding (encoding=), such as cp1252 or utf-16."
        ) from error
    except LookupError as error:
        raise InputError(f"There is no text encoding called {encoding!r}. Try cp1252.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def parse_sheet(text: str, path: Path, dialect: Dialect) -> Sheet:
    """Split text into cells. Blank rows and comments are all that is skipped."""
    layout = find_layout(text, path, dialect.header, dialect.decimal)
    if len(layout.names) > limits.MAX_COLUMNS:
        raise InputError(
            f"{path} has {len(layout.names):,} columns, and the limit is "
            f"{limits.MAX_COLUMNS:,}. Save only the columns that are needed."
        )
    body = text[after_lines(text, layout.lines) :]
    columns, rows = _cells(squeeze_spaces(body) if layout.delimiter == " " else body, layout, path)
    blank = np.ones(len(rows), dtype=bool)
    for cells in columns:
        if blank.any():
            blank &= pc.binary_length(cells).to_numpy() == 0
    hollow_row = None
    if blank.any():
        if hollow := re.search(r'^[,;|\t"]+$', body, re.MULTILINE):
            hollow_row = layout.rows + body.count("\n", 0, hollow.start()) + 1
        kept = pa.array(~blank)
        columns, rows = [cells.filter(kept) for cells in columns], rows[~blank]
    if not len(rows):
        raise InputError(f"{path} has no rows below its header.")
    sheet = Sheet(path, layout, columns, rows, dialect.decimal, hollow_row)
    if '"' in body:
        _check_quotes(sheet)
    return sheet


def _cells(body: str, layout: Layout, path: Path) -> tuple[list[pa.Array], NDArray[np.int64]]:
    skipped, ragged = [], []

    def judge(row: pyarrow.csv.InvalidRow) -> str:
        text = row.text.strip(_PADDING + layout.delimiter)
        if text and not text.startswith(("# ", "##", "```")) and text != "#":
            ragged.append(row)
            return "error"
        skipped.append(row.number - 1)
        return "skip"

    keys = [str(column) for column in range(len(layout.names))]
    # Small blocks stay in the processor's cache, but a block must hold whole rows.
    block_size = max(2**20, 1000 * len(keys))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body.encode()),
            # Rows are numbered only on one thread.
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=block_size),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=judge,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError(f"Cannot read {path} as a table: {error}.") from error
        raise InputError(
            f"{path}, row {layout.rows + ragged[0].number}: expected {len(keys)} cells, but found "
            f"{ragged[0].actual_columns} in {ragged[0].text[:60]!r}. Correct or delete that row. "
            "If it is the last, the file may have been cut short."
        ) from error
    rows = np.delete(np.arange(len(table) + len(skipped)), skipped) + layout.rows + 1
    columns = [cells.combine_chunks() for cells in table.columns]
    if any(character in body for character in _PADDING.replace(layout.delimiter, "")):
        columns = [pc.utf8_trim(cells, _PADDING) for cells in columns]
    return columns, rows


def _check_quotes(sheet: Sheet) -> None:
    """A stray quote makes the rows after it part of one cell, which would lose them unseen."""
    for cells in sheet.columns:
        broken = pc.match_substring(cells, "\n").to_numpy(zero_copy_only=False)
        for position in np.flatnonzero(broken):
            pieces = cells[position].as_py().replace("\n", sheet.layout.delimiter)
            pieces = pieces.split(sheet.layout.delimiter)
            if len(pieces) > len(sheet.names) and any(numbers.is_number(p.strip()) for p in pieces):
                raise InputError(
                    f"{sheet.path}, row {sheet.rows[position]}: a quote opens a cell that runs "
                    "over the rows below. Close or remove the quote."
                )
