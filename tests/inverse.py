"""A small problem with an unknown, whose family trains in a second or two."""

import numpy as np

from pacviz.experiments.observations import Observations
from pacviz.settings import Experiment
from tests.conftest import SMALL

DECAY = """
[domain]
t = [0, 1]
[unknowns]
k = [0.5, 3]
[equations]
p = "u_t = -k*u"
ic = "u(0) = 1"
[training]
activation = "sine"
frequencies = [[1]]
"""


def decay(source=DECAY, **changes):
    return Experiment(problem="decay", source=source, width=8, depth=2, steps=60, sizes=SMALL).replace(**changes)


def decaying(count, rate=2.0, noise=0.02):
    rng = np.random.default_rng(1)
    t = rng.random(count)
    return Observations.of("decay.csv", np.column_stack([t, np.exp(-rate * t) + rng.normal(0, noise, count)]), [])
