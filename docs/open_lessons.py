"""Open the course in JupyterLab. Any options are passed on to it.

The notebooks go in the folder my-lessons. One that is already there is left as it is.
"""

import sys
from pathlib import Path

from jupyterlab.labapp import main
from tooling import notebooks

if __name__ == "__main__":
    folder = Path("my-lessons")
    if not folder.exists():
        folder.mkdir()
        (folder / ".gitignore").write_text("*\n")
    notebooks.export(folder, replace=False)
    main([str(folder / f"{notebooks.LESSONS[0].stem}.ipynb"), *sys.argv[1:]])
