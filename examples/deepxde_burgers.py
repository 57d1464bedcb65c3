"""Trains Burgers' equation in DeepXDE, and certifies the network: python examples/deepxde_burgers.py

It needs `pip install deepxde`, and takes a few minutes.
"""

import os

os.environ["DDE_BACKEND"] = "pytorch"

from pathlib import Path

import deepxde as dde
import numpy as np
from torch import Tensor


def burgers(points: Tensor, u: Tensor) -> Tensor:
    u_x, u_t = (dde.grad.jacobian(u, points, j=axis) for axis in (0, 1))
    return u_t + u * u_x - 0.01 / np.pi * dde.grad.hessian(u, points)


dde.config.set_random_seed(0)
domain = dde.geometry.GeometryXTime(dde.geometry.Interval(-1, 1), dde.geometry.TimeDomain(0, 1))
start = dde.icbc.IC(domain, lambda points: -np.sin(np.pi * points[:, :1]), lambda _, initial: initial)
ends = dde.icbc.DirichletBC(domain, lambda _: 0, lambda _, edge: edge)
data = dde.data.TimePDE(domain, burgers, [start, ends], num_domain=5_000, num_boundary=100, num_initial=200)
model = dde.Model(data, dde.nn.FNN([2, 20, 20, 20, 20, 1], "tanh", "Glorot normal"))
model.compile("adam", lr=2e-3)
model.train(iterations=1_000)
dde.optimizers.set_LBFGS_options(maxiter=3_000)
model.compile("L-BFGS")
model.train()

import pacviz  # noqa: E402

here = Path(__file__).parent
report = pacviz.certify(here / "burgers.toml", network=model.net, observations=here / "burgers.csv", unseen=True)
print(pacviz.table(report)[["value", "test_risk", "says_nothing"]])
print(f"Relative L2 error {report['relative_l2_error']:.2g}. The app shows it as the run {report['run']}.")
