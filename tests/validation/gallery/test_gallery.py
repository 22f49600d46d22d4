"""Each corrected form fails at most 1e-4 of the time."""

import pickle

import emcee
import pytest

from closedform import InputError
from tests.validation.real_emcee import check_emcee
from validation import gallery


@pytest.mark.parametrize("name", gallery.names())
def test_the_bug_fails_and_its_correction_passes(name):
    bug = pickle.loads(pickle.dumps(gallery.get(name)))
    assert bug.check(seed=0, false_alarm=1e-4).verdict == "fail"
    assert bug.check(corrected=True, seed=0, false_alarm=1e-4).verdict == "pass"


@pytest.mark.skipif(emcee.__version__ != "3.1.6", reason="the bug is known in emcee 3.1.6")
def test_emcees_own_snooker_move_fails():
    assert check_emcee(emcee.moves.DESnookerMove(), seed=0, steps=2000).verdict == "fail"


def test_emcees_stretch_move_passes():
    assert check_emcee(emcee.moves.StretchMove(), seed=0, false_alarm=1e-4).verdict == "pass"


def test_an_unknown_name_lists_the_known():
    with pytest.raises(InputError, match="thin-svd"):
        gallery.get("thin")
