"""The model that the options describe for a table of data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from closedform import InputError
from closedform.quoting import listing
from validation.cli import expressions
from validation.cli.options import Options
from validation.files import read_table
from validation.files.names import fold
from validation.problems.models import Fit
from validation.rendering.text import wrap
from validation.reports.formatting import count, shorten

INTERCEPT = "intercept"
DIALECT = ("encoding", "decimal", "header")
_TERMS_SHOWN = 8


@dataclass(frozen=True)
class TableModel:
    """A fit to a table, and words that describe it."""

    path: Path
    fit: Fit
    formula: str
    notes: tuple[str, ...]

    @classmethod
    def of(cls, options: Options) -> Self:
        """Read the table and take the model's options."""
        path, target = Path(options.take("table")), options.take("target")
        columns, dialect = options.take("columns", [...]), options.keywords(*DIALECT)
        function, settings = _function(options, target)
        if target is None:
            table = read_table(path, columns, **dialect)
            formula = f"Each row of {listing(table.columns)} is Normal(m, V)."
            return cls(path, Fit(function, (table,), settings), formula, table.attrs["notes"])
        intercept = options.take("intercept")
        if intercept is None:
            raise InputError(
                "Say whether the regression has an intercept: add --intercept, which makes it the "
                "first weight, or --no-intercept."
            )
        table = read_table(path, [target, *columns], **dialect)
        t, X = table.iloc[:, 0], table.iloc[:, 1:]
        terms = [f"w[{name}] * {name}" for name in X.columns]
        if intercept:
            if INTERCEPT in map(fold, X.columns):
                raise InputError(f"{path} has a column called intercept. Use --no-intercept.")
            X.insert(0, INTERCEPT, 1.0)
            terms.insert(0, f"w[{INTERCEPT}]")
        if not terms:
            raise InputError(f"{path} has no column of numbers besides the target to regress on.")
        terms = terms if len(terms) <= _TERMS_SHOWN else [*terms[: _TERMS_SHOWN - 1], "..."]
        formula = f"{t.name} = {' + '.join(terms)} + noise{'' if intercept else ' (no intercept)'}"
        return cls(path, Fit(function, (X, t), settings), formula, table.attrs["notes"])

    def heading(self) -> str:
        """What was fitted to what."""
        rows = f"{count(len(self.fit.data[0]), 'row')} of {shorten(self.path.name, 50)}"
        lines = [("Data:  ", rows), ("Model: ", self.formula)]
        lines += [("Note:  ", note) for note in self.notes]
        return "\n".join(wrap(text, label) for label, text in lines)


def _function(options: Options, target: str | None) -> tuple[str, dict[str, Any]]:
    if target is not None and (known := options.keywords("prior_variance", "noise_variance")):
        if len(known) < 2 or "prior" in options:
            raise InputError(
                "For known noise, give both --noise-variance and --prior-variance (inf for a flat "
                "prior), and no --prior. For unknown noise, give neither."
            )
        return "linear_regression", known
    settings = {"prior": expressions.prior(options.take("prior"))} if "prior" in options else {}
    return "gaussian" if target is None else "linear_regression_unknown_noise", settings
