"""The base of every object in the package: set once, then read-only."""

from typing import Any, NoReturn, Self

import numpy as np

from closedform.inputs import Array


def read_only(array: Any) -> Array:
    """Return a copy that cannot be written to."""
    copy = np.array(array, order="K")
    copy.flags.writeable = False
    return copy


class Frozen:
    """An immutable object. Its arrays are read-only copies, after unpickling too."""

    def _set(self, **fields: Any) -> None:
        for name, value in fields.items():
            self.__dict__[name] = read_only(value) if isinstance(value, np.ndarray) else value

    @classmethod
    def _of(cls, **fields: Any) -> Self:
        """Build from fields that are already checked."""
        made = cls.__new__(cls)
        made._set(**fields)
        return made

    def _replace(self, **fields: Any) -> Self:
        changed = self._of()
        changed.__dict__.update(self.__dict__)
        changed._set(**fields)
        return changed

    def _describe(self, *names: str, **derived: Any) -> str:
        """Show the named fields as a call, with long arrays abridged."""
        values = {name: getattr(self, name) for name in names} | derived
        with np.printoptions(threshold=25, edgeitems=2):
            shown = [
                f"{name}={np.array2string(value, separator=', ')}"
                if isinstance(value, np.ndarray)
                else f"{name}={value!r}"
                for name, value in values.items()
            ]
        return " ".join(f"{type(self).__name__}({', '.join(shown)})".split())

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(**state)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable: cannot set {name!r}.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable: cannot delete {name!r}.")
