"""Timing for the benchmarks: ratios measured side by side, printed as a Markdown table."""

import argparse
import time
from typing import NamedTuple


def best_times(*calls, repeats=5):
    """Return each call's best time in seconds.

    The calls take turns, so that a slow spell of the machine falls on all of them.
    """
    best = [float("inf")] * len(calls)
    for _ in range(repeats):
        for i, call in enumerate(calls):
            start = time.perf_counter()
            call()
            best[i] = min(best[i], time.perf_counter() - start)
    return best


class Ratio(NamedTuple):
    """Our time beside a peer's."""

    work: str
    peer: str
    peer_seconds: float
    our_seconds: float

    @property
    def speedup(self):
        return self.peer_seconds / self.our_seconds


def race(work, ours, peer_name, peer, *, repeats=5):
    """Time our call against a peer's."""
    return Ratio(work, peer_name, *best_times(peer, ours, repeats=repeats))


def seconds(value):
    """Show a time with three digits, in a unit that suits it."""
    for unit, size in [("s", 1), ("ms", 1e-3)]:
        if value >= 0.9995 * size:
            return f"{value / size:.3g} {unit}"
    return f"{value / 1e-6:.3g} µs"


def markdown_table(headings, rows):
    """Lay out rows of cells as a Markdown table."""
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def ratio_table(ratios):
    """Lay out ratios."""
    rows = [
        [
            ratio.work,
            ratio.peer,
            seconds(ratio.peer_seconds),
            seconds(ratio.our_seconds),
            f"{ratio.speedup:.3g}x",
        ]
        for ratio in ratios
    ]
    return markdown_table(["Work", "Peer", "Peer's time", "Ours", "Speed-up"], rows)


def is_quick(description):
    """Read the command line of a benchmark whose only option is --quick."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it runs")
    return parser.parse_args().quick
