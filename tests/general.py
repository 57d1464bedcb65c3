"""Problems beyond one field in (x, t), and tiny runs on them."""

from dataclasses import replace

import torch

from pacviz.certificate.records import Records
from pacviz.common.errors import MissingError
from pacviz.experiments.recipes import Schedule
from pacviz.experiments.setup import Setup
from pacviz.settings import Experiment, Sizes
from pacviz.stages.compute import STAGES
from pacviz.stages.context import Context

CPU = torch.device("cpu")
SIZES = Sizes(prior=200, calibration=200, calibration_labels=100, posterior=300, test=200, probe=100, directions=2)
LINE = """
fields = ["u", "v"]
[domain]
x = [1, 3]
[equations]
p = "u_xxxx = sech(v)*u_x + erf(x*u)"
q = "(v*v_x)_x = max(u, x - 2) + where(x < 2, 0.1*x, 0.2)"
a = "u(1) = 30*v_x(3)"
"""
CYLINDER = """
fields = ["u", "v"]
solution = { u = "x*y + t", v = "40 + x" }
[domain]
x = [-1, 1]
y = [-1, 1]
t = [0, 2]
inside = "x^2 + y^2 < 1"
[along]
s = [0, "2*pi"]
[equations]
p = "u_t = u_xxyy + v*u_y"
q = "v_t = v_xy - u"
rim = "x*u_x(cos(s), sin(s), t) + y*v = s*t"
ic = "v(x, y, 0) = 40 + 7*x"
"""
BALL = """
fields = ["u", "v", "w"]
[domain]
x = [-1, 1]
y = [-2, 2]
z = [-1, 1]
t = [0, 1]
[along]
a = [0, "pi"]
b = [0, "2*pi"]
[equations]
p = "u_xyzt = v*w_z"
q = "v_t = w_xx"
r = "w_t = u_y"
shell = "u_z(sin(a)*cos(b), sin(a)*sin(b), cos(a), t) = w(0, 0, a/4, t)"
"""
SPRING = """
solution = "cos(t)"
[domain]
t = [0, 2]
[equations]
start = "u(0) = 1"
p = "u_tt = -u"
rest = "u_t(0) = 0"
"""
STEP = """
[domain]
x = [0, 1]
t = [0, 1]
[equations]
p = "u_t = u_xx"
ic = "u(x, 0) = where(x < 0.5, 1, 0)"
"""
HOLE = """
fields = ["u", "v"]
solution = { u = "1000*x", v = "y" }
[domain]
x = [-1, 1]
y = [-1, 1]
inside = "x^2 + y^2 > 0.25"
[along]
s = [0, "2*pi"]
[equations]
p = "u_x = 1000*v_y"
q = "u_y = -1000*v_x"
rim = "u(cos(s)/2, sin(s)/2) = 1000*x"
left = "u(-1, y) = -1000"
right = "u(1, y) = 1000"
pin = "v(1, 1) = 1"
"""


def setup_of(source, observations=None):
    setup = Setup.of(Experiment(source=source, width=6, depth=1, steps=10, sizes=SIZES), observations)
    return replace(setup, recipe=setup.recipe.replace(schedule=Schedule(steps=4, batch=32), lowest_sigma_step=-8))


def _computed(request, compute=True):
    if not compute:
        raise MissingError(type(request).__name__)
    return STAGES[type(request)](request, Context(CPU, lambda _: None))


def trained(source, observations=None):
    return Records(setup_of(source, observations), _computed)
