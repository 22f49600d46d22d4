"""The options `names=`, `sd=` and `var_names=`, which pair variables with the exact ones."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from closedform import InputError
from closedform.quoting import listing
from validation.draws import Draws, as_draws
from validation.files.draws.renaming import Renaming, several
from validation.files.names import fold
from validation.targets import Target
from validation.targets.alignment import as_numbers

type Names = Mapping[str, str | Sequence[str]] | None
type Selection = str | Iterable[str] | None


def renaming_for(target: Target, names: Names, sd: str | Sequence[str]) -> Renaming:
    """Check the options against the whole exact answer."""
    if names is not None and not isinstance(names, Mapping):
        raise InputError(f"names must be a mapping such as {{'w': ['a', 'b']}}; got {names!r}.")
    sources = {
        new: _in_column_order(several(old), target, new) for new, old in (names or {}).items()
    }
    # An exact answer that is itself in terms of the sd needs no square.
    homes = {old: new for new, olds in sources.items() for old in olds}
    squared = [old for old in several(sd) if not _is_an_sd(homes.get(old, old), target)]
    renaming = Renaming.of(None, sources, squared)
    if unknown := [new for new in renaming.sources if new not in target.shapes]:
        raise InputError(
            f"names= and sd= would make {listing(unknown)}, but the exact answer has "
            f"{listing(target.shapes)}. Map from its name to yours, as in {{'w': 'beta'}}."
        )
    return renaming


def _is_an_sd(name: str, target: Target) -> bool:
    is_scale = name == "amplitude" or name.partition("_")[0] in ("sigma", "tau")
    return is_scale and name in target.shapes and f"{name}2" not in target.shapes


def _in_column_order(olds: tuple[str, ...], target: Target, new: str) -> tuple[str, ...]:
    """Scalars that are named after the exact answer's columns go to those columns."""
    columns, by_name = next(iter(target.labels.get(new, ())), None), {fold(x): x for x in olds}
    if columns and sorted(map(fold, columns)) == sorted(map(fold, olds)):
        return tuple(by_name[fold(column)] for column in columns)
    return olds


def renamed(given: Any, renaming: Renaming, target: Target) -> Any:
    """The draws, with those variables of `target` that come from others."""
    sources = {new: olds for new, olds in renaming.sources.items() if new in target.shapes}
    if not sources:
        return given
    draws, renaming = as_draws(given), replace(renaming, wanted=tuple(sources), sources=sources)
    plan = renaming.plan("The run", list(draws.values))
    arrays = {old: as_numbers(old, draws.values[old]) for olds in plan.values() for old in olds}
    if any(array.ndim == 1 for array in arrays.values()):  # One chain may omit its axis.
        arrays = {old: array[None] for old, array in arrays.items()}
    made = renaming.apply(replace(draws, values=arrays), "The run")
    values = {**draws.values, **made.values}
    labels = {name: x for name, x in draws.labels.items() if name not in sources} | dict(
        made.labels
    )
    # A plain mapping stays one, or `compare` would take swapped axes to be meant.
    is_plain = not (isinstance(given, Draws) or draws.labels)
    return values if is_plain else replace(draws, values=values, labels=labels)
