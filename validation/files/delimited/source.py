"""A file of delimited text, and what its user has said about it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Literal, TextIO

from closedform import InputError
from validation.files import limits
from validation.files.delimited.numbers import MARKS

type Header = int | Literal["auto"] | None

HEAD_LINES = 200
_HEAD_LINES_WITH_COMMENTS = 10_000
_HUNDRED_DIGITS = re.compile(r"(?:[^0-9]*+[0-9]){100}")
_ENOUGH_WIDE_ROWS = 3


@dataclass(frozen=True)
class Source:
    """The options are those of `read_table`."""

    path: Path
    encoding: str
    decimal: str | None
    header: Header

    def __post_init__(self) -> None:
        if self.decimal not in (None, *MARKS):
            raise InputError(f"The decimal mark must be '.' or ',', but got {self.decimal!r}.")
        is_row = type(self.header) is int and self.header >= 1
        if not is_row and self.header not in ("auto", None):
            raise InputError(f"The header's row is counted from 1, but got {self.header!r}.")

    @cached_property
    def head(self) -> str:
        """Enough of the first lines to show the layout."""
        lines, counted, wide = [], 0, 0
        above = self.header if isinstance(self.header, int) else 0
        with self.open() as file:
            for line in islice(file, _HEAD_LINES_WITH_COMMENTS):
                lines.append(line)
                if not line.startswith("#") and len(lines) > above:
                    counted += 1
                    wide += _HUNDRED_DIGITS.match(line) is not None
                # Wide rows of numbers are slow to look at, and need only outvote any titles.
                if counted == HEAD_LINES or wide >= _ENOUGH_WIDE_ROWS + 2 * (counted - wide):
                    break
        return "".join(lines).removeprefix("\ufeff")

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """The text of a file that is within the limit."""
        with self.explained_errors():
            if not self.path.is_file():
                why = "it is not a regular file" if self.path.exists() else "there is no such file"
                raise InputError(f"Cannot read {self.path}: {why}.")
            if (size := self.path.stat().st_size) > limits.MAX_TEXT_BYTES:
                raise InputError(
                    f"{self.path} has {size:,} bytes, and the limit for text is "
                    f"{limits.MAX_TEXT_BYTES:,}. Save fewer rows or columns."
                )
            with self.path.open(encoding=self.encoding) as file:
                yield file

    @contextmanager
    def explained_errors(self) -> Iterator[None]:
        """Turn a failure to read or decode the file into a message."""
        try:
            yield
        except UnicodeError as error:
            raise InputError(
                f"{self.path} is not {self.encoding} text. Save it as CSV in UTF-8, or name its "
                "encoding with --encoding (encoding=), such as cp1252 or utf-16."
            ) from error
        except LookupError as error:
            raise InputError(
                f"There is no text encoding called {self.encoding!r}. Try cp1252."
            ) from error
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror or error}.") from error
