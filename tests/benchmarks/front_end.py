"""Time file reading, plots and reports at small, usual and large sizes."""

import io
import tempfile
from functools import partial
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pyarrow.csv
from matplotlib.figure import Figure

import closedform
from tests.benchmarks import timing
from validation import Report, compare, plots, read_draws, read_table

# Draws in each of four chains, and dimensions. The last two are ten times the usual size.
SIZES = {"small": (100, 2), "usual": (1000, 50), "10x draws": (10_000, 50), "10x wide": (1000, 500)}
QUICK_SIZES = {"small": (100, 2), "usual": (200, 3)}
LIMIT = "bare Arrow (the limit)"
STAN_SETTINGS = "# stan_version_major = 2\n# num_warmup = 0\n# num_samples = {}\n"


def make_run(length, width):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2 * width + 10, width))
    exact = closedform.linear_regression_unknown_noise(X, rng.standard_normal(len(X)))
    return exact, dict(exact.sample((4, length), rng=rng))


def bare_arrow(path, names, skip_rows=0, delimiter=",", decimal="."):
    """The limit for text: told the layout, it parses floats on one thread and checks nothing."""
    return pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(use_threads=False, skip_rows=skip_rows),
        pyarrow.csv.ParseOptions(delimiter=delimiter),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, "float64"), decimal_point=decimal
        ),
    )


def readers(folder, draws):
    """For each format: our call, and each peer's on the same file."""
    length, width = draws["w"].shape[1:]
    frame = pd.DataFrame(draws["w"].reshape(-1, width)).rename(columns=lambda j: f"w.{j + 1}")
    plain, german, archive, netcdf = (folder / name for name in ["a.csv", "b.csv", "c.npz", "d.nc"])
    frame.to_csv(plain, index=False)
    frame.to_csv(german, index=False, sep=";", decimal=",")
    stan = [folder / f"stan-{chain}.csv" for chain in range(4)]
    for chain, path in enumerate(stan):
        rows = frame[chain * length :][:length].to_csv(index=False, float_format="%.6g")
        path.write_text(STAN_SETTINGS.format(length) + rows)
    np.savez(archive, **draws)
    az.from_dict({"posterior": draws}).to_netcdf(netcdf)
    arrow = partial(bare_arrow, names=frame.columns)
    plain_peers = {"pandas": lambda: pd.read_csv(plain), LIMIT: lambda: arrow(plain)}
    german_peers = {
        "pandas": lambda: pd.read_csv(german, sep=";", decimal=","),
        LIMIT: lambda: arrow(german, delimiter=";", decimal=","),
    }
    stan_peers = {
        "pandas": lambda: [pd.read_csv(path, comment="#") for path in stan],
        LIMIT: lambda: [arrow(path, skip_rows=STAN_SETTINGS.count("\n")) for path in stan],
    }
    return {
        "read_table": (lambda: read_table(plain), plain_peers),
        "read_table, decimal commas": (lambda: read_table(german), german_peers),
        "read_draws, CSV": (lambda: read_draws(plain), plain_peers),
        "read_draws, Stan": (lambda: read_draws(stan), stan_peers),
        "read_draws, npz": (lambda: read_draws(archive), {"NumPy": lambda: dict(np.load(archive))}),
        "read_draws, netCDF": (
            lambda: read_draws(netcdf),
            {"ArviZ": lambda: az.from_netcdf(netcdf).load().close()},
        ),
    }


def rendered(plot, *arguments, **options):
    def call():
        plot(*arguments, ax=(ax := Figure().add_subplot()), **options)
        ax.figure.savefig(io.BytesIO(), format="png")

    return call


def outputs(folder, exact, draws):
    report = compare(draws, exact)
    length, width = draws["w"].shape[1:]
    x = np.linspace(-2, 2, length // 10)
    predictive = exact.predictive(np.outer(x, np.ones(width)))
    suite = partial(Report, check="suite", verdict=report.verdict, summary="")
    rows = tuple(Report(**vars(report) | {"name": str(k)}) for k in range(width // 10 + 2))
    one_scalar = [plots.density, plots.ecdf_difference, plots.running_mean, plots.pairs]
    return {
        "an empty figure, for scale": rendered(lambda ax: None),
        **{plot.__name__: rendered(plot, draws, exact) for plot in one_scalar},
        "pairs, smoothed": rendered(plots.pairs, draws, exact, names=["w[0]", "sigma2"]),
        "predictive_band": rendered(plots.predictive_band, x, predictive),
        "scoreboard": rendered(plots.scoreboard, suite(parts=(suite(parts=rows),) * 10)),
        "report as text": lambda: str(report),
        "report in Jupyter": report._repr_html_,
        "save JSON": lambda: report.save(folder / "r.json"),
        "load JSON": lambda: Report.load(folder / "r.json"),
        "save HTML with plots": lambda: report.save(folder / "r.html"),
    }


def main():
    quick = timing.is_quick(__doc__)
    sizes, repeats = (QUICK_SIZES, 1) if quick else (SIZES, 5)
    race = partial(timing.race, repeats=repeats)
    ratios = []
    times = {}
    for size, shape in sizes.items():
        exact, draws = make_run(*shape)
        with tempfile.TemporaryDirectory() as name:
            for work, (ours, peers) in readers(Path(name), draws).items():
                for peer, call in peers.items():
                    # Every peer but pandas is the machine's limit.
                    ratio = race(f"{work}, {size}", ours, peer, call)
                    ratios += [ratio] * (size != "small")
                times.setdefault(work, []).append(ratio.our_seconds)
            for work, call in outputs(Path(name), exact, draws).items():
                times.setdefault(work, []).extend(timing.best_times(call, repeats=repeats))
    headings = [f"{size}: 4 x {length:,} x {width}" for size, (length, width) in sizes.items()]
    rows = [[work, *map(timing.seconds, values)] for work, values in times.items()]
    print(timing.ratio_table(ratios), timing.markdown_table(["Work", *headings], rows), sep="\n\n")


if __name__ == "__main__":
    main()
