"""A proved bound is never under the true error. Each network is an exact solution plus a known error."""

import math

import numpy as np
import pytest

from pacviz.accuracy.circuit import Circuit, Dense, Formula
from pacviz.accuracy.enclosing import BUDGET
from pacviz.accuracy.proof import prove_error, proving, search, why_no_proof
from pacviz.accuracy.proof.waves import wave_constants
from pacviz.problems.problem import Problem
from pacviz.problems.reader import problem_source, read_problem
from pacviz.problems.sampling import sample
from pacviz.problems.scales import choose_scaling
from pacviz.records.error_bound import ErrorBound

LINE = "x = [0, 1]"
STRIP = "x = [0, 1]\nt = [0, 1]"
RING = 'x = [0, "2*pi"]\nt = [0, 1]'
SQUARE = "x = [0, 1]\ny = [0, 1]"
ROUND = 'x = [-1, 1]\ny = [-1, 1]\ninside = "{}"\n[along]\ns = [0, "{}"]'
DISK = ROUND.format("x^2 + y^2 < 1", "2*pi")
RIM = "u(cos(s), sin(s)) = 0"
ENDS = ("u(0, t) = 0", "u(1, t) = 0")
SIDES = ("u(0, y) = 0", "u(1, y) = 0", "u(x, 0) = 0", "u(x, 1) = 0")


def posed(domain: str, *equations: str) -> Problem:
    """An equation may end in "; CONDITION", which is its `where`."""
    lines = []
    for index, (equation, _, where) in enumerate(each.partition("; ") for each in equations):
        entry = f'{{ equation = "{equation}", where = "{where}" }}' if where else f'"{equation}"'
        lines.append(f"e{index} = {entry}")
    return read_problem(f"[domain]\n{domain}\n[equations]\n" + "\n".join(lines))


def circuit(problem: Problem, text: str) -> Circuit:
    """A formula in a, b and c, which are the coordinates."""
    picks = [Dense((0,), row[None], np.zeros(1)) for row in np.eye(len(problem.coordinates))]
    return Circuit([*picks, Formula(tuple(range(1, len(picks) + 1)), text)])


def bound_on(problem: Problem, network: Circuit, subject: Circuit | None = None) -> ErrorBound:
    return prove_error(problem, choose_scaling(problem), network, BUDGET, subject)


def sizes(problem: Problem, error: Circuit) -> tuple[float, float]:
    order = (0,) * len(problem.coordinates)
    values = error.jets([order], sample(problem, 20_000, "test"))[order]
    return abs(values).max(), math.sqrt((values**2).mean())


def random_error(problem: Problem, seed: int) -> Circuit:
    rng = np.random.default_rng(seed)
    first = Dense((0,), rng.normal(0, 3, (4, len(problem.box))) / problem.domain.widths, rng.uniform(0, 6, 4))
    return Circuit([first, Formula((1,), "sin(a)"), Dense((2,), rng.normal(0, 1e-4, (1, 4)), np.zeros(1))])


@pytest.fixture(autouse=True)
def coarse_search(monkeypatch):
    """The search proves nothing, so a quick one tests as much."""
    monkeypatch.setattr(proving, "_CELLS", {1: (24,), 2: (5,), 3: (2,)})
    monkeypatch.setattr("pacviz.accuracy.proof.samples._GRID", {1: 512, 2: 64, 3: 16})


# The solution, the domain and the equations.
SOLVED = {
    "logistic": ("1/(1 + 9*exp(-4*a))", "t = [0, 1]", "u_t = 4*u*(1 - u)", "u(0) = 0.1"),
    "final value": ("exp(a - 1)", LINE, "u = u_x", "1 = u(1)"),
    "robin ends": ("exp(a)", LINE, "u_xx = u", "u_x(0) = 1", "u_x(1) + 2*u(1) = 3*e"),
    "below resonance": ("sin(3*a)", LINE, "u_xx + 9*u = 0", "u(0) = 0", "u(1) = sin(3)"),
    "periodic, steady": ("sin(a)", 'x = [0, "2*pi"]', "u - u_xx = 2*sin(x)", "u(0) = u(2*pi)", "u_x(0) = u_x(2*pi)"),
    "inflow": ("sin(a + b)", STRIP, "u_t = u_x", "u(x, 0) = sin(x)", "u(1, t) = sin(1 + t)"),
    "periodic": ("sin(a - 9*b)", RING, "u_t + 9*u_x = 0", "u(x, 0) = sin(x)", "u(2*pi, t) = u(0, t)"),
    "inviscid": ("(a + 1)/(b + 1)", STRIP, "u_t + u*u_x = 0", "u(x, 0) = x + 1", "u(0, t) = 1/(t + 1)"),
    "heat": ("sin(pi*a)*exp(-pi^2*b/9)", STRIP, "u_xx = 9*u_t", "u(x, 0) = sin(pi*x)", *ENDS),
    "heat on a ring": (
        "sin(a)*exp(-b)", RING, "u_t = u_xx", "u(x, 0) = sin(x)", "u(0, t) = u(2*pi, t)", "u_x(0, t) = u_x(2*pi, t)",
    ),
    "an end that feeds on itself": (
        "cosh(a)*exp(b)", STRIP, "u_t = u_xx", "u(x, 0) = cosh(x)", "u_x(0, t) = 0", "u_x(1, t) = tanh(1)*u(1, t)",
    ),
    "degenerate, backward": (
        "a^2*exp(1 - b)", STRIP, "u_t + x^2*u_xx/2 = 0", "u(x, 1) = x^2", "u(0, t) = 0", "u(1, t) = exp(1 - t)",
    ),
    "nonlinear diffusion": (
        "1 + a + b", STRIP, "u_t = (u*u_x)_x", "u(x, 0) = 1 + x", "u_x(0, t) = 1", "u(1, t) = 2 + t",
    ),
    "mixed derivative": ("0*a", SQUARE, "u_xx + u_xy + u_yy = 0", *SIDES),
    "a shared edge": ("0*a", SQUARE, "u_xx + u_yy = 0", *SIDES[:3], "u(x, 1) = 0; x < 0.3", "u_y(x, 1) = 0; x > 0.3"),
    "disk": ("1 - a^2 - b^2", DISK, "u_xx + u_yy = -4", RIM),
    "cooled disk": (
        "2 - a^2 - b^2", DISK, "u_xx + u_yy = -4",
        "x*u_x(cos(s), sin(s)) + y*u_y(cos(s), sin(s)) = -2*u(cos(s), sin(s))",
    ),
    "half a disk": ("0*a", ROUND.format("x^2 + y^2 < 1 and y > 0", "pi"), "u_xx + u_yy = 0", RIM, "u(x, 0) = 0"),
}  # fmt: skip
SLOW = ("heat on a ring", "a shared edge", "cooled disk", "half a disk", "nonlinear diffusion")


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in SOLVED])
def test_the_bound_holds_and_is_not_far_off(name):
    solution, *text = SOLVED[name]
    problem = posed(*text)
    error = random_error(problem, seed=len(name))
    bound = bound_on(problem, circuit(problem, solution).plus(error))
    worst, rms = sizes(problem, error)
    assert why_no_proof(problem) is None and bound.why_not is None
    assert worst <= bound.worst < 50 * worst
    assert rms <= bound.rms <= bound.worst
    assert "classical" in bound.assumptions[0]
    assert ErrorBound.decode(bound.encode()).worst == bound.worst


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("below resonance", "sin(pi*a)"),  # its residual is a tenth of what its curvature suggests
        ("periodic, steady", "(a - pi)"),  # most of it is the gap between the ends
        pytest.param("heat on a ring", "((a - pi)^2/2 + b)", marks=pytest.mark.slow),  # it is fed by the seam's kink
        ("periodic", "(9*b - a)"),  # it solves the equation, and grows with each passage through the seam
    ],
)
def test_errors_that_leave_little_residual_are_bounded(name, error, sign):
    solution, *text = SOLVED[name]
    problem = posed(*text)
    mistake = circuit(problem, f"{sign}*1e-4*{error}")
    assert bound_on(problem, circuit(problem, solution).plus(mistake)).worst >= sizes(problem, mistake)[0]


def test_a_spike_between_the_samples_is_not_missed():
    problem = posed("t = [0, 1]", "u_t = 0", "u(0) = 1")
    bound = bound_on(problem, circuit(problem, "1 + 1e-6*sin(a) + 0.01*exp(-((a - 0.4321)/1e-6)^2)"))
    assert bound.why_not or bound.worst >= 0.01


def test_nothing_rests_on_the_search(monkeypatch):
    found = search.Search.correction
    monkeypatch.setattr(search.Search, "correction", lambda self, side: 0.5 * found(self, side))
    problem = posed(*SOLVED["logistic"][1:])
    assert bound_on(problem, circuit(problem, "1/(1 + 9*exp(-4*a)) + 1e-4*a")).worst is None


def test_a_rough_subject_with_kinks_is_bounded_through_a_smooth_network():
    solution, *text = SOLVED["heat"]
    problem = posed(*text)
    exact, roughness = circuit(problem, solution), circuit(problem, "0.2*abs(a - b/3 - 0.2)")
    bound = bound_on(problem, exact.plus(random_error(problem, 0)), subject=exact.plus(roughness))
    assert 0.16 <= bound.worst < 0.32
    assert bound.rms >= sizes(problem, roughness)[1]


def test_a_network_with_a_kink_is_refused():
    problem = posed(LINE, "u_xx = 0", "u(0) = 0", "u(1) = 0")
    assert "smooth" in bound_on(problem, circuit(problem, "min(a, 1 - a)")).why_not  # all its residuals are 0


def test_a_condition_that_the_proof_leaves_out_is_assumed():
    problem = posed(STRIP, "u_t = u", "u(x, 0) = 1", "u(0, t) = 7")
    assert "Condition e2 agrees" in bound_on(problem, circuit(problem, "exp(b)")).assumptions[-1]


START = "u(x, 0) = 0"
LAPLACE = "u_xx + u_yy = 0"
# Words of the reason, the domain and the equations. The network is 0, which solves each of them exactly.
REFUSED_AT_ONCE = {
    "backward heat": ("diffuse", STRIP, "u_t = -u_xx", START, *ENDS),
    "heat from its end": ("diffuse", STRIP, "u_t = u_xx", "u(x, 1) = 0", *ENDS),
    "a hidden nonlinearity": ("linear in its highest", STRIP, "u_t = u_xx - 2*abs(u_xx)", START, *ENDS),
    "no start": ("t = 0", STRIP, "u_t = u_xx", *ENDS),
    "a late start": ("t = 0", STRIP, "u_t = u_xx", "u(x, 0.5) = 0", *ENDS),
    "half a start": ("t = 0", STRIP, "u_t = u_xx", "u(x, 0) = 0; x < 0.5", *ENDS),
    "an open end": ("x = 1", STRIP, "u_t = u_xx", START, ENDS[0]),
    "an end held for a while": ("x = 1", STRIP, "u_t = u_xx", START, ENDS[0], "u(1, t) = 0; t < 0.9"),
    "a slope along the end": ("x = 1", STRIP, "u_t = u_xx", START, ENDS[0], "u_x(1, t) = u_t(1, t)"),
    "outflow only": ("enter at x = 0", STRIP, "u_t + u_x = 0", START, ENDS[1]),
    "a flow that turns": ("enter at x = 1", STRIP, "u_t + (0.8 - t)*u_x = 0", START, ENDS[0]),
    "a seam with no slope": ("x = 0", STRIP, "u_t = u_xx", START, "u(0, t) = u(1, t)"),
    "a seam that doubles": ("x = 0", STRIP, "u_t = u_xx", START, "u(0, t) = 2*u(1, t)", "u_x(0, t) = u_x(1, t)"),
    "a seam's slopes opposed": ("signs", STRIP, "u_t = u_xx", START, "u(0, t) = u(1, t)", "u_x(0, t) = -u_x(1, t)"),
    "a seam that flips": ("signs", STRIP, "u_t + u_x = 0", START, "u(0, t) = -u(1, t)"),
    "hyperbolic": ("elliptic", SQUARE, "u_xx = u_yy", *SIDES),
    "hyperbolic by its mixed term": ("elliptic", SQUARE, "u_xx + 3*u_xy + u_yy = 0", *SIDES),
    "steady and nonlinear": ("linear", LINE, "u_xx = u*u_x", "u(0) = 0", "u(1) = 0"),
    "not local": ("same point", STRIP, "u_t = u_xx + u(0.5, t)", START, *ENDS),
    "a jump": ("jumps", STRIP, "u_t = u_xx + where(x < 0.5, 1, 0)", START, *ENDS),
    "a slope that turns along the rim": ("point out", DISK, LAPLACE, "u_x(cos(s), sin(s)) + u(cos(s), sin(s)) = 0"),
    "a damped wave": ("u_tt", STRIP, "u_tt + u_t = u_xx", START, "u_t(x, 0) = 0", *ENDS),
    "Laplace as a wave": ("u_tt", STRIP, "u_tt = -u_xx", START, "u_t(x, 0) = 0", *ENDS),
    "a wave with an open end": ("u_tt", STRIP, "u_tt = u_xx", START, "u_t(x, 0) = 0", ENDS[0]),
}
REFUSED = {
    "backward in a sliver": ("diffuse", STRIP, "u_t = (1 - 2*exp(-((x - 0.4321)/1e-4)^2))*u_xx", START, *ENDS),
    "backward at this level": ("diffuse", STRIP, "u_t = (2*u - 1)*u_xx", START, *ENDS),
    "inflow at this level": ("enter at x = 1", STRIP, "u_t + (2*u - 1)*u_x = 0", START, ENDS[0]),
    "half a rim": ("boundary near", ROUND.format("x^2 + y^2 < 1", "pi"), LAPLACE, RIM),
    "a gap in the rim": ("boundary near", ROUND.format("x^2 + y^2 < 1", "6.283"), LAPLACE, RIM),
    "a gap cut by where": ("boundary near", DISK, LAPLACE, RIM + "; abs(s - 1) > 1e-4"),
    "a curve inside the rim": ("boundary near", DISK, LAPLACE, "u(0.9999*cos(s), 0.9999*sin(s)) = 0"),
    "a dent in the curve": ("boundary near", DISK, LAPLACE, "u(cos(s) - 0.1*exp(-((s - 1)/1e-4)^2), sin(s)) = 0"),
    "a dent in a side": ("boundary near", SQUARE + '\ninside = "y > max(0, 0.02 - (x - 0.5)^2)"', LAPLACE, *SIDES),
    "a shallow dent": ("boundary near", SQUARE + '\ninside = "y > max(0, 1e-5*(0.02 - (x - 0.5)^2))"', LAPLACE, *SIDES),
    "a pinhole": ("boundary near", ROUND.format("x^2 + y^2 < 1 and (x - 0.3)^2 + y^2 > 1e-10", "2*pi"), LAPLACE, RIM),
    "a rim that the box cuts": ("boundary near", DISK.replace("y = [-1", "y = [0").replace("2*pi", "pi"), LAPLACE, RIM),
    "past resonance": ("maximum principle", LINE, "u_xx + 11*u = 0", "u(0) = 0", "u(1) = 0"),
    "Helmholtz": ("maximum principle", SQUARE, "u_xx + u_yy + 25*u = 0", *SIDES),
    "a Robin end of the wrong sign": ("maximum principle", LINE, "u_xx = 0", "u(0) = 0", "u_x(1) = 2*u(1)"),
    "slopes alone": ("maximum principle", LINE, "u_xx = 0", "u_x(0) = 0", "u_x(1) = 0"),
    "several solutions": ("", "t = [0, 1]", "u_t = sqrt(abs(u))", "u(0) = 0"),
}  # fmt: skip


@pytest.mark.parametrize("name", REFUSED_AT_ONCE)
def test_a_form_that_breaks_a_hypothesis_is_refused_at_once(name):
    words, *text = REFUSED_AT_ONCE[name]
    problem = posed(*text)
    assert words in why_no_proof(problem)
    assert bound_on(problem, circuit(problem, "0*a")).why_not == why_no_proof(problem)


@pytest.mark.parametrize("name", REFUSED)
def test_a_broken_hypothesis_gives_no_bound(name):
    words, *text = REFUSED[name]
    problem = posed(*text)
    bound = bound_on(problem, circuit(problem, "0*a"))
    assert bound.worst is None and bound.rms is None
    assert words in bound.why_not


def test_the_waves_constants_are_those_of_the_benchmark():
    problem = read_problem(problem_source("wave"))
    found = {each.name: constant for each, constant in wave_constants(problem, problem.losses["p"]).items()}
    edge = math.sqrt(2 + 2 / (3 * math.pi))
    expected = {"ic": 0.5**0.5, "ig": 0.5**0.5 / (2 * math.pi), "p": 1 / (4 * math.pi), "b1": edge, "b2": edge}
    assert found == pytest.approx(expected, rel=1e-6)


def wave(speed: float) -> Problem:
    ends = ("3*u(2, t) = 0", "u(5, t) = 0")
    return posed("x = [2, 5]\nt = [1, 3]", f"u_tt/2 = {speed**2 / 2}*u_xx", "u(x, 1) = 0", "u_t(x, 1) = 0", *ends)


@pytest.mark.parametrize("speed", [0.2, 2.5, 11])
@pytest.mark.parametrize(
    "shape", ["cos({w}*(b - 1))", "sin({w}*(b - 1))", "(sin({w}*(b - 1)) - {w}*(b - 1)*cos({w}*(b - 1)))"]
)
def test_a_waves_bound_holds_for_the_mode_that_each_residual_drives_most(speed, shape):
    problem = wave(speed)
    error = circuit(problem, "sin(pi*(a - 2)/3)*" + shape.format(w=speed * math.pi / 3))
    bound, rms = bound_on(problem, error), sizes(problem, error)[1]
    assert bound.worst is None
    assert 0.99 * rms <= bound.rms < 3 * rms  # the true value is itself sampled


@pytest.mark.parametrize("speed", [0.6, 1.5, 2.5, 3, 4, 11])
def test_a_waves_constant_for_an_end_is_at_least_the_norm_of_dalemberts_formula(speed):
    problem = wave(speed)
    cells = 120
    x, t = (each.ravel() for each in np.meshgrid((np.arange(97) + 0.5) * 3 / 97, (np.arange(601) + 0.5) * 2 / 601))
    matrix = np.zeros((len(x), cells))
    for trip in range(5):
        for sign, distance in ((1, x), (-1, 6 - x)):
            sent = t - (distance + 6 * trip) / speed
            matrix[sent > 0, (sent[sent > 0] * cells / 2).astype(int)] += sign
    norm = math.sqrt(np.linalg.eigvalsh(matrix.T @ matrix)[-1] * cells / len(x))
    constant = wave_constants(problem, problem.losses["e0"])[problem.losses["e4"]]
    assert 0.98 * norm <= constant < 2 * norm
