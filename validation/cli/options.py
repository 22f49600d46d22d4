"""The options that a user gave, handed out once each."""

from typing import Any

from closedform import InputError

_FLAGS = {"table": "a table", "header": "--header-row or --no-header"}


class Options:
    """Whatever is left when a command has taken its share would have had no effect."""

    def __init__(self, given: dict[str, Any]) -> None:
        self._left = dict(given)

    def __contains__(self, name: str) -> bool:
        return name in self._left

    def peek(self, name: str) -> Any:
        """One option's value, which stays to be taken."""
        return self._left[name]

    def take(self, name: str, default: Any = None) -> Any:
        """One option's value."""
        return self._left.pop(name, default)

    def keywords(self, *names: str, prefix: str = "") -> dict[str, Any]:
        """Those of `names` that were given, to pass on to the library."""
        return {name: self.take(prefix + name) for name in names if prefix + name in self}

    def finish(self, situation: str) -> None:
        """Refuse the options that were not taken."""
        if self._left:
            flags = [_FLAGS.get(name, f"--{name.replace('_', '-')}") for name in self._left]
            raise InputError(f"Cannot use {', '.join(flags)} {situation}. See --help.")
