"""Tables that also list the entries that a constraint fixes, such as a simplex's last."""

from typing import Any

import numpy as np

from closedform.distributions.base import Density
from closedform.posteriors.base import Joint
from closedform.posteriors.table import Table


class _Listed:
    """A law for `Table`, which gives a row to each of `whitened_entries`."""

    def __init__(self, law: Density) -> None:
        self._law = law
        if not law._is_symmetric:
            self.whitened_entries = tuple(np.ndindex(law.event_shape))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._law, name)


class ListsEveryEntry(Joint):
    """A posterior whose table has a row for every entry, free or not."""

    def table(self, probability: float = 0.95) -> Table:
        evidence = f", log evidence {self.log_evidence:.3f}" if self.has_evidence else ""
        laws: dict[str, Any] = {name: _Listed(law) for name, law in self.marginals.items()}
        return Table(self._title() + evidence, laws, self.labels, probability)
