"""An import that is put off must change nothing but when it happens."""

import subprocess
import sys

import pytest

from validation.models.native.deferring import deferred

FRESH_PROCESS = """
import sys
import numpy as np
import validation.models.sampling
assert not {"arviz", "matplotlib", "scipy.stats"} & set(sys.modules)
labelled = sys.modules["nutpie.sample"].arviz.from_dict({"posterior": {"x": np.ones((1, 2))}})
assert labelled["posterior"]["x"].shape == (1, 2)
"""


@pytest.fixture
def heavy(tmp_path, monkeypatch):
    (tmp_path / "heavy.py").write_text("answer = 42")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("heavy", None)


def test_the_module_loads_on_first_use(heavy):
    with deferred("heavy"):
        import heavy
    assert "heavy" not in sys.modules
    assert heavy.answer == sys.modules["heavy"].answer == 42


def test_use_within_the_block_leaves_the_real_module(heavy):
    with deferred("heavy"):
        from heavy import answer
    assert answer == vars(sys.modules["heavy"])["answer"]


def test_a_loaded_module_is_left_alone():
    with deferred("subprocess"):
        import subprocess as again
    assert again is subprocess is sys.modules["subprocess"]


def test_sampling_does_not_wait_for_arviz_but_nutpie_can_still_use_it():
    subprocess.run([sys.executable, "-c", FRESH_PROCESS], check=True)
