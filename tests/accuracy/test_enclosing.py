"""Proved residuals: sound on random networks with planted spikes, poles and kinks, and tight on smooth ones."""

import math

import flint
import numpy as np
import pytest
from scipy.integrate import quad

from pacviz.accuracy import chebyshev
from pacviz.accuracy.enclosing import enclose, prove_positive
from pacviz.accuracy.patches import Cover
from pacviz.accuracy.residual import Residual
from pacviz.accuracy.residuals import bound_residual
from pacviz.problems.reader import read_problem
from tests.accuracy.helpers import equation_of, of_formula, random_network, residual_in_flint

SQUARE = "x = [-1, 1]\ny = [-1, 1]"
OPERATORS = ["u_xx + u*u_x", "u_xxxx - exp(u)", "u_x/sqrt(1 + u_x^2)", "sin(3*x)*u_xxx + u^3"]
# Each has a feature at x = c, of about the width w.
PLANTED = {
    "nothing": "0*x",
    "spike": "1e3*exp(-((x - {c})/{w})^2)",
    "sech spike": "1e3*sech((x - {c})/{w})",
    "near pole": "1e3*{w}^2/((x - {c})^2 + {w}^2)",
    "box": "where(abs(x - {c}) < {w}, 1e3, 0)",
    "tent": "1e3*max(0, 1 - abs(x - {c})/{w})",
    "kink": "abs(x - {c})",
    "jump": "sign(x - {c})",
    "cusp": "sqrt(abs(x - {c}))",
}


@pytest.mark.parametrize("feature", PLANTED)
@pytest.mark.parametrize("seed", range(4))
def test_an_enclosure_holds_the_worst_residual_and_the_risk_whatever_is_planted(feature, seed):
    rng = np.random.default_rng([seed, len(feature)])
    centre, width = rng.uniform(0.1, 0.9), 10 ** rng.uniform(-7, -3)
    equation = equation_of(f"{OPERATORS[seed]} = {PLANTED[feature].format(c=centre, w=width)}")
    network = random_network(seed, activation=["tanh", "sin"][seed % 2])
    found = enclose(equation, network)

    for x in [0.0, 1.0, found.at["x"], *(centre + width * np.array([-0.5, 1e-3, 2])), *rng.random(5)]:
        assert found.low <= residual_in_flint(equation, network, [float(x)]) <= found.high
    assert found.worst <= 1.5 * found.worst_seen

    nodes, weights = np.polynomial.legendre.leggauss(30)
    offsets = width * 2.0 ** np.arange(-20, 25)
    edges = np.unique(np.clip([*np.linspace(0, 1, 30), centre, *(centre - offsets), *(centre + offsets)], 0, 1))
    halves = np.diff(edges)[:, None] / 2
    values = Residual(equation, network).at((edges[:-1, None] + halves * (1 + nodes)).reshape(-1, 1))
    risk = (values**2 * (halves * weights).ravel()).sum()
    assert found.risk[0] <= risk <= found.risk[1] <= 1.05 * found.risk[0]


@pytest.mark.parametrize("text", ["u_x = 1/(x - 0.3137)", "u_x = tan(3*x)", "u_x = 1/(u - 0.4)", "u_x = log(x)"])
def test_a_pole_gives_no_bound_and_is_located(text):
    found = bound_residual(equation_of(text), of_formula("a").jets, of_formula("a"), 1e5)
    assert found.worst is None and found.risk is None
    place = {"3137": "0.3137", "tan": "0.5236", "0.4": "0.4", "log": "e-14"}
    assert "infinite or undefined near x = " in found.why_not
    assert next(where for key, where in place.items() if key in text) in found.why_not


@pytest.mark.parametrize("activation", ["tanh", "sin"])
def test_the_rounding_of_a_residual_at_the_nodes_is_bounded_but_not_grossly(activation):
    equation = equation_of("u_xx + u*u_y = sin(x*y)", SQUARE)
    network = random_network(5, 2, activation)
    box = np.array([[[0.25, 0.5], [-1, -0.5]]])
    values, (bound,) = Residual(equation, network).at_nodes(box, 4)
    exact_nodes = [-(flint.arb(k) / 4).cos_pi() for k in range(5)]
    points = [(0.375 + 0.125 * x, -0.75 + 0.25 * y) for x in exact_nodes for y in exact_nodes]
    errors = [
        abs(residual_in_flint(equation, network, at) - value) for at, value in zip(points, values[0], strict=True)
    ]
    assert 0 < max(map(float, errors)) <= bound < 1e-10


@pytest.mark.parametrize("degree", [4, 8, 12])
def test_the_interpolation_error_is_bounded_through_the_discs(degree):
    residual = Residual(equation_of("u_xx + u*u_y = 0", SQUARE), random_network(1, 2, "sin"))
    box = np.array([[[0.2, 0.5], [0.1, 0.4]]])
    stretches = 1 + (chebyshev.STRETCH - 1) * np.eye(2)
    (bound,) = chebyshev.interpolation_error(np.column_stack([residual.swing(box, each) for each in stretches]), degree)
    coefficients = chebyshev.Interpolants(box, residual.at_nodes(box, degree)[0], degree).coefficients[0]
    reference = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    values = residual.at(box[0].mean(1) + 0.15 * reference)
    assert abs(values - np.polynomial.chebyshev.chebval2d(*reference.T, coefficients)).max() <= bound < math.inf


@pytest.mark.parametrize(("order", "text"), [(1, "u_x"), (2, "u_xx"), (4, "u_xxxx")])
def test_cauchys_estimate_covers_a_derivative_off_the_real_line(order, text):
    """The derivatives of exp(30x) are largest at the disc's right end."""
    (swing,) = Residual(equation_of(f"{text} = 0"), of_formula("exp(30*a)")).swing(np.array([[[0, 0.2]]]), np.ones(1))
    assert swing >= 30**order * (math.exp(6) - 1) / 2


def test_only_the_shape_counts_though_the_residual_is_far_larger_beyond_it():
    equation = equation_of("u_x = 0", f'{SQUARE}\ninside = "x^2 + y^2 < 1"')
    found = enclose(equation, of_formula("a*(a^2/3 + b^2)", 2))  # u_x = r²
    assert 1 <= found.worst <= 1.2
    assert found.risk[0] <= 1 / 3 <= found.risk[1] <= 1.05 * found.risk[0]


def test_a_given_root_need_not_be_defined_beyond_the_shape():
    equation = equation_of("u_x = sqrt(1 - x^2 - y^2)", f'{SQUARE}\ninside = "x^2 + y^2 < 1"')
    found = enclose(equation, of_formula("b + 0*a", 2), 1e5)
    assert 1 <= found.worst <= 1.2 and found.risk[0] <= 0.5 <= found.risk[1] < 0.6


def test_a_curved_edge_a_periodic_condition_and_a_point_are_enclosed():
    problem = read_problem(
        f'[domain]\n{SQUARE}\n[along]\ns = [0, "2*pi"]\n[equations]\np = "u_xx + u_yy = 0"\n'
        'rim = "u_x(cos(s), sin(s)) = 0"\nseam = "u(1, y) = u(-1, y)"\npin = "u(0.5, 1) = 0"\n'
    )
    network = of_formula("a^3*b + a", 2)
    rim_risk = quad(lambda s: (3 * math.cos(s) ** 2 * math.sin(s) + 1) ** 2, 0, math.tau)[0] / math.tau
    expected = {"rim": (1 + 2 / math.sqrt(3), rim_risk), "seam": (4, 16 / 3), "pin": (0.625, 0.625**2)}
    for name, (worst, risk) in expected.items():
        found = enclose(problem.losses[name], network)
        assert worst <= found.worst <= 1.01 * worst
        assert found.risk[0] <= risk <= found.risk[1] <= 1.02 * risk


def test_a_thin_pulse_in_time_is_enclosed_in_two_coordinates():
    equation = equation_of("u_t = u_xx + 1e4*exp(-((t - 0.3)/1e-6)^2)", "x = [0, 1]\nt = [0, 1]")
    found = enclose(equation, of_formula("exp(-b)*sin(a)", 2))
    assert 1e4 <= found.worst <= 1.2e4 and found.at["t"] == pytest.approx(0.3, abs=1e-6)
    assert found.risk[0] <= 100 * math.sqrt(math.pi / 2) <= found.risk[1] <= 1.05 * found.risk[0]


def test_an_exact_solution_is_enclosed_to_rounding():
    found = enclose(equation_of("u_xx + u = 0"), of_formula("sin(a)"))
    assert found.worst < 1e-12 and found.risk[0] == 0


def test_a_spent_budget_gives_a_reason_and_bounds_that_still_hold():
    network = of_formula("tanh(1e4*sin(300*a))")
    found = bound_residual(equation_of("u_x = 1/(1.5 - u*u_x/1e7)"), network.jets, network, 100)
    assert found.worst >= 3e6 - 1 and found.why_not.startswith("The budget of work ran out near x =")


@pytest.mark.parametrize(
    "pulse",
    [
        *("exp(-((t - 0.3)/1e-7)^2)", "sech(1e7*(t - 0.3))", "where(0.3 < t < 0.3000001, 1, 0)"),
        *("exp(-1e12*(t - x)^2)", "tanh(1e8*(t - 0.3)) - 1e4*tanh(1e8*(t - 0.3000001))"),
    ],
)
def test_a_thin_feature_is_found_in_three_coordinates_with_no_proof(pulse):
    equation = equation_of(f"u_t = u_xx + u_yy + cos(x) + 1e4*{pulse}", "x = [0, 1]\ny = [0, 1]\nt = [0, 1]")
    found = bound_residual(equation, of_formula("a*b*c", 3).jets, "Not asked for.", 0)
    assert found.is_spike and found.worst_seen > 5e3 and (found.worst, found.why_not) == (None, "Not asked for.")


def test_a_smooth_forcing_is_no_spike():
    equation = equation_of("u_t = u_xx + u_yy + exp(-20*(x - 0.5)^2)", "x = [0, 1]\ny = [0, 1]\nt = [0, 1]")
    assert not bound_residual(equation, of_formula("a*b*c", 3).jets, "Not asked for.", 0).is_spike


@pytest.mark.parametrize(("dip", "positive"), [(0.999, True), (1.001, False)])
def test_a_sign_is_proved_only_if_no_thin_dip_crosses_zero(dip, positive):
    found = prove_positive(equation_of(f"u_x = {dip}*exp(-((x - 0.61)/1e-6)^2)"), of_formula("a"))
    assert found.proved == positive
    assert positive or found.counterexamples[:, 0] == pytest.approx(0.61, abs=1e-6)


@pytest.mark.parametrize(
    ("given", "worst", "risk"),
    [("(-2)^where(x < 0.5, 2, 3)", 8, 40), ("where(sqrt(x - 0.5) < 0.1, 0, 7)", 7, 0.99 * 49)],
)
def test_a_negative_operand_is_not_taken_for_zero_where_the_residual_has_a_value(given, worst, risk):
    found = enclose(equation_of(f"u = {given}"), of_formula("0*a"), 1e4)
    assert found.worst >= worst and found.risk[0] <= risk <= found.risk[1]


def test_a_risk_that_underflows_is_not_proved_to_be_zero():
    assert enclose(equation_of("u = 0"), of_formula("1e-200*a"), 1e3).risk[1] > 0


def test_the_lebesgue_constant_is_at_least_the_largest_amplification():
    boxes = np.tile([[[-1.0, 1.0]]], (17, 1, 1))
    cardinals = chebyshev.Interpolants(boxes, np.eye(17), 16).coefficients
    largest = abs(np.polynomial.chebyshev.chebval(np.linspace(-1, 1, 999), cardinals.T)).sum(0).max()
    assert largest <= chebyshev.lebesgue_constant(16) < 1.05 * largest


def test_the_interpolation_error_is_trefethens_with_later_variables_amplified():
    (bound,) = chebyshev.interpolation_error(np.array([[3.0, 6.0]]), 8)
    assert bound == pytest.approx((4 + 8 * chebyshev.lebesgue_constant(8)) / 4**8)
    assert chebyshev.STRETCH == 2.125  # the end of the ellipse for ρ = 4


def test_a_peak_between_two_cells_edges_is_within_the_cells_ranges():
    box = np.array([[[-1.0, 1.0]]])
    peak = math.sin(math.pi / 512)  # in the middle of a cell
    values = 1 - (chebyshev.points_in(box, 4)[..., 0] - peak) ** 2
    assert chebyshev.Interpolants(box, values, 4).cell_ranges()[1].max() >= 1
    assert chebyshev.Interpolants(box, -values, 4).cell_ranges()[0].min() <= -1


def test_what_lies_between_the_nodes_is_covered_by_the_interpolation_error():
    """The residual is x·(1 − x²)·(1 − 2x²), which is 0 at all five nodes of the lowest degree."""
    cover = Cover(Residual(equation_of("u = 0", "x = [-1, 1]"), of_formula("a*(1 - a^2)*(1 - 2*a^2)")), 1e4)
    (patch,) = cover._enclosed(cover.region.box[None], tolerance=1e3)
    assert patch["rounding"] > 0 and abs(patch["seen"]).max() < 1e-12
    assert patch["low"] <= -0.2 and patch["high"] >= 0.2 and patch["square"][1] >= 0.01


def interpolated(equation, network, degree):
    """The whole box as one patch, with no allowance for the interpolant's own error."""
    cover = Cover(Residual(equation, of_formula(network)), 1e4)
    (is_within, _), patches = cover.region.meets(cover.patches["box"]), cover.patches
    patches["low"], patches["high"], patches["square"] = -math.inf, math.inf, [0, math.inf]
    return cover._interpolated(patches, is_within, degree, np.zeros(1))[0]


def test_a_residual_that_rounding_wipes_out_is_still_enclosed():
    patch = interpolated(equation_of("u = 0"), "(a + 1e17) - 1e17", 4)
    assert not patch["seen"].any() and patch["high"] >= 1 and patch["square"][1] >= 1 / 3


def test_the_mean_square_on_a_cut_patch_includes_the_variance_within_its_cells():
    patch = interpolated(equation_of("u = 0", 'x = [0, 1]\ninside = "x < 0.9999999"'), "sin(4*pi*a)", 32)
    assert 0.499 < patch["square"][0] <= 0.5 <= patch["square"][1] < 0.501


def test_cauchys_estimate_is_attained_by_a_power():
    """At 0 the fourth derivative of x⁴ is 24, and the estimate from any circle is 4!·r⁴/r⁴."""
    residual = Residual(equation_of("u_xxxx = 0", "x = [-1, 1]"), of_formula("a^4"))
    (swing,) = residual.swing(np.array([[[-1.0, 1.0]]]), np.zeros(1))
    assert 24 <= swing < 24.001
