import re

import pytest

from pacviz.problems.checks import problem_warnings
from pacviz.problems.reader import problem_source, read_problem
from tests.problems.helpers import DISK, ROOT, SQUARE

LINE, TIME = "x = [0, 1]", "t = [0, 1]"
ROD, PLATE = f"{LINE}\n{TIME}", f"{SQUARE}\n{TIME}"
HOLE = f'{SQUARE}\ninside = "x^2 + y^2 > 0.01"\n[along]\ns = [0, "2*pi"]'
BALL = f'{SQUARE}\nz = [-1, 1]\ninside = "x^2 + y^2 + z^2 < 1"\n[along]\na = [0, "pi"]\nb = [0, "2*pi"]'
POISSON, IC = "u_xx + u_yy = 1", "u(x, 0) = sin(pi*x)"
ENDS = "u(0, t) = 0; u(1, t) = 0"
FLOW = "u*u_x + v*u_y + p_x = u_xx + u_yy + y; u*v_x + v*v_y + p_y = v_xx + v_yy; u_x + v_y = 0"

CELL = "u(-1, y) = u(1, y); u_x(-1, y) = u_x(1, y); u(x, -1) = u(x, 1); u_y(x, -1) = u_y(x, 1)"


def sides(field, rest=""):
    return "; ".join(f"{field}({at}{rest}) = 0" for at in ("-1, y", "1, y", "x, -1", "x, 1"))


UNSTEADY_FLOW = (
    "u_t + u*u_x + p_x = u_xx + u_yy + y; v_t + p_y = v_xx + v_yy; u_x + v_y = 0; u(x, y, 0) = 0; v(x, y, 0) = 0; "
    f"{sides('u', ', t')}; {sides('v', ', t')}"
)


def warnings_of(fields, domain, equations):
    """Equations are parted by ';', and '|' comes before a `where`."""
    lines = []
    for k, entry in enumerate(equations.split(";")):
        text, _, where = entry.partition("|")
        lines.append(f'e{k} = {{ equation = "{text}", where = "{where}" }}' if where else f'e{k} = "{text}"')
    return problem_warnings(
        read_problem(f"fields = {list(fields)}\n[domain]\n{domain}\n[equations]\n" + "\n".join(lines))
    )


WELL_POSED = {
    "insulated rod": ("u", ROD, "u_t = u_xx; u(x, 0) = x; u_x(0, t) = 0; u_x(1, t) = 0"),
    "linked fluxes": ("u", ROD, f"u_t = u_xx; {IC}; u(0, t) = 0; u_x(0, t) = u_x(1, t)"),
    "sphere with no condition at its centre": ("u", ROD, f"u_t = u_xx + 2/x*u_x; {IC}; u(1, t) = 0"),
    "Black-Scholes with none at 0": ("u", ROD, "u_t + x^2*u_xx + x*u_x = u; u(x, 1) = x; u(1, t) = 1"),
    "Wright-Fisher": ("u", ROD, f"u_t = x*(1 - x)*u_xx; {IC}"),
    "periodic in time": ("u", ROD, f"u_t = u_xx + sin(2*pi*t); u(x, 0) = u(x, 1); {ENDS}"),
    "Laplace with t for y": ("u", ROD, f"u_tt + u_xx = 0; {IC}; u(x, 1) = 0; {ENDS}"),
    "wave with y for t": ("u", SQUARE, "u_yy = u_xx; u(x, -1) = x; u_y(x, -1) = 0; u(-1, y) = -1; u(1, y) = 1"),
    "vibrating beam": ("u", ROD, f"u_tt = -u_xxxx; {IC}; u_t(x, 0) = 0; {ENDS}; u_xx(0, t) = 0; u_xx(1, t) = 0"),
    "Camassa-Holm": ("u", ROD, f"u_t - u_xxt + 3*u*u_x = 2*u_x*u_xx + u*u_xxx; {IC}; {ENDS}"),
    "Goursat": ("u", ROD, f"u_xt = sin(u); {IC}; u(0, t) = 0"),
    "transport to the left": ("u", ROD, f"u_t = u_x; {IC}; u(1, t) = 0"),
    "transport backwards": ("u", ROD, "u_t + u_x = 0; u(x, 1) = x; u(1, t) = 1"),
    "outflow at both ends": ("u", ROD, f"u_t + (x - 0.5)*u_x = 0; {IC}"),
    "inviscid Burgers at rest on the edges": ("u", ROD, f"u_t + u*u_x = 0; {IC}"),
    "steady transport": ("u", SQUARE, "u_x + 2*u_y = 0; u(-1, y) = y; u(x, -1) = x"),
    "rotation in a disk": ("u", f'{PLATE}\ninside = "x^2 + y^2 < 1"', "u_t - y*u_x + x*u_y = 0; u(x, y, 0) = x"),
    "eikonal": ("u", DISK, "u_x^2 + u_y^2 = 1; u(cos(s), sin(s)) = 0"),
    "acoustics": ("uv", ROD, f"u_t + v_x = 0; v_t + u_x = 0; {IC}; v(x, 0) = 0; {ENDS}"),
    "gas between walls": (
        "rup", ROD,
        f"r_t + (r*u)_x = 0; r*(u_t + u*u_x) + p_x = 0; p_t + u*p_x + 1.4*p*u_x = 0; {ENDS}; "
        "r(x, 0) = 1 + x; u(x, 0) = 0; p(x, 0) = 1 + x",
    ),
    "FitzHugh-Nagumo": ("uv", ROD, f"u_t = u_xx + u - u^3 - v; v_t = u - v; {IC}; v(x, 0) = 0; {ENDS}"),
    "heat with its flux": ("uq", ROD, f"u_t = q_x; q = u_x; {IC}; {ENDS}"),
    "two materials": ("u", ROD, f"u_t = u_xx | x < 0.5; u_t = 2*u_xx | x > 0.5; {IC}; {ENDS}"),
    "a field for each material": (
        "uv", LINE, "u_xx = 1 | x < 0.5; v_xx = 2 | x > 0.5; u(0) = 0; v(1) = 0; u(0.5) = v(0.5); u_x(0.5) = v_x(0.5)"
    ),
    "a moving edge": (
        "u", f'x = [0, 2]\n{TIME}\ninside = "x < 1 + t"\n[along]\ns = [0, 1]',
        f"u_tt = 4*u_xx; {IC}; u_t(x, 0) = 0; u(0, t) = 0; u(1 + s, s) = 0",
    ),
    "three-point ODE": ("u", LINE, "u_xxx = 1; u(0) = 0; u(0.5) = 0; u(1) = 0"),
    "Bessel": ("u", LINE, "x^2*u_xx + x*u_x + (x^2 - 1)*u = 0; u(1) = 1"),
    "a family of ODEs": ("u", f"k = [1, 2]\n{LINE}", "u_xx = -k*u; u(k, 0) = 1; u_x(k, 0) = 0"),
    "pendulum with a constraint": (
        "uvk", TIME, "u_tt = -k*u; v_tt = -k*v - 1; u^2 + v^2 = 1; u(0) = 0.5; u_t(0) = 0"
    ),
    "a known derivative too": ("u", LINE, "u_x = u; u_xx = u_x; u(0) = 1"),
    "a plain fit": ("u", LINE, "u = sin(x)"),
    "polar": (
        "u", 'r = [0, 1]\na = [0, "2*pi"]',
        "u_rr + u_r/r + u_aa/r^2 = 1; u(1, a) = 0; u(r, 0) = u(r, 2*pi); u_a(r, 0) = u_a(r, 2*pi)",
    ),
    "mixed on a rim": ("u", DISK, f"{POISSON}; u(cos(s), sin(s)) = 0 | y > 0; u_y(cos(s), sin(s)) = 0 | y < 0"),
    "a small hole": ("u", HOLE, f"{POISSON}; {sides('u')}; u(cos(s)/10, sin(s)/10) = 1"),
    "a periodic cell with a hole": ("u", HOLE, f"{POISSON}; {CELL}; u(cos(s)/10, sin(s)/10) = 1"),
    "values on a strip": ("u", DISK, f"{POISSON}; u = 0 | x^2 + y^2 > 0.95"),
    "triangle": (
        "u", f'{SQUARE}\ninside = "x + y < 0"\n[along]\ns = [-1, 1]',
        f"{POISSON}; u(-1, y) = 0; u(x, -1) = 0; u(s, -s) = 0"
    ),
    "ball": ("u", BALL, "u_xx + u_yy + u_zz = 1; u(sin(a)*cos(b), sin(a)*sin(b), cos(a)) = 0"),
    "clamped plate": (
        "uw", DISK,
        "u_xx + u_yy = w; w_xx + w_yy = 1; u(cos(s), sin(s)) = 0; x*u_x(cos(s), sin(s)) + y*u_y(cos(s), sin(s)) = 0"
    ),
    "Darcy": ("uvp", SQUARE, f"u = -p_x; v = -p_y; u_x + v_y = 1; {sides('p')}"),
    "Maxwell": (
        "EGH", PLATE,
        f"E_t = H_x - G_y; G_t = -E_y; H_t = E_x; {sides('E', ', t')}; "
        "E(x, y, 0) = sin(pi*x)*sin(pi*y); G(x, y, 0) = 0; H(x, y, 0) = 0",
    ),
    "unsteady flow": ("uvp", PLATE, f"{UNSTEADY_FLOW}; p(0, 0, t) = 0"),
}  # fmt: skip

ILL_POSED = {
    "heat": ("u", ROD, f"u_t = u_xx; {IC}; u(0, t) = 0", 'on the edge x = 1. .* c1 = "u(1, t) = …"'),
    "an edge typed twice": ("u", ROD, f"u_t = u_xx; {IC}; u(0, t) = 0; u(0, t) = 0", "on the edge x = 1."),
    "both at one end": ("u", ROD, f"u_t = u_xx; {IC}; u(1, t) = 0; u_x(1, t) = 0", "on the edge x = 0."),
    "wave": ("u", ROD, f"u_tt = u_xx; {IC}; {ENDS}", 'u needs an initial speed.*"u_t(x, 0) = …"'),
    "half a start": ("u", ROD, f"u_t = u_xx; {IC} | x < 0.5; {ENDS}", "x from about 0.5 to 1.*initial value"),
    "sphere": ("u", ROD, f"u_t = u_xx + 2/x*u_x; {IC}; u_x(0, t) = 0", "on the edge x = 1."),
    "periodic": ("u", ROD, f"u_t = u_xx; {IC}; u(0, t) = u(1, t)", '"u_x(0, t) = u_x(1, t)"'),
    "outflow only": ("u", ROD, f"u_t + u_x = 0; {IC}; u(1, t) = 0", "on the edge x = 0."),
    "inviscid Burgers": ("u", ROD, "u_t + u*u_x = 0; u(x, 0) = x - 2", "on the edge x = 1."),
    "acoustics": ("uv", ROD, f"u_t + v_x = 0; v_t + u_x = 0; {IC}; v(x, 0) = 0; u(0, t) = 0", "edge x = 1."),
    "oscillator": ("u", TIME, "u_tt = -u; u(0) = 1", 'order 2 in t, with 1 given.*"u_t(0) = …"'),
    "beam": ("u", LINE, "u_xxxx = 1; u(0) = 0; u_x(0) = 0", '2 conditions.*"u(1) = …" and c2 = "u_x(1) = …"'),
    "a singular start": ("u", ROD, f"u_t = u_xx/(2*sqrt(t)); {ENDS}", "u needs an initial value"),
    "a singular rate": ("u", TIME, "u_t = u/sqrt(t) + 1", "u needs an initial value"),
    "a vanishing rate": ("u", TIME, "t*u_t = u + t^2", "u needs an initial value"),
    "a vanishing slope": ("u", LINE, "x*u_x = u + x^2", "order 1 in x, with none given"),
    "Lane-Emden": ("u", LINE, "u_xx + 2/x*u_x + u^2 = 1", "order 2 in x, with none given"),
    "a start typed twice": (
        "uv", TIME, "u_t = u - u*v; v_t = u*v - v; u(0) = 2; u(0) = 2", "together of order 2 in t, with 1 given"
    ),
    "no start for v": ("uv", TIME, "u_t = v; v_t = -u; u(0) = 1", 'v needs an initial value.*"v(0) = …"'),
    "both on u": ("uv", TIME, "u_t = -u; v_t = u - v; u(0) = 1; u(1) = 0.4", "v needs an initial value"),
    "no equation for v": ("uv", ROD, f"u_t = v*u_xx; {IC}; {ENDS}", "An equation for v seems"),
    "a strip with no equation": (
        "u", ROD, f"u_t = u_xx | x < 0.4; u_t = 2*u_xx | x > 0.6; {IC}; {ENDS}", "No equation.*x from about 0.4 to 0.6"
    ),
    "part of a side": ("u", SQUARE, f"{POISSON}; {sides('u')} | x < 0", "part of the edge y = 1 (x from about 0"),
    "half a rim": ("u", DISK, f"{POISSON}; u(cos(s), sin(s)) = 0 | y > 0", "curved.* y = -0"),
    "the wrong rim": ("u", DISK, f"{POISSON}; u(0.9*cos(s), 0.9*sin(s)) = 0", "curved"),
    "a small hole": ("u", HOLE, f"{POISSON}; {sides('u')}", "curved.* x = -?0.0"),
    "a periodic cell with a hole": ("u", HOLE, f"u_xx + u_yy = u + 1; {CELL}", "curved"),
    "half a ball": ("u", BALL, "u_xx + u_yy + u_zz = 1; u(sin(a)*cos(b/2), sin(a)*sin(b/2), cos(a)) = 0", " y = -0"),
    "Neumann": (
        "u", DISK, f"{POISSON}; x*u_x(cos(s), sin(s)) + y*u_y(cos(s), sin(s)) = 0.5", 'level of u.*"u(0, 0) = 0"'
    ),
    "a ring": ("u", LINE, "u_xx = sin(2*pi*x); u(0) = u(1); u_x(0) = u_x(1)", "level of u"),
    "pressure": ("uvp", SQUARE, f"{FLOW}; {sides('u')}; {sides('v')}", "level of p: any constant"),
    "pressure at one time": ("uvp", PLATE, f"{UNSTEADY_FLOW}; p(0, 0, 0) = 0", 'function of t.*"p(0, 0, t) = 0"'),
    "an eigenproblem": ("u", LINE, "u_xx = -pi^2*u; u(0) = 0; u(1) = 0", "The constant u = 0 satisfies"),
}  # fmt: skip


@pytest.mark.parametrize("name", WELL_POSED)
def test_a_well_posed_problem_raises_no_warning(name):
    assert warnings_of(*WELL_POSED[name]) == []


@pytest.mark.parametrize("name", ILL_POSED)
def test_what_is_missing_is_named_once(name):
    *problem, expected = ILL_POSED[name]
    (warning,) = warnings_of(*problem)
    assert re.search(re.sub(r"([()])", r"\\\1", expected), warning), warning


def without(example, equation):
    source = re.sub(rf"(?m)^{equation} *= .*$", "", problem_source(ROOT / "examples" / f"{example}.toml"))
    return read_problem(re.sub(r"(?s)\[training\].*", "", source))


@pytest.mark.parametrize(
    ("example", "equation", "line"),
    [
        ("heat-plate", "top", '"u(x, 1, t) = …"'),
        ("heat-plate", "ic", '"u(x, y, 0) = …"'),
        ("poisson-l-shape", "riser", '{ equation = "u(0, y) = …", where = "…" }'),
        ("poisson-l-shape", "right", '"u(1, y) = …"'),
        ("kovasznay", "v_top", '"v(x, 1.5) = …"'),
        ("kovasznay", "mass", "An equation for p"),
        ("schrodinger", "u0", '"u(x, 0) = …"'),
        ("schrodinger", "v_left", '"v(-5, t) = …"'),
        ("black-scholes", "high", '"V(350, t) = …"'),
        ("kdv", "bend", '"u_xx(-1, t) = u_xx(1, t)"'),
    ],
)
def test_an_example_with_a_line_left_out_is_told_which(example, equation, line):
    (warning,) = problem_warnings(without(example, equation))
    assert line in warning
