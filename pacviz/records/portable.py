"""A trained perceptron as ordinary dense layers between two scalings, which need no pacviz to evaluate."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pacviz.common.model import Floats
from pacviz.experiments.architectures import Perceptron
from pacviz.problems.problem import Problem
from pacviz.records.weights import Prior


class Portable(NamedTuple):
    """fields = offset + amplitude · layers((coordinates − centre) / spread), in float64."""

    layers: list[tuple[Floats, Floats]]  # a weight as (output, input), and a bias
    activation: str
    scaling: dict[str, list[float]]  # those four, by name


def standardisation(problem: Problem) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each coordinate and `evened` unknown, were it uniform. They read no data."""
    low, high = np.hstack([np.transpose(problem.box), problem.domain.evened(problem.domain.ends)])
    return (low + high) / 2, (high - low) / math.sqrt(12)


def portable(prior: Prior, problem: Problem, coefficients: Mapping[str, float]) -> Portable:
    """The prior's layers. If it takes the unknowns as inputs, `coefficients` are folded into its first bias."""
    network = prior.network
    assert isinstance(network, Perceptron) and network.activation
    layers = []
    remaining = prior.weights.astype(float)
    for inputs, outputs in network.shapes:
        matrix, bias, remaining = np.split(remaining, [inputs * outputs, (inputs + 1) * outputs])
        layers.append((matrix.reshape(inputs, outputs).T, bias))
    count = len(problem.coordinates)
    centre, spread = standardisation(problem)
    if network.inputs > count:
        weight, bias = layers[0]
        values = problem.domain.evened(np.array([coefficients[name] for name in problem.unknowns]))
        layers[0] = weight[:, :count], bias + weight[:, count:] @ ((values - centre[count:]) / spread[count:])
    scaling = {
        "centre": centre[:count].tolist(),
        "spread": spread[:count].tolist(),
        "offset": list(prior.scaling.offsets),
        "amplitude": list(prior.scaling.amplitudes),
    }
    return Portable([(weight.copy(), bias.copy()) for weight, bias in layers], network.activation, scaling)
