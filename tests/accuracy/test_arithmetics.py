"""Intervals, discs and rounding bounds, each against python-flint at 200 bits."""

import flint
import numpy as np
import pytest

from pacviz.accuracy.arithmetic import formula
from pacviz.accuracy.discs import DiscArithmetic, Discs
from pacviz.accuracy.intervals import IntervalArithmetic, Intervals
from pacviz.accuracy.rounding import Rounded, RoundedArithmetic
from pacviz.problems import operators as ops
from tests.accuracy.helpers import in_flint, network_in_flint, random_network

FORMULAS = [
    *(f"{name}(a)" for name in ops.FUNCTIONS),
    *("a + 0.1", "0.3 - a", "-a*a", "1/a", "a/(1 + a)", "a^2", "a^5", "a^-2", "a^1.5", "2^a", "a^a"),
    *("min(a, 0.5)", "max(a, a^2)", "where(a > 0.2 and a < 1, sin(a), 1/a)", "exp(-(a/0.01)^2)", "tanh(40*a)"),
    "sech(40*a)",
]
COUNT = 120
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def centres_and_radii(seed):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=COUNT) * 10 ** rng.uniform(-2, 1, COUNT)
    radii = np.where(rng.random(COUNT) < 0.3, 10 ** rng.uniform(-16, -3, COUNT), 10 ** rng.uniform(-2.5, 0.3, COUNT))
    return rng, centres[:, None, None], radii[:, None, None]


@pytest.mark.parametrize("text", FORMULAS)
def test_an_interval_holds_every_value(text):
    rng, centres, radii = centres_and_radii(0)
    given = Intervals(centres - radii, centres + radii)
    low, high = (end.ravel() for end in IntervalArithmetic().compute(text, given))
    assert np.isfinite(low).mean() > 0.3
    for k in np.flatnonzero(np.isfinite(low + high)):
        ends = given.low[k].item(), given.high[k].item()
        for a in [*ends, *rng.uniform(*ends, 6)]:
            exact = in_flint(formula(text), {"a": flint.arb(a)})
            assert not (exact < low[k] or exact > high[k] or exact.is_nan())


@pytest.mark.parametrize("text", FORMULAS)
def test_a_disc_holds_every_value_on_the_complex_circle(text):
    _, centres, radii = centres_and_radii(1)
    found = DiscArithmetic(1).compute(text, Discs(centres, radii, 0 * radii))
    assert np.isfinite(found.reach).mean() > 0.3
    slopes = np.zeros((COUNT, 1)) + found.symbols.sum(-1)
    for k in np.flatnonzero(np.isfinite(found.reach)):
        for turn in range(9):
            unit = flint.acb(turn / 8).exp_pi_i()
            value = in_flint(formula(text), {"a": centres[k].item() + radii[k].item() * unit})
            rest = value - found.centre[k].item() - slopes[k].item() * unit
            assert abs(rest).lower() <= found.radius[k].item()


@pytest.mark.parametrize(
    ("text", "centre", "radius"),
    [
        ("1/a", 0.5, 0.5),
        ("tanh(a)", 0.0, 1.58),
        ("sech(a)", 0.1, 1.58),
        ("tan(a)", 1.5, 0.08),
        ("atan(a)", 0.0, 1.0),
        ("log(a)", 1.0, 1.0),
        ("sqrt(a)", -1.0, 0.1),
        ("abs(a)", 0.1, 0.1),
        ("where(a > 0, 1, 2)", 0.1, 0.1),
        ("sin(1/a)", 0.1, 0.2),
        ("1/(1 + 25*a^2)", 0.0, 0.21),
    ],
)
def test_a_disc_that_reaches_a_singularity_is_not_finite(text, centre, radius):
    given = Discs(np.full((1, 1, 1), centre), np.full((1, 1, 1), radius), np.zeros((1, 1, 1)))
    assert np.isnan(DiscArithmetic(1).compute(text, given).reach).all()


@pytest.mark.parametrize("text", FORMULAS)
def test_a_rounding_bound_covers_the_error_in_the_operand_and_its_own(text):
    _, centres, radii = centres_and_radii(2)
    errors = radii * 1e-3
    found = RoundedArithmetic().compute(text, Rounded(centres, errors))
    assert np.isfinite(found.error).mean() > 0.3
    for k in np.flatnonzero(np.isfinite(found.error)):
        for side in (-1, 0, 1):
            exact = in_flint(formula(text), {"a": flint.arb(centres[k].item()) + side * errors[k].item()})
            assert abs(exact - found.values[k].item()).lower() <= found.error[k].item()


@pytest.mark.parametrize("activation", ["tanh", "sin"])
@pytest.mark.parametrize("seed", range(3))
def test_a_network_on_a_polydisc_stays_within_its_affine_form(seed, activation):
    rng = np.random.default_rng(seed)
    network = random_network(seed, 2, activation, widths=(6, 6, 6))
    centre, radii = rng.normal(size=2), rng.uniform(0.03, 0.12, 2)
    given = Discs(centre[None, :, None], np.diag(radii)[None], np.zeros((1, 1, 1)))
    (found,) = network.run(DiscArithmetic(2), given, ((0, 0),)).values()
    rest = abs(found.symbols[0, 0, 2:]).sum() + found.radius.item()
    largest = 0
    for turns in rng.uniform(0, 2, (40, 2)):
        units = [flint.acb(turn).exp_pi_i() for turn in turns]
        value = network_in_flint(
            network, [float(c) + float(r) * u for c, r, u in zip(centre, radii, units, strict=True)]
        )
        linear = sum(float(slope) * unit for slope, unit in zip(found.symbols[0, 0], units, strict=False))
        largest = max(largest, float(abs(value - found.centre.item() - linear)))
    assert largest <= rest < 100 * largest


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [("log(exp(a))", -745.0, -744.0), ("log(exp(a))", -744.3, -744.2), ("sign(a*1e-200)", -1e-200, 1e-200)],
)
def test_an_interval_holds_a_value_that_passed_through_an_underflow(text, low, high):
    found = IntervalArithmetic().compute(text, Intervals(np.full((1, 1, 1), low), np.full((1, 1, 1), high)))
    at_low, at_high = (in_flint(formula(text), {"a": flint.arb(end)}) for end in (low, high))
    assert found.low.item() <= at_low and at_high <= found.high.item()


def test_a_sum_that_cancels_is_enclosed_by_each_arithmetic():
    """In floating point it is 0."""
    matrix, values = np.array([[1.0, 1.0, -1.0]]), np.array([[[1.0], [1e-17], [1.0]]])
    rounded = RoundedArithmetic().linear(matrix, Rounded(values, 0 * values))
    on_disc = DiscArithmetic().linear(matrix, DiscArithmetic().constant(values))
    for low, high in (IntervalArithmetic().linear(matrix, Intervals(values, values)), rounded.hull, on_disc.real):
        assert low <= 1e-17 <= high


@pytest.mark.parametrize("text", ["sqrt(max(-a, 0))", "sqrt(max(0, -a))", "sqrt(a*a)", "sqrt(-(-a))"])
def test_a_root_is_defined_where_its_operand_only_touches_zero(text):
    assert np.isfinite(IntervalArithmetic().compute(text, Intervals(np.zeros((1, 1, 1)), np.ones((1, 1, 1))))).all()
