"""A user's traced module as a circuit: the same function with the same derivatives, or a reason why there is none."""

import numpy as np
import pytest
from torch import nn

from pacviz.accuracy.circuit import NoCircuitError
from pacviz.accuracy.enclosing import enclose
from pacviz.networks.kinds import circuit_of, jets_of
from pacviz.problems.reader import read_problem
from pacviz.problems.sampling import sample
from pacviz.stages.user_network import adopt
from tests.own_networks import SMOOTH, plain

HEAT = read_problem('[domain]\nx = [0, 1]\nt = [0, 1]\n[equations]\np = "u_t = u_xx"\nic = "u(x, 0) = sin(pi*x)"\n')
ORDERS = [(0, 0), (1, 0), (0, 1), (2, 0)]
NO_CIRCUIT = {"attention": "bmm", "softmax": "argmax", "log softmax": "argmax"}
QUICK = ("tanh", "fourier", "hard constraint", "written in place", "softmax")
MODULES = SMOOTH | {"elu": lambda: nn.Sequential(plain(), nn.Sigmoid(), nn.ELU(), nn.GELU("tanh"))}


@pytest.mark.parametrize("name", [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in MODULES])
def test_a_circuit_computes_what_the_module_does(name):
    _, prior = adopt(MODULES[name](), HEAT)
    if name in NO_CIRCUIT:
        with pytest.raises(NoCircuitError, match=NO_CIRCUIT[name]):
            circuit_of(prior, HEAT, {})
        return
    circuit = circuit_of(prior, HEAT, {})
    points = sample(HEAT, 300, "circuit")
    expected = jets_of(prior, HEAT, {})(ORDERS, points)
    for order, values in circuit.jets(ORDERS, points).items():
        np.testing.assert_allclose(values, expected[order], atol=1e-9 * (1 + abs(expected[order]).max()))

    residuals = (expected[0, 1] - expected[2, 0]).ravel()
    found = enclose(HEAT.equations[0], circuit, 3e5)
    assert found.low <= residuals.min() and residuals.max() <= found.high
    assert found.worst <= 1.5 * found.worst_seen, found
