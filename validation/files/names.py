"""Matching the names that a user types to the names in a file."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from closedform import InputError
from closedform.quoting import listing


def tidy(name: str) -> str:
    """A name without stray spaces, and with its accents composed."""
    return " ".join(unicodedata.normalize("NFC", name).split())


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """The form in which two spellings of one name are equal."""
    return tidy(name).casefold()


class Lookup:
    """Finds a name by its own spelling, or else regardless of letter case and spaces."""

    def __init__(self, names: Sequence[str], source: object) -> None:
        self._names, self._source = names, source
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            self._positions.setdefault(fold(name), []).append(position)

    def find(self, name: str) -> int | None:
        """The position of `name`, or None if it is absent."""
        alike = self._positions.get(fold(name), [])
        matches = [j for j in alike if self._names[j] == tidy(name)] or alike
        if len(matches) > 1:
            raise InputError(
                f"{self._source} has {len(matches)} entries that match {name!r}: "
                f"{listing(self._names[j] for j in matches)}. Give each a name of its own."
            )
        return matches[0] if matches else None
