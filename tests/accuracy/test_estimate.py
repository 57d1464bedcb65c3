"""The estimate of a network's error, on formulas that stand in for networks, so that the true error is known."""

import json
import tomllib

import numpy as np
import pytest

from pacviz.accuracy.estimate import estimate_error, refinement
from pacviz.problems.expressions import evaluate_at
from pacviz.problems.reader import read_problem
from pacviz.problems.sampling import grid, sample
from pacviz.problems.scales import choose_scaling
from pacviz.problems.symbolic import total_derivative
from pacviz.records.error_estimate import ErrorEstimate, ErrorMap
from pacviz.stages.grids import map_shape

LINE = "[domain]\nx = [0, 1]\n"
TIME = "[domain]\nt = [0, 1]\n"
ROD = "[domain]\nx = [0, 1]\nt = [0, 1]\n"
SQUARE = "[domain]\nx = [0, 1]\ny = [0, 1]\n"
PLATE = "[domain]\nx = [0, 1]\ny = [0, 1]\nt = [0, 1]\n"
DISK = '[domain]\nx = [-1, 1]\ny = [-1, 1]\ninside = "x^2 + y^2 < 1"\n[along]\ns = [0, "2*pi"]\n'
BALL = (
    '[domain]\nx = [-1, 1]\ny = [-1, 1]\nz = [-1, 1]\ninside = "x^2 + y^2 + z^2 < 1"\n'
    '[along]\na = [0, "pi"]\nb = [0, "2*pi"]\n'
)


def source(domain, equations, fields="u"):
    lines = [f'e{index} = "{text}"' for index, text in enumerate(equations.split(";"))]
    return f"fields = {json.dumps(list(fields))}\n{domain}[equations]\n" + "\n".join(lines)


def jets(text, formulas):
    """The derivatives of one formula for each field."""
    pairs = zip(tomllib.loads(text)["fields"], formulas, strict=True)
    entries = ", ".join(f'{name} = "{formula}"' for name, formula in pairs)
    problem = read_problem(f"solution = {{ {entries} }}\n{text}")

    def derivative(node, order, points):
        for name, count in zip(problem.coordinates, order, strict=True):
            for _ in range(count):
                node = total_derivative(node, name)
        return evaluate_at(node, problem.coordinates, points)

    nodes = problem.solution.values()
    return lambda orders, points: {
        order: np.array([derivative(node, order, points) for node in nodes]) for order in orders
    }


def values(text, formulas, points):
    order = (0,) * points.shape[1]
    return jets(text, formulas)([order], points)[order]


def estimate(text, *network, subject=None):
    problem = read_problem(text)
    subject = subject and jets(text, [subject])
    return estimate_error(problem, choose_scaling(problem), jets(text, network), map_shape(problem), subject)


HEAT = source(ROD, "u_t = 0.1*u_xx; u(x, 0) = sin(pi*x); u(0, t) = 0; u(1, t) = 0")
COOLING = "exp(-0.1*pi^2*t)*sin(pi*x)"
# Each has a problem, and for each field its solution and an error to add to it.
CASES = {
    "heat": (HEAT, [COOLING], ["sin(5*x + 3*t)"]),
    "periodic": (
        source(ROD, "u_t + 2*u_x = 0; u(x, 0) = sin(2*pi*x); u(0, t) = u(1, t)"),
        ["sin(2*pi*(x - 2*t))"],
        ["x*cos(4*t)"],
    ),
    "nonlinear": (source(ROD, "u_t + u*u_x = 0; u(x, 0) = x; u(0, t) = 0"), ["x/(1 + t)"], ["cos(3*x - t)"]),
    "curved": (source(DISK, "u_xx + u_yy = 0; u(cos(s), sin(s)) = cos(2*s)"), ["x^2 - y^2"], ["cos(3*x + 2*y)"]),
    "ball": (
        source(BALL, "u_xx + u_yy + u_zz = 0; u(sin(a)*cos(b), sin(a)*sin(b), cos(a)) = cos(a)"),
        ["z"],
        ["cos(2*x + y*z)"],
    ),
    "beam": (source(LINE, "u_xxxx = 24; u(0) = 0; u_x(0) = 0; u_xx(1) = 12; u_xxx(1) = 24"), ["x^4"], ["cos(7*x)"]),
    "layer": (source(LINE, "u_x - 0.001*u_xx = 1; u(0) = 0; u(1) = 0"), ["x - exp(1000*(x - 1))"], ["cos(7*x)"]),
    "system": (
        source(TIME, "u_t = 5*v; v_t = -5*u; u(0) = 0; v(0) = 1", "uv"),
        ["sin(5*t)", "cos(5*t)"],
        ["t^2", "0.1*cos(t)"],
    ),
    "final value": (source(TIME, "u_t = u; u(1) = e"), ["exp(t)"], ["cos(3*t)"]),
    "implicit": (source(TIME, "u_t + u_t^3 = u + u^3; u(0) = 1"), ["exp(t)"], ["cos(3*t)"]),
    "singular start": (source(LINE, "u_xx + 2/x*u_x = 6; u(0) = 0; u_x(0) = 0"), ["x^2"], ["cos(3*x)"]),
    "switch": (source(TIME, "u_t = where(t > 0.3, 1, 0); u(0) = 0"), ["max(t - 0.3, 0)"], ["cos(3*t)"]),
    "algebraic": (source(TIME, "u_t = v; v = -u; u(0) = 1", "uv"), ["exp(-t)", "-exp(-t)"], ["cos(3*t)", "t"]),
    "three coordinates": (
        source(PLATE, "u_t + u_x + u_y = 0; u(x, y, 0) = x*y; u(0, y, t) = t*(t - y); u(x, 0, t) = t*(t - x)"),
        ["(x - t)*(y - t)"],
        ["cos(2*x + y - t)"],
    ),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(("size", "verdict"), [(1e-6, "accurate"), (0.3, "inaccurate")])
def test_a_planted_error_is_found(name, size, verdict):
    text, solution, planted = CASES[name]
    errors = [f"{size}*({each})" for each in planted]
    found = estimate(text, *(f"{each} + {error}" for each, error in zip(solution, errors, strict=True)))
    assert found.verdict == verdict
    problem = read_problem(text)
    points = sample(problem, 20_000, "test")
    sizes = np.sqrt(np.mean(values(text, errors, points) ** 2, 1))
    assert [field.estimate for field in found.fields.values()] == pytest.approx(sizes, rel=0.05)
    assert found.relative == pytest.approx((sizes / values(text, solution, points).std(1)).max(), rel=0.05)
    on_grid = grid(problem, map_shape(problem))
    expected = np.where(problem.domain.contains(on_grid), values(text, errors, on_grid), np.nan)
    np.testing.assert_allclose(found.map.values().reshape(expected.shape), expected, atol=0.05 * size)


def test_the_worst_error_has_its_place_and_the_risks_their_units():
    found = estimate(HEAT, f"{COOLING} + 1e-4*x*t")
    assert found.fields["u"].worst == pytest.approx(1e-4, rel=1e-3)
    assert found.fields["u"].at == {"x": 1, "t": 1}
    assert found.risks == pytest.approx({"e0": 1e-8 / 3, "e1": 0, "e2": 0, "e3": 1e-8 / 3}, rel=1e-3, abs=1e-20)
    assert found.cause is None


@pytest.mark.parametrize("name", ["heat", "beam", "system"])
def test_the_solution_itself_is_accurate(name):
    text, solution, _ = CASES[name]
    found = estimate(text, *solution)
    assert (found.verdict, found.cause) == ("accurate", None)
    assert found.relative < 1e-10


def test_a_subject_is_judged_through_the_network():
    found = estimate(HEAT, f"{COOLING} + 0.002*x", subject=f"{COOLING} - 0.02*t")
    assert found.verdict == "inaccurate"
    assert found.fields["u"].estimate == pytest.approx(0.02 / 3**0.5, rel=0.01)
    assert found.map.values().min() == pytest.approx(-0.02, rel=0.01)
    assert found.risks["e3"] == pytest.approx(0.002**2)


def test_a_shock_in_the_wrong_place_is_not_accurate():
    text = source("[domain]\nx = [-1, 1]\n", "u*u_x = 0.02*u_xx; u(-1) = 1; u(1) = -1")
    found = estimate(text, "-tanh((x - 0.3)/0.04) + 1e-9*sin(3*x)")
    assert (found.verdict, found.relative, found.fields, found.map) == ("unknown", None, {}, None)
    assert "amplify a residual at least" in found.cause
    assert "near x = 0.3." in found.cause


def test_a_front_that_is_free_to_move_is_found_although_the_residual_is_smooth():
    text = source(SQUARE, "u*u_x = 0.01*(u_xx + u_yy); u(0, y) = 1; u(1, y) = -1; u_y(x, 0) = 0; u_y(x, 1) = 0")
    assert estimate(text, "-tanh((x - 0.6)/0.02) + 1e-4*sin(3*y)").verdict == "unknown"


def test_a_solution_that_blows_up_is_not_accurate():
    assert estimate(source("[domain]\nt = [0, 2]\n", "u_t = u^2; u(0) = 1"), "1 + t").verdict != "accurate"


def test_equations_that_contradict_each_other_are_never_met_accurately():
    found = estimate(source(LINE, "u_x = 1; u(0) = 0; u(1) = 1.5"), "1.5*x")
    assert found.verdict != "accurate"
    assert "contradict each other" in found.cause


def test_an_epidemic_that_never_starts_is_inaccurate():
    text = source("[domain]\nt = [0, 150]\n", "S_t = -0.45*S*I; I_t = 0.45*S*I - 0.25*I; S(0) = 1; I(0) = 2e-6", "SI")
    found = estimate(text, "1", "0")
    assert found.verdict == "inaccurate"
    assert found.fields["S"].worst == pytest.approx(0.7324, abs=1e-3)  # the root of z = 1 − exp(−1.8·z)
    assert "reliable until t = 2" in found.cause


def test_an_error_that_grows_from_a_small_residual_is_explained():
    found = estimate(source(TIME, "u_t = 15*(u - t) + 1; u(0) = 0"), "t + 1e-7*exp(15*t)")
    assert found.verdict == "inaccurate"
    until = float(found.cause.partition("reliable until t = ")[2].partition(",")[0])
    assert until == pytest.approx(np.log(0.01 / 12**0.5 / 1e-7) / 15, abs=0.02)
    assert "amplify them about" in found.cause


@pytest.mark.parametrize(
    ("text", "network"),
    [
        (source(ROD, "u_t = 0.1*u_xx; u(x, 0) = sin(pi*x); u(0, t) = 0"), f"{COOLING} + 1e-7*cos(x + t)"),
        (source(ROD, "u_t = 0.1*u_xx; u_x(0, t) = 0; u_x(1, t) = 0"), "exp(-0.1*pi^2*t)*cos(pi*x)"),
        (source(TIME, "u_tt = -u; u(0) = 0"), "sin(t) + 1e-7*t^2"),
        (source(TIME, "u_t = cos(t)"), "sin(t)"),
        (source(LINE, "u_xx = -pi^2*u; u(0) = 0; u(1) = 0"), "sin(pi*x)"),
    ],
)
def test_a_problem_with_many_solutions_is_unknown(text, network):
    found = estimate(text, network)
    assert found.verdict == "unknown"
    assert "a condition is missing" in found.cause


def test_a_free_level_is_not_counted_as_error():
    text = source(SQUARE, "u_xx + u_yy = 2; u_x(0, y) = 0; u_x(1, y) = 2; u_y(x, 0) = 0; u_y(x, 1) = 0")
    found = estimate(text, "x^2 + 7 + 1e-4*cos(pi*y)")
    assert found.verdict == "accurate"
    assert found.fields["u"].estimate == pytest.approx(1e-4 / 2**0.5, rel=0.02)
    assert "fix u only up to a constant" in found.cause


def test_a_constant_field_is_judged_by_its_amplitude():
    text = source(LINE, "u_xx = v; v_xx = 0; u(0) = 0; u(1) = 1; v(0) = 0; v(1) = 0", "uv")
    assert estimate(text, "x", "1e-6*cos(3*x)").verdict == "accurate"


def test_splines_that_are_too_coarse_to_find_the_error_do_not_settle(monkeypatch):
    monkeypatch.setattr(refinement, "BUDGET", 0.3)
    text = source(ROD, "u_t + 3000*u_x = 0; u(x, 0) = sin(2*pi*x); u(0, t) = u(1, t)")
    found = estimate(text, "sin(2*pi*(x - 3000*t))*exp(-3*t)")
    assert found.verdict == "unknown"
    assert "vary too fast" in found.cause


def test_a_residual_that_is_not_finite_is_named():
    found = estimate(source(LINE, "u_xx = sqrt(u); u(0) = 1; u(1) = 1"), "x - 0.5")
    assert found.verdict == "unknown"
    assert "equation e0 is not a finite number" in found.cause


def test_the_record_is_repeatable_and_survives_storage():
    text, (solution,), (error,) = CASES["curved"]
    first, second = (estimate(text, f"{solution} + 1e-5*{error}") for _ in range(2))
    assert first.encode() == second.encode()
    stored = ErrorEstimate.decode(first.encode())
    assert stored.fields == first.fields
    np.testing.assert_array_equal(stored.map.values(), first.map.values())


def test_a_map_keeps_each_value_to_its_precision():
    errors = np.random.default_rng(0).normal(size=(3, 4, 5)) * np.array([1e-9, 0, 1e3])[:, None, None]
    errors[:, 0, :2] = np.nan
    for stored, own in zip(ErrorMap.of(errors).values(), errors, strict=True):
        np.testing.assert_allclose(stored, own, atol=np.nanmax(abs(own)) / 250, rtol=0)


def test_a_large_map_gives_up_precision_to_stay_small():
    x, y, t = np.ogrid[0:1:25j, 0:1:49j, 0:1:49j]
    errors = np.array([np.sin(k * x * y + 9 * t * t) * np.cos(7 * y + t) for k in (5, 8)])
    stored = ErrorMap.of(errors)
    assert len(stored.packed) < 30_000
    np.testing.assert_allclose(stored.values(), errors, atol=1 / 14)


@pytest.mark.slow
@pytest.mark.parametrize(("shift", "verdict"), [(1e-4, "accurate"), (0.5, "inaccurate")])
def test_a_front_that_invades_empty_ground_is_estimated_by_marching_in_time(shift, verdict):
    """Ablowitz and Zeppetella's travelling wave. A residual ahead of it grows by e^20."""
    wave = "(1 + exp((X - 10)/sqrt(6) - 5*T/6))^(-2)"
    at = lambda x, t: wave.replace("X", x).replace("T", t)  # noqa: E731
    ends = f"u(0, t) = {at('0', 't')}; u(70, t) = {at('70', 't')}"
    text = source("[domain]\nx = [0, 70]\nt = [0, 25]\n", f"u_t = u_xx + u*(1 - u); u(x, 0) = {at('x', '0')}; {ends}")
    network = at(f"x - {shift}", "t")
    points = sample(read_problem(text), 20_000, "test")
    true = np.sqrt(np.mean((values(text, [network], points) - values(text, [at("x", "t")], points)) ** 2))
    found = estimate(text, network)
    assert found.verdict == verdict
    assert found.fields["u"].estimate == pytest.approx(true, rel=0.2)


@pytest.mark.slow
def test_small_ripples_with_a_huge_residual_are_not_called_inaccurate():
    text = source(ROD, "u_t + 20*u*u_x = u_xx/10; u(x, 0) = 1/(1 + exp(100*x - 20)); u(0, t) = 1; u(1, t) = 0")
    text = text.replace("t = [0, 1]", "t = [0, 0.05]")
    found = estimate(text, "1/(1 + exp(100*(x - 10*t) - 20)) + 2e-3*sin(3000*x)*sin(9000*t)")
    assert (found.verdict, found.fields["u"].estimate) == ("accurate", pytest.approx(1e-3, rel=0.2))
