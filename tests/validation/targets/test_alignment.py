import arviz as az
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

import closedform
from closedform import InputError
from tests.validation import chains
from validation import Draws, Whitening, compare
from validation.draws import as_draws
from validation.targets import align, as_target

EXACT = closedform.gaussian(pd.DataFrame(chains.gaussian_rows(2, 20), columns=["a", "b"]))
DRAWS = dict(EXACT.sample((4, 300), rng=1))
M, V = DRAWS["m"], DRAWS["V"]


def tree(m, V, labels, **groups):
    return az.from_dict(
        {"posterior": {"m": m, "V": V}, **groups},
        coords={"row": labels, "column": labels},
        dims={"m": ["row"], "V": ["row", "column"]},
    )


@pytest.mark.parametrize(
    ("draws", "message"),
    [
        ({"m": M}, "no variable 'V'.*var_names"),
        ({"m": M.swapaxes(0, 1), "V": V.swapaxes(0, 1)}, "300 chains of 4 draws.*swapped"),
        ({"m": M.transpose(2, 0, 1), "V": V}, r"m must be shaped \(chain, draw, 2\).*swapped"),
        ({"m": M[..., :1], "V": V}, "same model and data"),
        ({"m": M[:2], "V": V}, r"same \(chain, draw\) shape"),
        ({"m": M[:, :0], "V": V[:, :0]}, "no draws"),
        ({"m": [M[0], M[1, :9]], "V": V}, "differ in length"),
        ({"m": M.astype(str), "V": V}, "real numbers"),
        ({"m": np.ma.masked_greater(M, 3), "V": V}, "masked"),
        (M, "mapping from name to an array"),
        (Draws(DRAWS, log_weights=np.zeros(4)), "log_weights must be shaped"),
        (Draws(DRAWS, log_weights=np.full((4, 300), np.nan)), "log_weights must be finite"),
        (tree(M, V, ["a", "c"]), "lacks 'b' and has 'c'"),
        (az.extract(tree(M, V, ["a", "b"])), "stacked"),
        (az.from_dict({"prior": DRAWS}), "no posterior group"),
    ],
)
def test_draws_that_do_not_fit_get_the_cause(draws, message):
    with pytest.raises(InputError, match=message):
        compare(draws, EXACT)


@pytest.mark.parametrize(
    ("exact", "options", "message"),
    [
        (EXACT.m, {}, "mapping from name to distribution"),
        ({"m": stats.norm}, {}, "with its parameters"),
        ({"m": stats.norm(0, -1)}, {}, "invalid parameters"),
        ({"m": stats.norm()}, {}, "array parameters"),
        (Whitening(lambda d: d["m"].T[:1], {"m": (2,)}), {}, "first axis"),
        (EXACT, {"var_names": ["w"]}, "var_names must be among"),
        (EXACT, {"false_alarm": 5}, "false_alarm"),
        (EXACT, {"false_alarm": float("nan")}, "false_alarm"),
        (EXACT, {"tolerance": -1}, "tolerance"),
    ],
)
def test_bad_exact_answers_and_options_get_the_cause(exact, options, message):
    with pytest.raises(InputError, match=message):
        compare(DRAWS, exact, **options)


def test_limits_are_refused_before_any_work():
    huge = np.broadcast_to(0.0, (4, 10**9))
    with pytest.raises(InputError, match="limits"):
        compare({"x": huge}, {"x": stats.norm()})


def test_labelled_axes_are_matched_by_name():
    reversed_ = tree(M[..., ::-1], V[..., ::-1, ::-1], ["b", "a"])
    reversed_["posterior"] = reversed_["posterior"].to_dataset().transpose("row", "draw", ...)
    aligned, _ = align(reversed_, as_target(EXACT))
    np.testing.assert_array_equal(aligned.values["m"], M)
    np.testing.assert_array_equal(aligned.values["V"], V)


def test_a_data_frame_of_draws_is_matched_by_name():
    frame = pd.DataFrame(M[0, :, ::-1], columns=["b", "a"])
    aligned, _ = align({"m": frame}, as_target(EXACT, "m"))
    np.testing.assert_array_equal(aligned.values["m"], M[:1])


def test_a_scalar_stands_for_one_dimensional_data():
    exact = closedform.gaussian([1.0, 2.0, 4.0])
    aligned, _ = align({"m": M[..., 0], "V": V[..., 0, 0]}, as_target(exact))
    np.testing.assert_array_equal(aligned.values["V"], V[..., :1, :1])


def test_a_tree_tells_divergences_and_kind():
    diverging = np.arange(1200).reshape(4, 300) < 7
    nuts = as_draws(tree(M, V, ["a", "b"], sample_stats={"diverging": diverging}))
    assert (nuts.kind, nuts.divergences) == ("chains", 7)
    smc = tree(M, V, ["a", "b"], sample_stats={"log_marginal_likelihood": np.zeros((4, 9))})
    assert as_draws(smc).kind == "particles"


def test_emcees_tree_is_an_ensemble():
    import emcee

    sampler = emcee.EnsembleSampler(6, 1, lambda x: -x @ x / 2)
    sampler.run_mcmc(np.arange(6.0)[:, None], 20)
    draws = as_draws(az.from_emcee(sampler, var_names=["x"]))
    assert draws.kind == "ensemble"
    np.testing.assert_array_equal(draws.values["x"], sampler.get_chain()[..., 0].T)


def test_named_axes_count_inside_draws_too():
    swapped = tree(M[..., ::-1], V[..., ::-1, ::-1], ["b", "a"]).posterior.to_dataset()
    given = Draws(
        swapped.transpose("draw", ...), kind="ensemble", divergences=np.eye(3, dtype=bool)
    )
    aligned, _ = align(given, as_target(EXACT))
    np.testing.assert_array_equal(aligned.values["V"], V)
    assert (aligned.kind, aligned.divergences) == ("ensemble", 3)


@pytest.mark.parametrize("shapes", [{}, {"x": 3}, [()]])
def test_a_whitening_needs_shapes(shapes):
    with pytest.raises(InputError, match="shapes must map"):
        Whitening(lambda draws: draws["x"], shapes)


def test_a_law_whose_cdf_is_undefined_is_refused():
    class Broken(type(stats.norm)):
        def _cdf(self, x):
            return np.where(x > 2, np.nan, stats.norm.cdf(x))

    with pytest.raises(InputError, match="CDF is NaN at the draw 3"):
        compare({"x": np.array([[0.0, 1.0, 3.0]])}, {"x": Broken()()})


@pytest.mark.parametrize("table", [pd.DataFrame, pa.table], ids=["pandas", "Arrow"])
def test_a_table_of_draws_is_matched_by_its_column_names(table):
    target = as_target(EXACT, "m")
    aligned, _ = align({"m": table({"b": [2.0] * 60, "a": [1.0] * 60})}, target)
    assert aligned.values["m"][0, 0].tolist() == [1, 2]
