"""Which columns of a table of draws are the sampler's records, and which are variables."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from closedform import InputError
from validation.files.delimited.cells import is_text
from validation.files.delimited.numbers import is_missing, is_number
from validation.files.delimited.sheet import Sheet
from validation.files.draws.conventions import DIVERGENCE_NAMES
from validation.files.names import fold

# R marks its own columns with a dot, and Stan with two underscores. Those come first.
CHAIN_NAMES = (".chain", "chain__", "chain", "chain_id", "chain id", "chains", "walker")
_DRAW_NAMES = (".iteration", "iter__", ".draw", "draw__", "draw", "iteration", "iter")
_MARKED_IN_R = (".chain", ".iteration", ".draw")


@dataclass(frozen=True)
class Records:
    """The positions of the variables, and of each record that the table has."""

    variables: list[int]
    divergences: int | None
    chain: int | None = None
    draw: int | None = None
    warmup: int | None = None
    has_walkers: bool = False


def stan_records(sheet: Sheet, asked: Collection[str]) -> Records:
    """Stan reserves the names that end in two underscores, and no others."""
    names = sheet.names
    return Records(
        [j for j, name in enumerate(names) if name in asked or (name and not name.endswith("__"))],
        names.index("divergent__") if "divergent__" in names else None,
    )


def find_records(sheet: Sheet, asked: Collection[str]) -> Records:
    """A record has a usual name, can hold what that name says, and was not asked for."""
    folded = {j: fold(name) for j, name in enumerate(sheet.names) if name not in asked}
    own = {j for j, name in folded.items() if _is_marked(name) or not name or "unnamed: " in name}

    def take(names: tuple[str, ...]) -> int | None:
        alike = [j for name in names for j in folded if folded[j] == name]
        alike = [j for j in alike if not _is_continuous(sheet, j)]
        # Beside .chain or draw__, a column called chain or draw is the model's.
        alike = [j for j in alike if _is_marked(folded[j])] or alike
        own.update(alike)
        return next((j for j in alike if not _is_blank(sheet, j)), None)

    chain, draw = take(CHAIN_NAMES), take(_DRAW_NAMES)
    if folded.get(0) == "draws" and "lp__" in sheet.names:
        own.add(0)
        if chain is None:
            raise InputError(
                f"{sheet.path} looks like PyStan's to_frame(), which interleaves the chains and "
                "does not say which row belongs to which. Before saving, add the column "
                "frame['chain'] = frame.index % fit.num_chains."
            )
    divergences, warmup = take(DIVERGENCE_NAMES), take(("warmup",))
    variables = [j for j in range(len(sheet.names)) if j not in own]
    has_walkers = any(folded[j] == "walker" for j in own)
    return Records(variables, divergences, chain, draw, warmup, has_walkers)


def numbers_in(sheet: Sheet, column: int) -> NDArray[np.float64]:
    """A column's numbers, with true and false as 1 and 0."""
    if is_text(cells := sheet.columns[column]) and cells[0].as_py().lower() in ("true", "false"):
        words = pc.utf8_lower(cells)
        if set(words.unique().to_pylist()) <= {"true", "false"}:
            return pc.equal(words, "true").to_numpy(zero_copy_only=False).astype(float)
    return sheet.floats(column)


def _is_marked(name: str) -> bool:
    return name in _MARKED_IN_R or name.endswith("__")


def _is_blank(sheet: Sheet, column: int) -> bool:
    """As tidybayes leaves .chain and .iteration, where it does not know them."""
    cells = sheet.columns[column]
    return is_text(cells) and all(map(is_missing, cells.unique().to_pylist()))


def _is_continuous(sheet: Sheet, column: int) -> bool:
    """Whether it holds fractions, and more different ones than could label the chains."""
    cells = sheet.columns[column]
    if len(distinct := cells.unique()) ** 2 <= len(cells):
        return False
    if is_text(cells) and not all(map(is_number, distinct.to_pylist())):
        return False
    values = sheet.floats(column)
    return bool((values[np.isfinite(values)] % 1).any())
