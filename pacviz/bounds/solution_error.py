"""How far residuals let a network stray from the true solution: √R_d ≤ Σ c_i √R_i. Proofs: docs/proofs.md."""

import math
from collections.abc import Mapping

import numpy as np

PROVISOS = {"reaction": "It holds for the prediction clipped to [0, 1], which is never further from the solution."}


def stability_constants(benchmark: str, parameter: float) -> dict[str, float]:
    """c_i for each physics loss. `parameter` is β for convection and κ for reaction; wave's speed is 2."""
    if benchmark == "convection":
        wraps = math.ceil(parameter / (2 * math.pi))
        return {"ic": 1.0, "p": 2 / math.pi, "b": 1 / (2 * math.sin(math.pi / (4 * wraps + 2)))}
    if benchmark == "reaction":
        rate = 2 * parameter
        with np.errstate(over="ignore"):
            growth = float(np.expm1(rate))
        return {"ic": math.sqrt(growth / rate), "p": math.sqrt(growth - rate) / rate, "b": 0.0}
    edge = math.sqrt(2 + 2 / (3 * math.pi))
    return {"ic": math.sqrt(0.5), "ig": math.sqrt(0.5) / (2 * math.pi), "p": 1 / (4 * math.pi), "b1": edge, "b2": edge}


def rms_error_bound(constants: Mapping[str, float], risks: Mapping[str, float]) -> float:
    return sum(constant * math.sqrt(risks[name]) for name, constant in constants.items())
