"""NumPy archives with one array for each variable, shaped (chain, draw, ...)."""

import zipfile
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from closedform import InputError
from validation.draws import Draws, look_swapped
from validation.files import limits
from validation.files.draws.conventions import (
    DIVERGENCE_NAMES,
    LOG_WEIGHT_NAMES,
    Choose,
    require_numbers,
)


def read_npz(path: Path, choose: Choose, warmup: int, *, weighted: bool) -> Draws:
    """The chosen arrays, loaded only once their declared types and sizes are known to be safe."""
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        asked = choose.asked_for(names)
        flags = [name for name in DIVERGENCE_NAMES if name in names and name not in asked][:1]
        weights = [name for name in LOG_WEIGHT_NAMES if name in names and name not in asked][:1]
        weights = weights if weighted else []
        chosen = choose([name for name in names if name not in flags + weights])
        needed = chosen + flags + weights
        limits.require_readable_size(
            [_declared_shape(archive, name, path) for name in needed], path
        )
        arrays = {}
        for name in needed:
            with archive.open(f"{name}.npy") as member:
                arrays[name] = npy.read_array(member, allow_pickle=False)[:, warmup:]
    return Draws(
        {name: arrays[name] for name in chosen},
        divergences=int(np.count_nonzero(arrays[flags[0]])) if flags else None,
        log_weights=arrays[weights[0]] if weights else None,
    )


def _declared_shape(archive: zipfile.ZipFile, name: str, path: Path) -> tuple[int, ...]:
    with archive.open(f"{name}.npy") as member:
        is_first_version = npy.read_magic(member) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(member)
    require_numbers(dtype, name, path)
    if len(shape) < 2 or min(shape) < 1:
        raise InputError(
            f"{path}: expected {name!r} to be shaped (chain, draw, ...), but its shape is {shape}. "
            f"For a single chain, save {name}[None]."
        )
    if look_swapped(*shape[:2]):
        raise InputError(
            f"{path}: {name!r} is shaped as {shape[0]:,} chains of {shape[1]:,} draws, so its axes "
            f"look swapped. Save {name}.swapaxes(0, 1), or {name}[None] for a single chain. If "
            "you did run that many chains, save them as netCDF or CSV, which name the axes."
        )
    return shape
