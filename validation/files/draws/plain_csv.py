"""Draws as a table: a row for each draw, and a column for each scalar."""

import numpy as np
from numpy.typing import NDArray

from closedform import InputError
from validation.draws import Draws
from validation.files import limits
from validation.files.delimited.cells import is_text
from validation.files.delimited.sheet import Sheet, read_sheet
from validation.files.delimited.source import Source
from validation.files.draws.columns import arrange, group_columns
from validation.files.draws.conventions import DIVERGENCE_NAMES, WEIGHT_NAMES, Choose
from validation.files.names import fold

_CHAIN_NAMES = ("chain", ".chain", "chain__", "chain_id", "chain id", "chains", "walker")
_DRAW_NAMES = ("draw", ".iteration", "iteration", "iter", "iter__", ".draw", "draw__")


def sheet_of_draws(source: Source) -> Sheet:
    """A file of draws, with its chains' labels kept as text."""
    return read_sheet(source, labels=_CHAIN_NAMES)


def to_draws(sheet: Sheet, choose: Choose, warmup: int) -> Draws:
    """The draws in a sheet, after the first `warmup` of each chain."""
    chain, draw = _column(sheet, _CHAIN_NAMES), _column(sheet, _DRAW_NAMES)
    if all(map(_is_variable, sheet.names)):
        sheet.refuse_hollow_rows()
    order = _rows_by_chain(sheet, chain, draw)[:, warmup:]
    variables = group_columns(
        (column, name) for column, name in enumerate(sheet.names) if _is_variable(name)
    )
    entries = [(sheet.names[j], j) for parts in variables.values() for index, j in parts if index]
    chosen = choose(list(variables), [name for name, _ in entries])
    for name, column in entries:
        variables.setdefault(name, [((), column)])
    limits.require_readable_size(
        [(len(sheet.rows), len(variables[name])) for name in chosen], sheet.path
    )
    values, labels = {}, {}
    for name in chosen:
        columns, labels[name] = arrange(name, variables[name], sheet.path)
        array = np.empty((columns.size, *order.shape))
        for out, column in zip(array, columns.ravel().tolist(), strict=True):
            sheet.floats(column).take(order, out=out, mode="clip")  # The default mode copies.
        values[name] = np.moveaxis(array, 0, -1).reshape(*order.shape, *columns.shape)
    flags, weights = _column(sheet, DIVERGENCE_NAMES), _column(sheet, WEIGHT_NAMES)
    return Draws(
        values,
        kind="chains" if _column(sheet, ("walker",)) is None else "ensemble",
        labels=labels,
        divergences=None if flags is None else int(_flags(sheet, flags)[order].sum()),
        log_weights=None if weights is None else sheet.floats(weights)[order],
    )


def _is_variable(name: str) -> bool:
    reserved = (*_CHAIN_NAMES, *_DRAW_NAMES, *DIVERGENCE_NAMES, *WEIGHT_NAMES, "")
    return fold(name) not in reserved and not name.endswith("__") and "Unnamed: " not in name


def _column(sheet: Sheet, names: tuple[str, ...]) -> int | None:
    folded = [fold(name) for name in sheet.names]
    return next((folded.index(name) for name in names if name in folded), None)


def _flags(sheet: Sheet, column: int) -> NDArray[np.bool_]:
    if is_text(cells := sheet.columns[column]):
        words = np.char.lower(np.array(cells.to_pylist()))
        if np.isin(words, ["true", "false"]).all():
            return words == "true"
    return sheet.floats(column) != 0


def _rows_by_chain(sheet: Sheet, chain: int | None, draw: int | None) -> NDArray[np.intp]:
    """The row of each (chain, draw), however the rows were sorted."""
    chains = np.zeros(len(sheet.rows), dtype=int) if chain is None else _chains(sheet, chain)
    steps = np.arange(len(sheet.rows)) if draw is None else sheet.finite_floats(draw)
    order = np.lexsort((steps, chains))
    repeats = np.flatnonzero((np.diff(chains[order]) == 0) & (np.diff(steps[order]) == 0))
    if repeats.size:
        first, second = sheet.rows[order[repeats[0] : repeats[0] + 2]]
        raise InputError(
            f"{sheet.path}, rows {first} and {second}: two rows have the same chain and draw. "
            "If the file holds several chains, tell them apart in a column called chain."
        )
    lengths = np.bincount(chains)
    if lengths.min() != lengths.max():
        start = sheet.rows[chains == lengths.argmin()][0]
        raise InputError(
            f"{sheet.path}: expected chains of one length, but they have from {lengths.min():,} "
            f"to {lengths.max():,} draws. The shortest starts in row {start}. Cut the others to "
            "its length, or delete it."
        )
    return order.reshape(len(lengths), -1)


def _chains(sheet: Sheet, column: int) -> NDArray[np.intp]:
    """Each row's chain, numbered by first appearance. A chain's label may be any text."""
    encoded = sheet.columns[column].dictionary_encode()
    codes = encoded.indices.to_numpy()
    if "" in (labels := encoded.dictionary.to_pylist()):
        raise sheet.bad_cells(column, np.flatnonzero(codes == labels.index("")))
    return codes
