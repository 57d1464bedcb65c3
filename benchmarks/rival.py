"""Training to a relative L2 error of 0.01, in pacviz and in DeepXDE: python benchmarks/rival.py

DeepXDE gets PyTorch in float64, and Adam followed by L-BFGS. Neither side is charged for computing its error.
"""

import contextlib
import io
import os
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

os.environ["DDE_BACKEND"] = "pytorch"

import deepxde as dde
import numpy as np
import torch
from common import show

from pacviz.common.model import Floats
from pacviz.experiments.recipes import Perceptron
from pacviz.experiments.setup import Setup
from pacviz.networks import measure
from pacviz.problems.problem import Problem
from pacviz.problems.reader import BENCHMARKS
from pacviz.problems.sampling import exact_values, sample
from pacviz.settings import Experiment
from pacviz.stages.weight_training import PHYSICS_POINTS
from pacviz.training.prior import PriorTraining
from pacviz.training.race import Race

GOAL = 1e-2
TIME_LIMIT = 200  # in seconds
ADAM_STEPS = 1_000
# DeepXDE gets what pacviz has: sine units on standardised inputs, first-layer frequencies, and a weight for the PDE.
FREQUENCIES = {"wave": (2.5, 5), "reaction": (1, 1), "convection": (2, 12)}
PDE_WEIGHTS = {"wave": 1e-3, "reaction": 1, "convection": 1e-3}


class StopError(Exception):
    """Ends training from within a callback."""


class Stopwatch:
    """Times training from when it is made, and stops it at the goal or the time limit."""

    def __init__(self, problem: Problem) -> None:
        self.points = sample(problem, 2_000, "race")
        self.truth = exact_values(problem, self.points)[0]
        self.best_error = np.inf
        self.seconds = 0.0
        self._resumed = time.perf_counter()

    def check(self, predict: Callable[[Floats], Floats]) -> None:
        self.seconds += time.perf_counter() - self._resumed
        error = np.linalg.norm(predict(self.points) - self.truth) / np.linalg.norm(self.truth)
        self.best_error = min(self.best_error, float(error))
        if error <= GOAL or self.seconds > TIME_LIMIT:
            raise StopError
        self._resumed = time.perf_counter()


def seconds_in_pacviz(setup: Setup) -> float:
    """The time spent on every start counts. It is infinite if the goal is not reached."""
    recipe = setup.recipe
    assert isinstance(recipe.network, Perceptron) and recipe.optimiser
    split = setup.split("prior")
    split = replace(split, size=PHYSICS_POINTS * split.size)
    points = {name: split.points(name) for name in split.losses}
    training = PriorTraining(setup.problem, recipe.network, recipe.optimiser, setup.seed, points, torch.device("cpu"))
    stopwatch = Stopwatch(setup.problem)

    def watch(race: Race) -> None:
        stopwatch.check(lambda at: measure.fields(race.leader.network, race.leader.kept, at)[0, 0])

    with contextlib.suppress(StopError):
        training.run(None, watch)
    return stopwatch.seconds if stopwatch.best_error <= GOAL else np.inf


def _equations(name: str, problem: Problem, domain: Any) -> tuple[Any, list[Any]]:
    """The benchmark's PDE and conditions, in DeepXDE's terms. Column 0 of z is x, and column 1 is t."""
    first = dde.grad.jacobian
    second = dde.grad.hessian
    start = dde.icbc.IC(domain, lambda z: exact_values(problem, z).T, lambda _, initial: initial)
    if name == "wave":
        ends = dde.icbc.DirichletBC(domain, lambda _: 0, lambda _, edge: edge)
        at_rest = dde.icbc.OperatorBC(domain, lambda z, u, _: first(u, z, j=1), lambda z, _: dde.utils.isclose(z[1], 0))
        return lambda z, u: second(u, z, i=1, j=1) - 4 * second(u, z), [start, ends, at_rest]
    periodic = dde.icbc.PeriodicBC(domain, 0, lambda _, edge: edge)
    if name == "reaction":
        return lambda z, u: first(u, z, j=1) - 5 * u * (1 - u), [start, periodic]
    return lambda z, u: first(u, z, j=1) + 50 * first(u, z, j=0), [start, periodic]


def _sine_network(name: str, problem: Problem) -> Any:
    network = dde.nn.FNN([2, 24, 24, 24, 1], "sin", "Glorot uniform")
    centre = torch.tensor(np.mean(problem.box, 1))
    deviation = torch.tensor(np.ptp(problem.box, axis=1) / 12**0.5)
    network.apply_feature_transform(lambda z: (z - centre) / deviation)
    with torch.no_grad():
        network.linears[0].weight.normal_().mul_(torch.tensor(FREQUENCIES[name]))
        network.linears[0].bias.uniform_(-np.pi, np.pi)
        network.linears[-1].weight.mul_(0.1)
    return network


def train_in_deepxde(name: str, problem: Problem) -> Stopwatch:
    dde.config.set_default_float("float64")
    dde.config.set_random_seed(0)
    dde.optimizers.set_LBFGS_options(maxiter=10**7, gtol=0)
    dde.optimizers.config.LBFGS_options |= {"iter_per_step": 50, "fun_per_step": 100}
    domain = dde.geometry.GeometryXTime(dde.geometry.Interval(*problem.box[0]), dde.geometry.TimeDomain(0, 1))
    pde, conditions = _equations(name, problem, domain)
    data = dde.data.TimePDE(domain, pde, conditions, num_domain=1_500, num_boundary=128, num_initial=128)
    model = dde.Model(data, _sine_network(name, problem))
    weights = [PDE_WEIGHTS[name]] + [1] * len(conditions)

    class Watch(dde.callbacks.Callback):  # type: ignore[misc]
        """Checks every 50 steps. Under L-BFGS an epoch is that many."""

        epochs = 0

        def on_epoch_end(self) -> None:
            self.epochs += 1
            if self.epochs > ADAM_STEPS or self.epochs % 50 == 0:
                stopwatch.check(lambda at: model.predict(at)[:, 0])

    watch = Watch()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(StopError):
        model.compile("adam", lr=3e-3, loss_weights=weights)
        stopwatch = Stopwatch(problem)
        model.train(iterations=ADAM_STEPS, callbacks=[watch], display_every=10**6)
        model.compile("L-BFGS", loss_weights=weights)
        model.train(callbacks=[watch])
    torch.set_default_dtype(torch.float32)
    return stopwatch


def main() -> None:
    rows = []
    for name in BENCHMARKS:
        setups = [Setup.of(Experiment(problem=name, seed=seed)) for seed in range(1, 6)]
        ours = np.median([seconds_in_pacviz(setup) for setup in setups])
        theirs = train_in_deepxde(name, setups[0].problem)
        rows.append([name, f"{ours:.2f} s", f"{theirs.seconds:.0f} s", f"{theirs.best_error:.2g}"])
    show(f"Time to a relative L2 error of {GOAL}", ["Problem", "pacviz", "DeepXDE", "DeepXDE's error"], rows)


if __name__ == "__main__":
    main()
