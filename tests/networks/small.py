"""A small network on a problem with every kind of term."""

import numpy as np
import torch

from pacviz.experiments.architectures import Perceptron
from pacviz.networks.perceptron import PerceptronNetwork
from pacviz.problems.reader import read_problem
from pacviz.problems.sampling import sample, stream
from pacviz.problems.scales import Scaling
from pacviz.training.starts import uniform_start

PROBLEM = read_problem("""
[domain]
x = [-1, 3]
t = [0, 0.5]
[equations]
p = "u_tt + u*u_x + 0.1*u_xxx + u_xt = sin(x*t)"
ic = "u(x, 0) = cos(x)"
robin = "u_x(3, t) + t*u(3, t) = 1"
ring = "u_x(-1, t) + u(-1, t) = u(3, t)"
""")
EQUATIONS = [*PROBLEM.equations, PROBLEM.data_loss(["u"], [3])]
SCALING = Scaling(
    offsets=(2,), amplitudes=(3,), lengths=(4, 0.5), losses={e.name: 1.0 + k for k, e in enumerate(EQUATIONS)}
)


def build(activation="sine", device="cpu", count=4):
    network = PerceptronNetwork(
        Perceptron(width=5, depth=2, activation=activation), PROBLEM, SCALING, torch.device(device)
    )
    points = np.column_stack([sample(PROBLEM, count, 0), np.ones(count)])
    return network, network.tensor(uniform_start(network.architecture, stream(0)))[None], network.tensor(points)
