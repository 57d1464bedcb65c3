"""One small problem of each kind that the pages tell apart, and a quick way to train them."""

from pacviz.certificate import build
from pacviz.problems.reader import problem_source
from pacviz.runs import tasks
from pacviz.settings import Experiment, Settings, Sizes
from tests.conftest import ROOT, computing

FOUR = """
title = "Heat in a ball"
solution = "exp(-t)*(x + 2*y*y + z)"
[domain]
x = [-1, 1]
y = [-1, 1]
z = [-1, 1]
t = [0, 2]
inside = "x^2 + y^2 + z^2 < 1"
[equations]
p = "u_t = -u"
ic = "u(x, y, z, 0) = x + 2*y*y + z"
"""
JUMP = """
title = "A step"
[domain]
x = [0, 1]
t = [0, 0.1]
[equations]
p = "u_t = u_xx"
ic = "u(x, 0) = where(x < 0.5, 1, 0)"
left = "u(0, t) = 1"
right = "u(1, t) = 0"
"""
_EXAMPLES = ("oscillator", "lotka-volterra", "poisson-disk", "heat-plate", "kovasznay")
SOURCES = {name: problem_source(ROOT / "examples" / f"{name}.toml") for name in _EXAMPLES} | {
    "four": FOUR,
    "jump": JUMP,
}
_SIZES = Sizes(prior=200, calibration=200, calibration_labels=100, posterior=200, test=200, probe=100, directions=2)


def train(name, width=6, depth=1, steps=8):
    """The open run, with what the pages need at the default settings."""
    experiment = Experiment(problem=name, source=SOURCES[name], width=width, depth=depth, steps=steps, sizes=_SIZES)
    opened = computing(experiment)
    records, certificate = opened.records, build.certify(opened.records, Settings())
    records.maps(certificate.posterior)
    records.spread(certificate.posterior, certificate.settings.sigma)
    for sigma in opened.records.plotted_sigmas:
        records.probes(sigma)
    tasks.note(opened, certificate)
    return opened
