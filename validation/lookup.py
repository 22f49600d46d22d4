"""Find a user's own problem or sampler from its ``module:name``."""

import pkgutil
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path

from closedform import InputError


def find_own(reference: object, what: str, known: Iterable[str], *, call: bool = False) -> object:
    """Import ``module:name``, looking in the working directory too.

    With `call`, a function found there stands for what it returns.
    """
    if not isinstance(reference, str) or ":" not in reference:
        raise InputError(
            f"Unknown {what} {reference!r}. Choose one of {', '.join(known)}, "
            f"or name your own as my_module:my_{what}."
        )
    if str(Path.cwd()) not in sys.path:
        # It stays there, so that a worker process finds the same module.
        sys.path.append(str(Path.cwd()))
    try:
        found = pkgutil.resolve_name(reference)
        return found() if call and callable(found) else found
    except (Exception, SystemExit) as error:
        cause = "".join(traceback.format_exception_only(error)).strip()
        raise InputError(
            f"Cannot load the {what} {reference!r}: {cause.rstrip('.')}. Expected module:name, "
            "for a module that is installed or in the working directory, written without '.py'."
        ) from error
