"""ArviZ's netCDF files and zarr stores."""

from pathlib import Path

import xarray as xr

from closedform import InputError
from closedform.quoting import listing
from validation.draws import Draws, as_draws
from validation.files import limits
from validation.files.draws.conventions import Choose, require_numbers


def read_tree(path: Path, choose: Choose, warmup: int) -> Draws:
    """The chosen variables of the posterior group. The others are never loaded."""
    if path.is_dir():
        _require_safe_store(path)
    with xr.open_datatree(
        path,
        engine="zarr" if path.is_dir() else "h5netcdf",
        decode_times=False,
        decode_timedelta=False,
        # An index loads its coordinate before the size can be checked.
        create_default_indexes=False,
        backend_kwargs={"consolidated": False} if path.is_dir() else {"phony_dims": "sort"},
    ) as tree:
        if "posterior" not in tree.children and not tree.data_vars:
            raise InputError(
                f"{path} has no posterior group. Its groups are {listing(tree.children)}. "
                "Save the result of sampling."
            )
        posterior = tree.children.get("posterior", tree).to_dataset()
        groups = {"posterior": posterior[choose(list(map(str, posterior.data_vars)))]}
        for name, array in groups["posterior"].items():
            _require_draws(array, str(name), path)
        arrays = list(groups["posterior"].values())
        if "sample_stats" in tree.children:
            groups["sample_stats"] = tree.children["sample_stats"].to_dataset()
            arrays += [a for name, a in groups["sample_stats"].items() if name == "diverging"]
        limits.require_readable_size([array.shape for array in arrays], path)
        kept = {"draw": slice(warmup, None)}
        groups = {name: group.isel(kept, missing_dims="ignore") for name, group in groups.items()}
        return as_draws(xr.DataTree.from_dict({"/": xr.Dataset(attrs=tree.attrs), **groups}))


def _require_safe_store(path: Path) -> None:
    """A zarr array names its own decoders, and one that zarr offers is pickle."""
    import zarr

    root = zarr.open_group(path, mode="r", use_consolidated=False)
    for name, node in root.members(max_depth=None, use_consolidated_for_children=False):
        if isinstance(node, zarr.Array):
            if "pickle" in repr((node.filters, node.serializer, node.compressors)).lower():
                raise InputError(
                    f"{path}: the array {name!r} is pickled, and pickled objects are never "
                    "loaded. Save the draws again without that codec."
                )
            limits.require_readable_size([node.chunks], f"One chunk of {name!r} in {path}")


def _require_draws(array: xr.DataArray, name: str, path: Path) -> None:
    require_numbers(array.dtype, name, path)
    if not {"chain", "draw"} <= set(array.dims) or not array.size:
        raise InputError(
            f"{path}: expected draws of {name!r} along the dimensions chain and draw, but its "
            f"dimensions are {dict(array.sizes)}. Rename them, or save it with ArviZ."
        )
