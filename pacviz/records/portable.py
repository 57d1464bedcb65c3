"""A prior's network as ordinary dense layers between two scalings, which need no pacviz to evaluate."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.problem import Problem
from pacviz.records.weights import Prior


class Portable(NamedTuple):
    """fields = offset + amplitude · layers((coordinates − centre) / spread), in float64."""

    layers: list[tuple[Floats, Floats]]  # a weight as (outputs, inputs), and a bias
    activation: str
    scaling: dict[str, list[float]]


def portable(prior: Prior, problem: Problem, coefficients: Mapping[str, float]) -> Portable:
    """A network that takes the unknowns as inputs gets their values, in its first bias."""
    shapes, count = prior.network.shapes, len(problem.coordinates)
    blocks = np.split(prior.weights.astype(float), np.cumsum([(inputs + 1) * outputs for inputs, outputs in shapes]))
    matrices = [block.reshape(-1, outputs) for block, (_, outputs) in zip(blocks, shapes, strict=False)]
    layers = [(matrix[:-1].T, matrix[-1]) for matrix in matrices]
    low, high = np.array([*problem.box, *problem.unknowns.values()]).T
    centre, spread = (low + high) / 2, (high - low) / math.sqrt(12)
    if prior.network.inputs > count:
        (weight, bias), values = layers[0], np.array([coefficients[name] for name in problem.unknowns])
        layers[0] = weight[:, :count], bias + weight[:, count:] @ ((values - centre[count:]) / spread[count:])
    scaling = {
        "centre": centre[:count].tolist(),
        "spread": spread[:count].tolist(),
        "offset": list(prior.scaling.offsets),
        "amplitude": list(prior.scaling.amplitudes),
    }
    return Portable([(weight.copy(), bias.copy()) for weight, bias in layers], str(prior.network.activation), scaling)
