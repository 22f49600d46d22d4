"""Puts off an import that a library makes at once but seldom needs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType


@contextmanager
def deferred(name: str) -> Iterator[None]:
    """Within this block, ``import name`` gives a stand-in that imports the module on first use.

    `importlib.util.LazyLoader` will not do: the import statement itself sets it off.
    """
    stand_in = ModuleType(name)

    def withdraw() -> None:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]

    def forward(attribute: str) -> object:
        withdraw()
        return getattr(import_module(name), attribute)

    vars(stand_in)["__getattr__"] = forward
    sys.modules.setdefault(name, stand_in)
    try:
        yield
    finally:
        withdraw()
