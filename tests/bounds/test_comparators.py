import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

import pacviz
from pacviz.bounds import comparators
from tests.conftest import reference

PARAMETERS = {"catoni": -1.0, "gaussian": 0.5, "gamma": 2.0, "laplace": 0.3}


@pytest.mark.parametrize("case", reference("comparators"))
def test_values_match_the_reference(case):
    given_, expected = case["inputs"], case["expected"]
    family, parameter = given_["family"], given_["parameter"]
    common = {"empirical": given_["q"], "kl": given_["kl"], "n": given_["n"], "delta": given_["delta"]}

    def bound(name, **extra):
        return pacviz.comparator_bound(name, **{"parameter": parameter, **common, **extra})

    found = {
        "cramer": float(comparators.FAMILIES[family].cramer(given_["q"], given_["p"], parameter)),
        "chernoff": bound(family),
        **{form: bound(family, form=form, t=given_["t"]) for form in ("average", "envelope", "fixed_t")},
    }
    if family == "bernoulli":
        found |= {name: bound(name) for name in ("mcallester", "kl", "kl_exact_upsilon")}
        found["upsilon"] = comparators.exact_upsilon(given_["n"])
        assert bound("catoni", parameter=given_["t"]) == pytest.approx(expected["fixed_t"], rel=1e-9)
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("name", comparators.NAMES)
@pytest.mark.parametrize("q", [0, 1])
@pytest.mark.parametrize("n", [1, 10**7])
def test_bounds_are_finite_at_the_edges(name, q, n):
    value = pacviz.comparator_bound(name, empirical=q, kl=3, n=n, delta=0.05, parameter=PARAMETERS.get(name))
    assert q <= value < math.inf


@given(st.floats(0.01, 0.8), st.floats(0, 20), st.integers(50, 10**6))
def test_kl_is_the_lower_envelope_of_catonis_family(q, kl, n):
    common = {"empirical": q, "kl": kl, "n": n, "delta": 0.05}
    envelope = pacviz.comparator_bound("kl", form="envelope", **common)

    def catoni(log_a):
        return float(comparators.BERNOULLI.fixed_t(q, (kl + math.log(20)) / n, math.exp(log_a), None))

    start = min(np.linspace(-8, 4, 121), key=catoni)
    best = minimize_scalar(catoni, bounds=(start - 0.1, start + 0.1), options={"xatol": 1e-10}).x
    assert pacviz.comparator_bound("catoni", parameter=-math.exp(best), **common) == pytest.approx(envelope, rel=1e-8)
    assert pacviz.comparator_bound("catoni", parameter=-math.exp(best + 0.5), **common) > envelope


@pytest.mark.parametrize("name", comparators.FAMILIES)
def test_each_cramer_function_is_the_transform_of_its_cgf(name):
    family, parameter, rates = comparators.FAMILIES[name], PARAMETERS.get(name), np.linspace(1e-4, 3.3, 30_000)
    best = (rates * (0.5 - 0.3) - family.cgf(rates, 0.5, parameter)).max()
    assert best == pytest.approx(family.cramer(0.3, 0.5, parameter), rel=1e-6)


@pytest.mark.parametrize("name", ["kl_exact_upsilon", "catoni"])
def test_the_generic_bound_recovers_the_named_ones(name):
    common, parameter = {"empirical": 0.1, "kl": 5, "n": 100, "delta": 0.05}, PARAMETERS.get(name)
    generic = pacviz.generic_bound(comparators.comparator_of(name, parameter), **common)
    assert generic == pytest.approx(pacviz.comparator_bound(name, parameter=parameter, **common), rel=1e-9)


@pytest.mark.parametrize("log", [math.log, np.log])
@pytest.mark.parametrize("empirical", [0, 0.1, 1])
def test_the_generic_bound_takes_the_textbook_kl(log, empirical):
    common = {"empirical": empirical, "kl": np.float32(5), "n": np.int64(30), "delta": 0.05}
    found = pacviz.generic_bound(lambda q, p: q * log(q / p) + (1 - q) * log((1 - q) / (1 - p)), **common)
    assert found == pytest.approx(pacviz.comparator_bound("kl_exact_upsilon", **common), rel=1e-9)


@pytest.mark.parametrize(
    ("comparator", "message"),
    [
        ("kl", "a function of q and p"),
        (lambda q: q, "must take q and p"),
        (lambda q, p: None, "one real number"),
        (lambda q, p: math.sqrt(p - q), "an error at q = 0.1"),
        (lambda q, p: np.sqrt(p - q), "NaN"),
    ],
)
def test_a_faulty_comparator_is_refused(comparator, message):
    with pytest.raises(pacviz.InputError, match=message):
        pacviz.generic_bound(comparator, empirical=0.1, kl=1, n=10, delta=0.05)


def test_the_generic_bound_finds_an_interior_supremum():
    # For Δ = p − q, E exp(nΔ) = (e^r (1 − r + r/e))^n, which peaks at r = 1/(e − 1).
    r = 1 / (math.e - 1)
    expected = 0.1 + (2 + math.log(20)) / 50 + r + math.log(1 - r + r / math.e)
    assert pacviz.generic_bound(lambda q, p: p - q, empirical=0.1, kl=2, n=50, delta=0.05) == pytest.approx(
        expected, rel=1e-9
    )


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("kll", {}, "Did you mean 'kl'"),
        ("kl", {"empirical": 1.5}, r"loss in \[0, 1\]"),
        ("kl", {"delta": 1}, "strictly between 0 and 1"),
        ("kl", {"kl": math.nan}, "kl must be"),
        ("kl", {"n": 0}, "n must be"),
        ("catoni", {"parameter": 1}, "below 0"),
        ("gaussian", {}, "standard deviation"),
        ("laplace", {"parameter": 1, "form": "fixed_t", "t": -2}, "1/scale"),
    ],
)
def test_inputs_outside_the_assumptions_are_refused(name, changes, message):
    with pytest.raises(pacviz.InputError, match=message):
        pacviz.comparator_bound(name, **{"empirical": 0.1, "kl": 1, "n": 100, "delta": 0.05, **changes})
