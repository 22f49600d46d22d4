"""Reading draws from files of any format."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from closedform import InputError
from closedform.inputs import as_count
from validation.draws import Draws, Kind
from validation.files import limits
from validation.files.delimited.source import Header, Source
from validation.files.draws.chains import ExpandedDraws, shortest
from validation.files.draws.conventions import Choose
from validation.files.draws.npz import read_npz
from validation.files.draws.plain_csv import read_plain
from validation.files.draws.renaming import Renaming
from validation.files.draws.stan_csv import is_stan, read_stan

_NETCDF = (".nc", ".nc4", ".netcdf", ".h5", ".hdf5")
_REFUSED = (".npy", ".pkl", ".pickle", ".rds", ".rdata", ".json", ".zip", ".gz", ".xlsx")


def read_draws(
    paths: str | PathLike[str] | Iterable[str | PathLike[str]],
    *,
    var_names: str | Sequence[str] | None = None,
    names: Mapping[str, str | Sequence[str]] | None = None,
    sd: str | Sequence[str] = (),
    warmup: int = 0,
    kind: Kind | None = None,
    weights: str | None = "auto",
    encoding: str = "utf-8",
    decimal: str | None = None,
    header: Header = "auto",
) -> Draws:
    """Read draws for `compare`. Nothing is ever unpickled.

    Parameters
    ----------
    paths
        ArviZ netCDF (.nc) or zarr (a folder), NumPy .npz, CmdStan CSV, or a plain CSV with a
        row for each draw. The chains of several files are put side by side.
    var_names
        The variables to read, by their new names. The default is all. Here and below, a
        column of a CSV file, such as "beta.1", may stand for a variable.
    names
        Maps a new name to the file's, as in ``{"w": "beta"}``. Several of the file's variables
        are joined into one vector: ``{"w": ["intercept", "slopes"]}``.
    sd
        Variables of the file that are standard deviations. Each is squared into a variance,
        and "sigma" becomes "sigma2" unless `names` calls it something else.
    warmup
        How many draws to drop from the start of each chain. Warm-up that Stan or ArviZ has
        marked as such is always dropped.
    kind
        How the draws depend on each other; see `Draws`. The default is "chains", unless the
        file shows that it holds walkers or SMC particles.
    weights
        The column of a CSV file that weights its rows, or None if nothing does. Whole numbers are
        repeat counts, and are expanded into the chain before `warmup` is dropped. Chains that then
        differ in length are cut to the shortest, with a warning. Other numbers are importance
        weights. By default the column is found by its name, and doubt is an error.
    encoding, decimal, header
        For CSV, as in `read_table`.

    Returns
    -------
    Draws
    """
    if isinstance(paths, Mapping | Draws):
        raise InputError(
            f"Expected the paths of files, but got a {type(paths).__name__}. Draws in memory go "
            "straight to compare."
        )
    files = [Path(paths)] if isinstance(paths, str | PathLike) else [Path(p) for p in paths]
    if not files:
        raise InputError("Expected at least one file of draws, but got none.")
    if len({file.resolve() for file in files}) < len(files):
        raise InputError("One file of draws is named twice. Name each chain's file once.")
    warmup = as_count(warmup, "warmup", minimum=0)
    renaming = Renaming.of(var_names, names, sd)
    runs: dict[Path, Draws] = {}
    for file in files:
        source = Source(file, encoding, decimal, header)
        draws = _read_file(source, renaming.chooser(file), warmup, weights)
        if any(array.shape[1] == 0 for array in draws.values.values()):
            raise InputError(f"{file} has no draws left after dropping {warmup:,}. Drop fewer.")
        runs[file] = renaming.apply(draws, file)
        limits.require_readable_size(
            [a.shape for a in runs[file].values.values()] * len(files), "The run"
        )
    draws = _side_by_side(_cut_if_expanded(runs))
    # Built anew, since the mark of expanded chains has served its purpose.
    return replace(Draws(**vars(draws)), kind=kind or draws.kind)


def _read_file(source: Source, choose: Choose, warmup: int, weights: str | None) -> Draws:
    path, suffix = source.path, source.path.suffix.lower()
    if not path.exists():
        raise InputError(f"Cannot read {path}: there is no such file.")
    if suffix in _REFUSED:
        raise InputError(
            f"Cannot read draws from a {suffix} file. Save them as CSV, netCDF or zarr, or with "
            "numpy.savez, with one array shaped (chain, draw, ...) for each variable."
        )
    if path.is_dir() or suffix in (".npz", *_NETCDF):
        if weights not in ("auto", None):
            raise InputError(
                f"--weights (weights=) names a column of a CSV file, and {path} is none. "
                "In a .npz file, save their logarithms as log_weights."
            )
        return _read_binary(path, choose, warmup, weighted=weights is not None)
    return (read_stan if is_stan(source) else read_plain)(source, choose, warmup, weights)


def _read_binary(path: Path, choose: Choose, warmup: int, *, weighted: bool) -> Draws:
    try:
        if path.suffix.lower() == ".npz":
            return read_npz(path, choose, warmup, weighted=weighted)
        from validation.files.draws.arviz_tree import read_tree

        return read_tree(path, choose, warmup)
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        form = "a zarr store" if path.is_dir() else f"a {path.suffix} file"
        raise InputError(
            f"Cannot read {path} as {form}: {error}. Check that it was saved in full."
        ) from error


def _cut_if_expanded(runs: dict[Path, Draws]) -> dict[Path, Draws]:
    if not all(isinstance(run, ExpandedDraws) for run in runs.values()):
        return runs
    length = shortest([run.run_shape[1] for run in runs.values()], f"the {len(runs)} files")
    return {
        file: replace(run, values={name: x[:, :length] for name, x in run.values.items()})
        for file, run in runs.items()
    }


def _side_by_side(runs: dict[Path, Draws]) -> Draws:
    (first_file, first), *others = runs.items()
    for file, run in others:
        if _outline(run) != _outline(first):
            raise InputError(
                f"Expected the same variables and number of draws in each file, but {first_file} "
                f"has {_outline(first)}, and {file} has {_outline(run)}."
            )
    if not others:
        return first
    counts = [run.divergences for run in runs.values() if run.divergences is not None]
    weights = [run.log_weights for run in runs.values() if run.log_weights is not None]
    return replace(
        first,
        values={n: np.concatenate([run.values[n] for run in runs.values()]) for n in first.values},
        divergences=sum(counts) if counts else None,
        log_weights=np.concatenate(weights) if weights else None,
    )


def _outline(run: Draws) -> str:
    variables = [
        f"{name} {array.shape[1:]}{''.join(f' {a}' for a in run.labels.get(name, ()) if a)}"
        for name, array in sorted(run.values.items())
    ]
    return ", ".join(variables + ["weights"] * (run.log_weights is not None))
