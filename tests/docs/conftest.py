import pytest

from tests.docs.lessons import FOLDER


@pytest.fixture
def coursework(monkeypatch):
    """Let the lessons' imports work, and undo the style that they set."""
    import matplotlib
    import numpy as np

    monkeypatch.syspath_prepend(FOLDER)
    with matplotlib.rc_context(), np.printoptions():
        yield
