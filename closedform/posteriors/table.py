"""A posterior as a table, for a terminal or a notebook."""

import html
import math
from collections.abc import Mapping

import numpy as np

from closedform.distributions.base import Density
from closedform.frozen import Frozen
from closedform.inputs import Array, Columns
from closedform.quoting import entry_label, printable

_SHOWN_ROWS = 30


class Table(Frozen):
    """The mean, standard deviation and credible interval of every entry of a posterior.

    Attributes
    ----------
    title : str
    labels : tuple of str
        One for each row, such as ``"w[height]"``.
    headings : tuple of str
    values : ndarray, shape (len(labels), 4)
        A posterior's `to_frame` gives the same as a data frame.
    """

    title: str
    labels: tuple[str, ...]
    headings: tuple[str, ...]
    values: Array
    _blank: Array

    def __init__(
        self,
        title: str,
        marginals: Mapping[str, Density],
        axes: Mapping[str, tuple[Columns, ...]],
        probability: float,
    ) -> None:
        labels: list[str] = []
        rows, blank = [np.zeros((0, 4))], [np.zeros(0, bool)]
        for name, law in marginals.items():
            # An entry that a constraint fixes, such as a simplex's last, gets a row too.
            entries = law.whitened_entries if law._is_symmetric else [*np.ndindex(law.event_shape)]
            where = tuple(np.transpose(entries))
            statistics = [law.mean(), law.sd(), *law.interval(probability)]
            rows.append(np.column_stack([np.asarray(values)[where] for values in statistics]))
            blank.append(np.atleast_1d(~law.has_marginal[where]))
            labels += [entry_label(name, index, axes[name]) for index in entries]
        tail = 50 * (1 - probability)
        self._set(
            title=title,
            labels=tuple(labels),
            headings=("mean", "sd", f"{tail:.6g}%", f"{100 - tail:.10g}%"),
            values=np.vstack(rows),
            _blank=np.concatenate(blank),
        )

    def _cells(self) -> list[list[str]]:
        count, half = len(self.labels), _SHOWN_ROWS // 2
        if count <= 2 * _SHOWN_ROWS:
            return [self._row(i) for i in range(count)]
        gap = [f"... {count - _SHOWN_ROWS} more", "", "", "", ""]
        return [*map(self._row, range(half)), gap, *map(self._row, range(count - half, count))]

    def _row(self, i: int) -> list[str]:
        mean, sd, lower, upper = self.values[i].tolist()
        spread = sd if self._blank[i] else (upper - lower) / 4
        interval = ["", ""] if self._blank[i] else [_number(lower, spread), _number(upper, spread)]
        return [printable(self.labels[i]), _number(mean, spread), _number(sd, sd), *interval]

    def __repr__(self) -> str:
        rows = [["", *self.headings], *self._cells()]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [
            "  ".join([label.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
            for label, *cells in rows
        ]
        return "\n".join([self.title, *lines])

    def _repr_html_(self) -> str:
        head = "".join(f"<th>{heading}</th>" for heading in ("", *self.headings))
        # The classes keep MathJax from reading dollar signs in a column name.
        body = "".join(
            f'<tr><th style="text-align:left">{html.escape(label)}</th>'
            + "".join(f'<td style="padding-left:1em">{cell}</td>' for cell in cells)
            + "</tr>"
            for label, *cells in self._cells()
        )
        return (
            '<table class="dataframe tex2jax_ignore mathjax_ignore" style="text-align:right">'
            f'<caption style="caption-side:top">{html.escape(self.title)}</caption>'
            f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        )


def _number(value: float, spread: float) -> str:
    """Show four digits, or as many as it takes to resolve a hundredth of the spread."""
    digits = 4
    if 0 < spread < abs(value) < math.inf:
        digits = min(17, max(4, 3 + math.ceil(math.log10(abs(value)) - math.log10(spread))))
    return f"{value:#.{digits}g}".removesuffix(".")
