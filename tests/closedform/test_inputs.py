"""What users pass in, what they are told when it is wrong, and what is printed."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import closedform as cf
from tests.closedform.cases import LOC, NIG, NIW, SCALE, T, X

NAMES, SHUFFLED = ["a", "b", "c"], ["c", "a", "b"]
FRAME = pd.DataFrame(X, columns=NAMES)
GAUSSIAN = cf.gaussian(FRAME)
PLAIN = pd.DataFrame(X)
DATES = pd.date_range("2020", periods=len(X))


def regress(X=FRAME, t=T, **changes):
    return cf.linear_regression(X, t, **{"prior_variance": 2, "noise_variance": 1} | changes)


def conjugate(**changes):
    return cf.NormalInverseWishart(**{"loc": LOC, "kappa": 1, "scale": SCALE, "df": 4} | changes)


def with_cell(value, dtype=float):
    frame = FRAME.astype(dtype)
    frame.loc[5, "b"] = value
    return frame


def tall(value):
    rows = np.tile(X, (3000, 1))
    rows[30_001, 2] = value
    return rows


unknown = cf.linear_regression_unknown_noise
ERRORS = {
    "NaN in row 5 .* column 'b'. Remove": lambda: cf.gaussian(with_cell(np.nan)),
    "infinite value in row 5": lambda: regress(with_cell(np.inf)),
    "NaN in row 30001": lambda: cf.gaussian(tall(np.nan)),
    "infinite value in row 30001": lambda: regress(tall(-np.inf), np.tile(T, 3000)),
    "NaN in row 1": lambda: regress(with_cell(np.nan)[4:6], T[:2]),
    "X_new must be finite": lambda: regress().predictive(with_cell(np.nan)),
    "t must be finite, got NaN at position 13": lambda: regress(t=np.append(T[1:], np.nan)),
    "overflow": lambda: cf.gaussian([1.7e308, -1.7e308, 1e308]),
    "Column 'b' of X .* <NA> at position 5|NaN in row 5 .* column 'b'": lambda: cf.gaussian(
        with_cell(pd.NA, "Float64")
    ),
    "Column 'b' of X .* got '1.5' at position 5": lambda: cf.gaussian(with_cell("1.5", object)),
    "got 'x' at position 2": lambda: cf.gaussian([1, 2, "x"]),
    "got None": lambda: cf.gaussian([1, 2, None]),
    r"real numbers, got \(": lambda: cf.gaussian(X + 1j),
    "dates": lambda: cf.gaussian(pd.Series(DATES)),
    "Column 'b' of X holds dates": lambda: cf.gaussian(pa.table(FRAME.assign(b=DATES))),
    "Column 'c' of X holds dates": lambda: cf.gaussian(FRAME.assign(c=DATES)),
    "an array, got Dataset": lambda: cf.gaussian(FRAME.to_xarray()),
    "masked": lambda: cf.gaussian(np.ma.masked_greater(X, 1)),
    "sparse": lambda: regress(sparse.csr_array(X)),
    "same length": lambda: cf.gaussian([[1, 2], [3]]),
    r"table .* got shape \(14, 3, 1\)": lambda: cf.gaussian(X[..., None]),
    "more than one column named 'a'": lambda: cf.gaussian(FRAME[["a", "b", "a"]]),
    "each of the 14 rows of X": lambda: regress(t=T[1:]),
    "t is missing": lambda: regress(t=None),
    "Leave t out": lambda: regress(cf.RegressionSummary(X, T)),
    "different indexes": lambda: regress(t=pd.Series(T)[::-1]),
    "must have 3 columns": lambda: GAUSSIAN.update(X[:, :2]),
    "lacks 'c' and has 'z'": lambda: GAUSSIAN.update(FRAME.rename(columns={"c": "z"})),
    "lacks 'a'": lambda: regress().predictive(FRAME[["b", "c"]]),
    "X has the columns '2', '0', '1'": lambda: cf.gaussian(PLAIN).update(PLAIN[[2, 0, 1]]),
    "x has the columns '2', '0', '1'": lambda: cf.gaussian(PLAIN).m.logpdf(PLAIN[[2, 0, 1]]),
    "The fit has the columns '2'": lambda: regress(PLAIN[[2, 0, 1]]).predictive(PLAIN),
    "prior_mean has no labels": lambda: regress(
        prior_mean=LOC, prior_variance=pd.Series(1, SHUFFLED)
    ),
    "prior_variance has no labels": lambda: regress(
        prior_mean=pd.Series(LOC, SHUFFLED), prior_variance=[1, 2, 3]
    ),
    "same columns to merge": lambda: GAUSSIAN.summary.merge(cf.GaussianSummary(T)),
    "merges with another": lambda: GAUSSIAN.summary.merge(X),
    "at least 4 rows for d = 3 .* proper prior": lambda: cf.gaussian(X[:3]),
    "one observation in each row": lambda: cf.gaussian(np.ones((3, 10**6))),
    "but X has 1000000 columns": lambda: cf.gaussian(np.ones((3, 10**6)), prior=NIW),
    "at least 8 rows": lambda: cf.gaussian(X[:7], prior="flat"),
    "constant in column 'b'.* proper prior": lambda: cf.gaussian(FRAME.assign(b=0.1)),
    "constant in column 0": lambda: cf.gaussian([0.3, 0.1 + 0.2, 0.3]),
    "collinear in columns 'a', 'c'": lambda: cf.gaussian(FRAME.assign(c=1e9 * FRAME.a + 1)),
    "collinear in columns 0, 1": lambda: cf.gaussian(np.outer(1e6 + 1e-3 * T, [1, 0.7])),
    "prior must be one of .*'flat'": lambda: cf.gaussian(X, prior="Jeffrey"),
    "or a NormalInverseGamma": lambda: unknown(X, T, prior=NIW),
    "dimension 3, but X has 2": lambda: cf.gaussian(X[:, :2], prior=NIW),
    "scale must be positive definite, but": lambda: conjugate(scale=2 - np.eye(3)),
    "smallest eigenvalue": lambda: conjugate(scale=X[:2].T @ X[:2]),
    "scale must be symmetric": lambda: conjugate(scale=np.linalg.cholesky(SCALE)),
    "positive on its diagonal": lambda: conjugate(scale=[1, 0, 1]),
    "vector of length 3": lambda: conjugate(loc=[0, 0]),
    "df must be above d - 1 = 2": lambda: conjugate(df=2),
    "kappa must be positive": lambda: conjugate(kappa=0),
    "virtual data needs at least 4": lambda: cf.NormalInverseWishart.from_virtual_data(X[:3]),
    "noise_variance must be positive": lambda: regress(noise_variance=0),
    "noise_variance must be one number": lambda: regress(noise_variance=np.eye(len(T))),
    "prior_variance must be positive": lambda: regress(prior_variance=-1),
    "infinite only as one number": lambda: regress(prior_variance=np.diag([np.inf, 1, 1])),
    "prior is for 3 weights": lambda: unknown(X[:, :2], T, prior=NIG),
    "3 weights needs at least 3 rows": lambda: regress(X[:2], T[:2], prior_variance=np.inf),
    "collinear in columns 'a', 'b'": lambda: unknown(FRAME.assign(a=1.0, b=3.0), T),
    "zero in column 'c'": lambda: regress(FRAME.assign(c=0), prior_variance=np.inf),
    "at least 5 rows for p = 3": lambda: unknown(X[:4], T[:4], prior="flat_sigma"),
    "fits t exactly, so under": lambda: unknown(X, X @ LOC),
    "fits t exactly, so the evidence": lambda: cf.maximize_evidence(X, X @ LOC),
    "not all zero": lambda: cf.maximize_evidence(0 * X, T),
    "1 ≤ N ≤ d": lambda: cf.limiting_log_evidence(X, loc=0, scale=1),
    "a row repeats": lambda: cf.limiting_log_evidence(X[[0, 1, 0]], loc=0, scale=1),
    r"must end in \(3,\)": lambda: GAUSSIAN.m.logpdf(X.T),
    r"each of \['m', 'V'\]": lambda: GAUSSIAN.whiten({"m": LOC}),
    "same batch shape": lambda: GAUSSIAN.logpdf({"m": X, "V": [SCALE, SCALE]}),
    "no marginal in closed form": lambda: GAUSSIAN.V.marginal((0, 1)),
    "pick one entry": lambda: GAUSSIAN.m.marginal("z"),
    "pick one entry .* got True": lambda: GAUSSIAN.m.select([True, False, True]),
    r"pick one entry .* got \('b', 0\)": lambda: GAUSSIAN.joint_predictive(3).marginal(("b", 0)),
    "list of positions or names, got 'ab'": lambda: GAUSSIAN.m.select("ab"),
    "between 0 and 1, such as": lambda: GAUSSIAN.interval(95),
    "size must be a whole number": lambda: GAUSSIAN.sample(1e3),
    "n must be above d = 3": lambda: cf.MultivariateT.from_minka(LOC, SCALE, 3),
    "orthogonal": lambda: cf.MultivariateNormal.from_rotation(loc=LOC, variances=1, rotation=SCALE),
}


@pytest.mark.parametrize("message", ERRORS)
def test_bad_input_is_named(message):
    with pytest.raises(cf.InputError, match=message):
        ERRORS[message]()


@pytest.mark.parametrize("N", [6, 500, 60_000])
def test_singular_data_are_refused_at_any_size_and_in_any_units(N):
    rng = np.random.default_rng(0)
    for _ in range(5):
        base = rng.normal(rng.choice([0, 1e3]), 1, size=(N, 3)) * 10.0 ** rng.integers(-3, 4, 3)
        combination = base @ rng.normal(size=3)
        with pytest.raises(cf.InputError, match="collinear"):
            cf.gaussian(np.column_stack([base, combination]))
        with pytest.raises(cf.InputError, match="collinear"):
            unknown(np.column_stack([combination, base]), rng.normal(size=N))
        with pytest.raises(cf.InputError, match="exactly"):
            unknown(base, combination)


WHOLE = np.random.default_rng(0).integers(0, 250, size=(12, 3))
FORMS = {
    "list": WHOLE.tolist(),
    "uint8": WHOLE.astype("uint8"),
    "float32": WHOLE.astype("float32"),
    "big-endian": WHOLE.astype(">f8"),
    "strided": np.repeat(WHOLE, 2, axis=1)[:, ::2],
    "nothing masked": np.ma.masked_array(WHOLE),
    "frame": pd.DataFrame(WHOLE),
    "mixed frame": pd.DataFrame(WHOLE).astype({0: "Int64", 1: "float32", 2: object}),
}


@pytest.mark.parametrize("data", FORMS.values(), ids=FORMS)
def test_every_form_of_a_table_gives_the_same_answer(data):
    for fit in (cf.gaussian, lambda X: regress(X, WHOLE[::-1, 0].astype("uint8"))):
        assert_allclose(fit(data).table().values, fit(WHOLE * 1.0).table().values, rtol=1e-13)
        assert fit(data).columns is None


@pytest.mark.parametrize("form", [pd.DataFrame, pa.table])
def test_a_frame_with_indicator_columns_is_matched_by_name(form):
    frame = FRAME.assign(b=FRAME.b > FRAME.b.median())
    exact = cf.gaussian(form(frame[:8])).update(form(frame[SHUFFLED][8:].reset_index(drop=True)))
    assert exact.columns == tuple(NAMES)
    assert_allclose(exact.summary.scatter / (len(X) - 1), frame.cov())


def test_results_do_not_share_memory_with_their_input():
    rows, loc = X[:2].copy(), LOC.copy()
    exact, law = regress(rows, T[:2], prior_mean=loc), cf.MultivariateNormal(loc=loc, cov=1)
    before = exact.update(X, T).log_evidence
    rows[:], loc[:] = 0, 0
    assert exact.update(X, T).log_evidence == before
    assert_array_equal(law.mean(), LOC)


@pytest.mark.parametrize("split", [1, 2, 7])
def test_later_calls_match_columns_by_name(split):
    first, rest = FRAME[:split], FRAME[split:][SHUFFLED]
    for merged in (
        cf.GaussianSummary(first).update(rest),
        cf.GaussianSummary(first).merge(cf.GaussianSummary(rest)),
    ):
        assert_allclose(merged.scatter, GAUSSIAN.summary.scatter)
        assert merged.columns == tuple(NAMES)
    for stop in (split + 1, len(X)):
        added = cf.RegressionSummary(rest[: stop - split], T[split:stop])
        updated = regress(first, T[:split]).update(added)
        assert_allclose(updated.w.mean(), regress(X[:stop], T[:stop]).w.mean())


def test_frames_and_series_are_matched_in_densities_and_predictions():
    law, shuffled = GAUSSIAN.predictive(), FRAME[SHUFFLED]
    assert_allclose(law.logpdf(shuffled), law.logpdf(X))
    assert_allclose(law.logpdf(shuffled.iloc[3]), law.logpdf(X[3]))
    assert_allclose(GAUSSIAN.V.logpdf(shuffled.cov()), GAUSSIAN.V.logpdf(np.cov(X.T)))
    assert_allclose(regress().predictive(shuffled.iloc[3]).mean(), regress().w.mean() @ X[3])
    assert GAUSSIAN.m.marginal("b").loc == GAUSSIAN.m.loc[1]
    assert cf.gaussian(FRAME["b"]).columns == ("b",)


def test_a_labelled_prior_is_matched_by_name():
    loc = pd.Series(LOC, NAMES)[SHUFFLED]
    scale = pd.DataFrame(SCALE, NAMES, NAMES).loc[NAMES[::-1], ["b", "a", "c"]]
    pairs = [
        (
            cf.gaussian(FRAME, prior=conjugate(loc=loc, scale=scale)),
            cf.gaussian(X, prior=conjugate()),
        ),
        (
            regress(prior_mean=loc, prior_variance=scale),
            regress(prior_mean=LOC, prior_variance=SCALE),
        ),
        (regress(prior_variance=loc**2), regress(prior_variance=LOC**2)),
    ]
    for labelled, plain in pairs:
        assert_allclose(labelled.table().values, plain.table().values)


def test_tables_keep_column_names_as_text():
    exact = cf.gaussian(FRAME.set_axis(["<b>x</b>", "\x1b[2J\n", "größe"], axis=1))
    assert "m[&lt;b&gt;x&lt;/b&gt;]" in exact._repr_html_()
    assert "<b>" not in exact._repr_html_()
    assert r"m[\x1b[2J ]" in repr(exact)
    assert "V[größe, größe]" in repr(exact)


def test_tables_show_the_digits_that_differ_and_stay_short():
    exact = cf.gaussian(1e6 + 1e-3 * T)
    printed = np.array(repr(exact).splitlines()[2].split()[1:], dtype=float)
    assert_allclose(printed, exact.table().values[0], rtol=0, atol=exact.m.sd()[0] / 100)
    assert len(repr(regress(np.ones((14, 500)))).splitlines()) < 40


def test_importing_loads_no_heavy_module():
    code = "import sys, closedform; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "closedform" in loaded
    assert not {"scipy.stats", "scipy.optimize", "pandas"} & set(loaded)


@pytest.mark.parametrize("method", ["logpdf", "marginal_logpdf", "whiten"])
def test_a_predictive_refuses_targets_in_another_order(method):
    rng = np.random.default_rng(0)
    X, t = pd.DataFrame(rng.random((9, 2)), columns=["a", "b"]), pd.Series(rng.random(9))
    function = getattr(cf.linear_regression_unknown_noise(X, t).predictive(X), method)
    np.testing.assert_array_equal(function(t), function(t.to_numpy()))
    with pytest.raises(cf.InputError, match="different indexes"):
        function(t.sort_values())


def test_a_number_that_is_both_a_name_and_another_position_is_refused():
    X = pd.DataFrame(np.random.default_rng(0).random((9, 3)), columns=[1, 2, 3])
    m = cf.gaussian(X).m
    assert m.marginal("1").mean() == pytest.approx(X[1].mean())
    assert m.marginal((1,)).mean() == pytest.approx(X[2].mean())
    for call in (lambda: m.marginal(1), lambda: m.select([1, 2])):
        with pytest.raises(cf.InputError, match="position or a column's name"):
            call()
