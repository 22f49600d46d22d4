"""Redraw the README's picture: ``python docs/tooling/readme_figure.py``."""

import re
from pathlib import Path

from matplotlib.figure import Figure

from validation import plots

ROOT = Path(__file__).parents[2]

if __name__ == "__main__":
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)[1]
    scope = {}
    exec(example, scope)
    figure = Figure(figsize=(6.4, 2.6), layout="constrained")
    plots.density(scope["report"], ax=figure.subplots())
    figure.savefig(ROOT / "docs" / "_static" / "snooker.png", dpi=110)
