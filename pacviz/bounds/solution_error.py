"""How far residuals let a network stray from the true solution: √R_d ≤ Σ c_i √R_i.

The constants c_i are derived in docs/proofs.md, for the equations of the paper's three benchmarks.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pacviz.experiments.setup import benchmark_of
from pacviz.problems.problem import Problem


class Stability(NamedTuple):
    """How far each residual can move the solution."""

    constants: dict[str, float]  # c_i, by physics loss
    provisos: tuple[str, ...] = ()


def _convection(speed: float) -> Stability:
    wraps = math.ceil(speed / (2 * math.pi))
    return Stability({"ic": 1.0, "p": 2 / math.pi, "b": 1 / (2 * math.sin(math.pi / (4 * wraps + 2)))})


def _reaction(kappa: float) -> Stability:
    rate = 2 * kappa
    with np.errstate(over="ignore"):
        growth = float(np.expm1(rate))
    constants = {"ic": math.sqrt(growth / rate), "p": math.sqrt(growth - rate) / rate, "b": 0.0}
    proviso = "It holds for the prediction clipped to [0, 1], which is never further from the solution."
    return Stability(constants, (proviso,))


def _wave(_frequency: float) -> Stability:
    """The speed is 2, and the parameter enters the initial value alone."""
    edge = math.sqrt(2 + 2 / (3 * math.pi))
    initial = math.sqrt(0.5)
    return Stability({"ic": initial, "ig": initial / (2 * math.pi), "p": 1 / (4 * math.pi), "b1": edge, "b2": edge})


def stability_of(problem: Problem) -> Stability | None:
    """The constants for a problem that has a benchmark's equations, whatever it is called, or else None."""
    if not (benchmark := benchmark_of(problem)):
        return None
    parameter = next(iter(problem.parameters.values()))
    return {"convection": _convection, "reaction": _reaction, "wave": _wave}[benchmark](parameter)


def rms_error_bound(constants: Mapping[str, float], risks: Mapping[str, float]) -> float:
    """Σ c_i √R_i, for uncapped risks."""
    return sum(constant * math.sqrt(risks[name]) for name, constant in constants.items())
