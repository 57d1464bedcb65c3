"""The benchmarks in DeepXDE: PyTorch, float64, Adam then L-BFGS, stopped at a target error or a time limit."""

import contextlib
import io
import os
import time
from typing import Any

os.environ["DDE_BACKEND"] = "pytorch"

import deepxde as dde
import numpy as np
import torch

from pacviz.common.model import Floats
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import exact_values, sample

ADAM_STEPS = 1_000
# As in pacviz: sine units on standardised inputs, first-layer frequencies that suit the problem, and a PDE weight.
SETUPS = {"wave": ((2.5, 5), 1e-3), "reaction": ((1, 1), 1), "convection": ((2, 12), 1e-3)}


class _StopError(Exception):
    pass


def _conditions(name: str, problem: Problem, domain: Any) -> tuple[Any, list[Any]]:
    def first(u: Any, z: Any, axis: int) -> Any:
        return dde.grad.jacobian(u, z, j=axis)

    start = dde.icbc.IC(domain, lambda z: exact_values(problem, z).T, lambda _, initial: initial)
    if name == "wave":
        ends = dde.icbc.DirichletBC(domain, lambda _: 0, lambda _, edge: edge)
        at_rest = dde.icbc.OperatorBC(domain, lambda z, u, _: first(u, z, 1), lambda z, _: dde.utils.isclose(z[1], 0))
        return lambda z, u: dde.grad.hessian(u, z, i=1, j=1) - 4 * dde.grad.hessian(u, z), [start, ends, at_rest]
    ring = dde.icbc.PeriodicBC(domain, 0, lambda _, edge: edge)
    if name == "reaction":
        return lambda z, u: first(u, z, 1) - 5 * u * (1 - u), [start, ring]
    return lambda z, u: first(u, z, 1) + 50 * first(u, z, 0), [start, ring]


def time_to_error(name: str, problem: Problem, target: float, limit: float) -> tuple[float, float]:
    """Seconds of training until the error is first seen at `target` or the limit passes, and the best error seen."""
    dde.config.set_default_float("float64")
    dde.config.set_random_seed(0)
    domain = dde.geometry.GeometryXTime(dde.geometry.Interval(*problem.box[0]), dde.geometry.TimeDomain(0, 1))
    pde, conditions = _conditions(name, problem, domain)
    data = dde.data.TimePDE(domain, pde, conditions, num_domain=1_500, num_boundary=128, num_initial=128)
    frequencies, weight = SETUPS[name]
    net = dde.nn.FNN([2, 24, 24, 24, 1], "sin", "Glorot uniform")
    centre, spread = torch.tensor(np.mean(problem.box, 1)), torch.tensor(np.ptp(problem.box, axis=1) / 12**0.5)
    net.apply_feature_transform(lambda z: (z - centre) / spread)
    with torch.no_grad():
        net.linears[0].weight.normal_().mul_(torch.tensor(frequencies))
        net.linears[0].bias.uniform_(-np.pi, np.pi)
        net.linears[-1].weight.mul_(0.1)
    points: Floats = sample(problem, 2_000, "race")
    truth, errors, watching = exact_values(problem, points)[0], [], [0.0]

    class Watch(dde.callbacks.Callback):
        calls = 0

        def on_epoch_end(self) -> None:
            self.calls += 1
            if self.calls > ADAM_STEPS or self.calls % 50 == 0:
                now = time.perf_counter()
                errors.append(np.linalg.norm(self.model.predict(points)[:, 0] - truth) / np.linalg.norm(truth))
                watching[0] += time.perf_counter() - now
                if errors[-1] <= target or time.perf_counter() - start - watching[0] > limit:
                    raise _StopError

    dde.optimizers.set_LBFGS_options(maxiter=10**7, gtol=0)
    dde.optimizers.config.LBFGS_options |= {"iter_per_step": 50, "fun_per_step": 100}
    model, watch, weights = dde.Model(data, net), Watch(), [weight] + [1] * len(conditions)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(_StopError):
        model.compile("adam", lr=3e-3, loss_weights=weights)
        start = time.perf_counter()
        model.train(iterations=ADAM_STEPS, callbacks=[watch], display_every=10**6)
        model.compile("L-BFGS", loss_weights=weights)
        model.train(callbacks=[watch])
    torch.set_default_dtype(torch.float32)
    return time.perf_counter() - start - watching[0], float(min(errors))
